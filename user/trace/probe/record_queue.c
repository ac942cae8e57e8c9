#include "trace/probe/record_queue.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "util/buffer.h"
#include "util/clock.h"

#define DRAIN_SLICE (100 * MSEC)
/* The ring is emptied again after each block. */
#define BLOCK_SIZE (64 << 10)
/* Then records stay in the ring, where the probes choose which to drop, and count them. */
#define MOST_BLOCKS 512

struct record_block {
	STAILQ_ENTRY(record_block) link;
	struct buffer bytes; /* for each record its size, and then the record in whole words */
};

struct record_queue {
	struct ring_buffer *ring;
	record_handler *handler;
	void *context;
	STAILQ_HEAD(, record_block) blocks;
	struct record_block *last, *spare;
	size_t block_count;
};

static void add_block(struct record_queue *queue)
{
	queue->last = queue->spare ?: xcalloc(1, sizeof(*queue->last));
	queue->spare = NULL;
	queue->last->bytes.len = 0;
	STAILQ_INSERT_TAIL(&queue->blocks, queue->last, link);
	queue->block_count++;
}

static void free_block(struct record_block *block)
{
	if (block)
		buffer_free(&block->bytes);
	free(block);
}

static int add_record(void *context, void *record, size_t size)
{
	struct record_queue *queue = context;
	uint64_t room = sizeof(room) + roundup(size, sizeof(room));

	if (!queue->last || queue->last->bytes.len + room > BLOCK_SIZE)
		add_block(queue);

	char *place = buffer_reserve(&queue->last->bytes, room);

	memcpy(mempcpy(place, &room, sizeof(room)), record, size);
	queue->last->bytes.len += room;
	return queue->block_count < MOST_BLOCKS ? 0 : -EAGAIN;
}

struct record_queue *record_queue_new(int ring_fd, record_handler *handler, void *context)
{
	struct record_queue *queue = xcalloc(1, sizeof(*queue));

	*queue = (struct record_queue){ ring_buffer__new(ring_fd, add_record, queue, NULL), handler,
					context };
	STAILQ_INIT(&queue->blocks);
	if (queue->ring)
		return queue;
	free(queue);
	return NULL;
}

static struct record_block *take_block(struct record_queue *queue)
{
	struct record_block *block = STAILQ_FIRST(&queue->blocks);

	if (!block)
		return NULL;
	STAILQ_REMOVE_HEAD(&queue->blocks, link);
	if (!--queue->block_count)
		queue->last = NULL;
	return block;
}

void record_queue_free(struct record_queue *queue)
{
	if (!queue)
		return;
	while (queue->block_count)
		free_block(take_block(queue));
	free_block(queue->spare);
	ring_buffer__free(queue->ring);
	free(queue);
}

int record_queue_fd(const struct record_queue *queue)
{
	return ring_buffer__epoll_fd(queue->ring);
}

/* Returns the time of its last record. */
static int64_t handle_block(struct record_queue *queue, struct record_block *block)
{
	const char *end = block->bytes.data + block->bytes.len;
	int64_t time = 0;

	for (const char *at = block->bytes.data; at < end; at += *(const uint64_t *)at) {
		const struct record *record = (const void *)(at + sizeof(uint64_t));

		queue->handler(queue->context, record);
		time = record->time;
	}
	free_block(queue->spare);
	queue->spare = block;
	return time;
}

void record_queue_drain(struct record_queue *queue)
{
	int64_t until = uptime_now() + DRAIN_SLICE;
	struct record_block *block;

	do {
		if (queue->block_count < MOST_BLOCKS)
			ring_buffer__consume(queue->ring);
		block = take_block(queue);
	} while (block && handle_block(queue, block) <= until);
}
