/* The merge's runs in order of their next events, shared by merge.c and read_ahead.c. */
#pragma once

#include "store/merge.h"

/* A run is not read until its first time comes up, so segments in sequence cost memory in turn. */
struct merge_head {
	struct run *run;
	uint32_t rank; /* keeps ties in the order of the inputs */
	int64_t time;
	bool has_next;		 /* the event of ->time has been read, and not yet handed out */
	struct event *event;	 /* merge_next()'s */
	struct row_block *block; /* read_ahead.c's */
};

struct heap_place {
	/* Its clock, time and rank in one number, since which host is next cannot be predicted. */
	unsigned __int128 order;
	struct merge_head *head;
};

/* The run whose turn it is, or NULL at the end. */
struct merge_head *merge_first_run(struct merge *merge);
/* Reads a run's next event that @wanted matches. False at its end. */
bool merge_read_run(const struct merge *merge, struct run *run, const struct selection *wanted,
		    struct event *event);
/* Puts the first run in its place for its new ->time, or frees it if it has no next event. */
void merge_requeue(struct merge *merge);
