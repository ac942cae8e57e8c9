/* Many runs of ordered events, read as one: by clock, then by time. */
#pragma once

#include "event/selection.h"
#include "event/list.h"

/* Events of one clock, in order of time. */
struct run {
	/* May leave out what @wanted excludes; @origin is the time from which `t` counts. */
	bool (*next)(struct run *run, const struct selection *wanted, int64_t origin,
		     struct event *event);
	void (*free)(struct run *run);
	uint32_t clock;
	int64_t first_time;
	/* Of its first event, for the caller to free. Either it or the function may be NULL. */
	char *(*host)(struct run *run);
};

/* Add every input before the first merge_next(). */
struct merge {
	uint32_t next_clock;  /* the number for the next log that lacks dates */
	VEC(int64_t) origins; /* by clock */
	VEC(struct heap_place) heap;
	struct event_list loose;	/* events that came in no order, from logs and JSON */
	uint64_t events, events_passed; /* for showing progress */
	bool started;
};

#define MERGE_INIT ((struct merge){ .next_clock = WALL_CLOCK + 1 })

/* Takes over @run. */
void merge_add_run(struct merge *merge, struct run *run);
void merge_add_event(struct merge *merge, const struct event *event);
/* Tells that an input on @clock began at @time. */
void merge_add_origin(struct merge *merge, uint32_t clock, int64_t time);
int64_t merge_origin(const struct merge *merge, uint32_t clock);

/* The next event that @wanted matches, with its `t`, or NULL. Valid until the next call. */
struct event *merge_next(struct merge *merge, const struct selection *wanted);
/* Drops the runs, to be added again. The events from merge_add_event() stay, and come again. */
void merge_restart(struct merge *merge);
void merge_free(struct merge *merge);
