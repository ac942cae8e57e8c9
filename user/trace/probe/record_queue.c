#include "trace/probe/record_queue.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "util/alloc.h"
#include "util/clock.h"

#define DRAIN_SLICE (100 * MSEC)
/* The ring is emptied again after each block. No record is near that size. */
#define BLOCK_WORDS 8192
/* Then records stay in the ring, where the probes choose which to drop, and count them. */
#define MOST_BLOCKS 512
/* The probes wake us at a sixteenth of the ring. */
#define SPARE_BLOCKS 6

struct record_block {
	STAILQ_ENTRY(record_block) link;
	size_t len;
	uint64_t words[BLOCK_WORDS]; /* for each record its length in words, and then the record */
};

struct record_queue {
	struct ring_buffer *ring;
	record_handler *handler;
	void *context;
	STAILQ_HEAD(, record_block) blocks;
	struct record_block *last, *spares[SPARE_BLOCKS];
	size_t block_count, spare_count;
};

static void add_block(struct record_queue *queue)
{
	queue->last = queue->spare_count ? queue->spares[--queue->spare_count] :
					   xmalloc(sizeof(*queue->last));
	queue->last->len = 0;
	STAILQ_INSERT_TAIL(&queue->blocks, queue->last, link);
	queue->block_count++;
}

static int add_record(void *context, void *record, size_t size)
{
	struct record_queue *queue = context;
	size_t words = howmany(size, sizeof(uint64_t));

	if (!queue->last || queue->last->len + 1 + words > BLOCK_WORDS)
		add_block(queue);

	uint64_t *place = queue->last->words + queue->last->len;

	*place = words;
	memcpy(place + 1, record, size);
	queue->last->len += 1 + words;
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
		free(take_block(queue));
	while (queue->spare_count)
		free(queue->spares[--queue->spare_count]);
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
	int64_t time = 0;

	for (const uint64_t *at = block->words; at < block->words + block->len; at += 1 + *at) {
		const struct record *record = (const void *)(at + 1);

		queue->handler(queue->context, record);
		time = record->time;
	}
	if (queue->spare_count < SPARE_BLOCKS)
		queue->spares[queue->spare_count++] = block;
	else
		free(block);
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
