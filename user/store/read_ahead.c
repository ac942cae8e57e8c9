#include "store/read_ahead.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "store/decoder.h"
#include "store/merge_heap.h"

#define BATCHES 4
#define BATCH_ROWS 1024
/* Several events of a run are decoded at once, since one decoder fits in the cache and 64 do not.
 */
#define BLOCK_ROWS 64
/* A block or batch ends early rather than keep more decompressed chunks than this. */
#define MOST_CHUNK_BYTES (1 << 20)
/* So many events early, a row is fetched into the cache, and then its QP. */
#define ROW_DISTANCE 16
#define QP_DISTANCE 10
#define USUAL_ROW_SIZE 256

/* An event without the room of its absent fields. Any counters follow the values. */
struct row {
	struct coming_event subject;
	uint32_t clock, source;
	uint16_t kind, level;
	int64_t time;
	struct field_set present;
	union value values[];
};

struct row_block {
	size_t count, next;
	struct {
		int64_t time;
		size_t offset;
	} index[BLOCK_ROWS]; /* so that merging touches no row */
	struct buffer rows;
	struct chunk_texts texts; /* that these rows are the last to point into */
};

struct batch {
	const struct row *rows[BATCH_ROWS];
	size_t count, chunk_bytes;
	VEC(struct row_block *) used_up; /* no later batch points into these */
	bool is_last;
};

struct read_ahead {
	struct merge *merge;
	const struct selection *wanted;
	struct model *model;
	pthread_t thread;
	bool has_thread;
	atomic_bool is_stopped;
	sem_t empty, full;
	struct batch batches[BATCHES];
	VEC(struct row_block *) spare_blocks;

	/* The caller's thread alone uses these. */
	struct batch *batch;
	size_t batches_taken, next_row;
	struct event event;
};

static void add_row(struct buffer *rows, const struct event *event)
{
	const struct counter *counters =
		event_has(event, F_COUNTERS) ? event->values[F_COUNTERS].counters : NULL;
	size_t counters_size = 0;

	for (const struct counter *c = counters; c; c = c->name ? c + 1 : NULL)
		counters_size += sizeof(*c);

	struct row *row =
		(void *)buffer_reserve(rows, sizeof(*row) + sizeof(event->values) + counters_size);
	union value *value = row->values;

	for (size_t word = 0; word < FIELD_SET_WORDS; word++)
		for (uint64_t left = event->present.words[word]; left; left &= left - 1)
			*value++ = event->values[64 * word + __builtin_ctzll(left)];
	if (counters)
		memcpy(value, counters, counters_size);
	row->subject =
		(struct coming_event){ event_text(event, F_HOST), event_number(event, F_QP_ID, 0),
				       is_retry(event->kind, event->level) };
	row->clock = event->clock;
	row->source = event->source;
	row->kind = event->kind;
	row->level = event->level;
	row->time = event->time;
	row->present = event->present;
	rows->len += (char *)value + counters_size - (char *)row;
}

static void load_row(struct event *event, const struct row *row)
{
	const union value *value = row->values;

	event->kind = row->kind;
	event->level = row->level;
	event->clock = row->clock;
	event->source = row->source;
	event->time = row->time;
	event->present = row->present;
	for (size_t word = 0; word < FIELD_SET_WORDS; word++)
		for (uint64_t left = row->present.words[word]; left; left &= left - 1)
			event->values[64 * word + __builtin_ctzll(left)] = *value++;
	event->values[F_COUNTERS].counters = (const struct counter *)value;
}

static struct row_block *read_block(struct read_ahead *ahead, struct run *run)
{
	struct row_block *block = ahead->spare_blocks.len ?
					  ahead->spare_blocks.at[--ahead->spare_blocks.len] :
					  xcalloc(1, sizeof(*block));
	struct event event;

	block->count = block->next = block->rows.len = 0;
	decoder_keep_texts(&block->texts);
	while (block->count < BLOCK_ROWS && block->texts.size < MOST_CHUNK_BYTES &&
	       merge_read_run(ahead->merge, run, ahead->wanted, &event)) {
		block->index[block->count].time = event.time;
		block->index[block->count++].offset = block->rows.len;
		add_row(&block->rows, &event);
	}
	decoder_keep_texts(NULL);
	return block;
}

static void recycle(struct read_ahead *ahead, struct row_block *block)
{
	chunk_texts_free(&block->texts);
	vec_append(&ahead->spare_blocks, block);
}

