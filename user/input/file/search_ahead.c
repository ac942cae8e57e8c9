/*
 * Whichever thread is free takes the next block, and searches it while its own cache still holds
 * it. The file is not mapped, since a log that logrotate truncates would then raise SIGBUS.
 */
#include "input/file/search_ahead.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "util/progress.h"

#define SLOTS 16

struct slot {
	struct block block;
	char *room;
	int error;
	bool is_ready;
};

struct search_ahead {
	struct stream *stream;
	find_fn *find;
	off_t start;
	pthread_t thread;
	bool has_thread;
	struct slot *current; /* the caller's */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t begun,
		finished; /* blocks that a thread has taken, and that the caller is done with */
	bool is_stopped;
	struct slot slots[SLOTS];
};

static void read_block(struct slot *slot, int fd, off_t offset)
{
	size_t len = 0;
	ssize_t more;

	do {
		more = TEMP_FAILURE_RETRY(
			pread(fd, slot->room + len, STREAM_BLOCK_SIZE - len, offset + len));
	} while (more > 0 && (len += more) < STREAM_BLOCK_SIZE);
	slot->error = more < 0 ? errno : 0;
	slot->block.bytes = slot->room;
	slot->block.len = len;
}

/* Call it with the lock held. */
static void fill_slot_or_wait(struct search_ahead *ahead)
{
	if (ahead->begun == ahead->finished + SLOTS) {
		pthread_cond_wait(&ahead->changed, &ahead->lock);
		return;
	}

	size_t number = ahead->begun++;
	struct slot *slot = &ahead->slots[number % SLOTS];

	pthread_mutex_unlock(&ahead->lock);
	read_block(slot, ahead->stream->origin.fd, ahead->start + number * STREAM_BLOCK_SIZE);
	block_search(&slot->block, ahead->find);
	pthread_mutex_lock(&ahead->lock);
	slot->is_ready = true;
	pthread_cond_signal(&ahead->changed);
}

static void *fill_slots(void *context)
{
	struct search_ahead *ahead = context;

	pthread_mutex_lock(&ahead->lock);
	while (!ahead->is_stopped)
		fill_slot_or_wait(ahead);
	pthread_mutex_unlock(&ahead->lock);
	return NULL;
}

struct search_ahead *search_ahead_start(struct stream *stream, find_fn *find)
{
	const struct stream_origin *origin = &stream->origin;

	if (origin->fd < 0 || !origin->file || stream->ended ||
	    origin->file->st_size < stream->offset + (off_t)(SLOTS * STREAM_BLOCK_SIZE))
		return NULL;

	struct search_ahead *ahead = xcalloc(1, sizeof(*ahead));

	*ahead = (struct search_ahead){ stream, find, stream->offset,
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.changed = PTHREAD_COND_INITIALIZER };
	for (size_t i = 0; i < SLOTS; i++)
		ahead->slots[i].room = stream_block_new();
	ahead->has_thread = !pthread_create(&ahead->thread, NULL, fill_slots, ahead);
	return ahead;
}

static void move_on(struct search_ahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	if (ahead->current) {
		ahead->current->is_ready = false;
		ahead->finished++;
		/* Waking the other thread for each block would cost much of what it saves. */
		if (ahead->begun - ahead->finished <= SLOTS / 2)
			pthread_cond_signal(&ahead->changed);
	}
	ahead->current = &ahead->slots[ahead->finished % SLOTS];
	while (!ahead->current->is_ready)
		fill_slot_or_wait(ahead);
	pthread_mutex_unlock(&ahead->lock);
}

struct block *search_ahead_next(struct search_ahead *ahead)
{
	struct stream *stream = ahead->stream;

	/* A short block is the last, or a file that changes could be read with a gap. */
	if (!ahead->current || ahead->current->block.len == STREAM_BLOCK_SIZE) {
		move_on(ahead);
		stream->offset += ahead->current->block.len;
		progress_show("reading", stream->origin.name, stream->offset,
			      stream->origin.file->st_size);
		if (ahead->current->block.len)
			return &ahead->current->block;
	}
	stream->ended = true;
	stream->failed = ahead->current->error;
	if (stream->failed)
		stream_report(stream, UNREAD_DAMAGED, "reading it failed: %s",
			      strerror(ahead->current->error));
	return NULL;
}

void search_ahead_stop(struct search_ahead *ahead)
{
	if (!ahead)
		return;
	pthread_mutex_lock(&ahead->lock);
	ahead->is_stopped = true;
	pthread_cond_signal(&ahead->changed);
	pthread_mutex_unlock(&ahead->lock);
	if (ahead->has_thread)
		pthread_join(ahead->thread, NULL);
	for (size_t i = 0; i < SLOTS; i++) {
		free(ahead->slots[i].room);
		vec_free(&ahead->slots[i].block.marks);
	}
	free(ahead);
}