static void empty_batch(struct read_ahead *ahead, struct batch *batch)
{
	vec_for_each(block, &batch->used_up)
		recycle(ahead, *block);
	batch->used_up.len = batch->count = batch->chunk_bytes = 0;
}

static void leave_to_batch(struct batch *batch, struct row_block *block)
{
	vec_append(&batch->used_up, block);
	batch->chunk_bytes += block->texts.size;
}

static void fill(struct read_ahead *ahead, struct batch *batch)
{
	struct merge_head *head;

	empty_batch(ahead, batch);
	while ((head = merge_first_run(ahead->merge)) && batch->count < BATCH_ROWS &&
	       batch->chunk_bytes < MOST_CHUNK_BYTES) {
		struct row_block *block = head->block;

		if (block)
			batch->rows[batch->count++] =
				(const void *)(block->rows.data +
					       block->index[block->next++].offset);
		if (block && block->next == block->count)
			leave_to_batch(batch, block);
		if (!block || block->next == block->count)
			block = head->block = read_block(ahead, head->run);
		head->has_next = block->count;
		if (head->has_next)
			head->time = block->index[block->next].time;
		else
			leave_to_batch(batch, block);
		merge_requeue(ahead->merge);
	}
	batch->is_last = !head;
}

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		continue;
}

static void *fill_batches(void *context)
{
	struct read_ahead *ahead = context;

	for (size_t filled = 0, is_last = false; !is_last; filled++) {
		struct batch *batch = &ahead->batches[filled % BATCHES];

		wait_for(&ahead->empty);
		if (ahead->is_stopped)
			break;
		fill(ahead, batch);
		is_last = batch->is_last;
		sem_post(&ahead->full);
	}
	return NULL;
}

struct read_ahead *read_ahead_start(struct merge *merge, const struct selection *wanted,
				    struct model *model)
{
	struct read_ahead *ahead = xcalloc(1, sizeof(*ahead));

	ahead->merge = merge;
	ahead->wanted = wanted;
	ahead->model = model;
	sem_init(&ahead->empty, 0, BATCHES);
	sem_init(&ahead->full, 0, 0);
	/* Any number of chunks could be kept while a block waits for a filter's next match. */
	ahead->has_thread =
		!wanted->filter && !pthread_create(&ahead->thread, NULL, fill_batches, ahead);
	return ahead;
}

static void prefetch(const struct read_ahead *ahead)
{
	const struct batch *batch = ahead->batch;
	size_t far = ahead->next_row + ROW_DISTANCE, near = ahead->next_row + QP_DISTANCE;

	for (size_t at = 0; far < batch->count && at <= USUAL_ROW_SIZE; at += CACHE_LINE)
		__builtin_prefetch((const char *)batch->rows[far] + at);
	if (ahead->model && near < batch->count && batch->rows[near]->subject.qp_id)
		model_prefetch_qp(ahead->model, &batch->rows[near]->subject);
}

struct event *read_ahead_next(struct read_ahead *ahead)
{
	if (!ahead->has_thread)
		return merge_next(ahead->merge, ahead->wanted);
	while (!ahead->batch || ahead->next_row == ahead->batch->count) {
		if (ahead->batch && ahead->batch->is_last)
			return NULL;
		if (ahead->batch)
			sem_post(&ahead->empty);
		wait_for(&ahead->full);
		ahead->batch = &ahead->batches[ahead->batches_taken++ % BATCHES];
		ahead->next_row = 0;
	}
	prefetch(ahead);
	load_row(&ahead->event, ahead->batch->rows[ahead->next_row++]);
	return &ahead->event;
}

void read_ahead_stop(struct read_ahead *ahead)
{
	ahead->is_stopped = true;
	sem_post(&ahead->empty);
	if (ahead->has_thread)
		pthread_join(ahead->thread, NULL);
	for (size_t i = 0; i < BATCHES; i++) {
		empty_batch(ahead, &ahead->batches[i]);
		vec_free(&ahead->batches[i].used_up);
	}
	vec_for_each(place, &ahead->merge->heap)
		if (place->head->block)
			recycle(ahead, place->head->block);
	vec_for_each(block, &ahead->spare_blocks) {
		buffer_free(&(*block)->rows);
		free(*block);
	}
	vec_free(&ahead->spare_blocks);
	sem_destroy(&ahead->empty);
	sem_destroy(&ahead->full);
	free(ahead);
}
