#include "store/merge.h"

#include <sys/param.h>

#include "store/merge_heap.h"
#include "util/clock.h"
#include "util/progress.h"

/* The loose events of one clock. */
struct list_run {
	struct run run;
	struct merge *merge;
	size_t next, end;
};

static struct heap_place place_of(struct merge_head *head)
{
	unsigned __int128 clock = head->run->clock, time = (uint64_t)head->time - INT64_MIN;

	return (struct heap_place){ clock << 96 | time << 32 | head->rank, head };
}

void merge_add_run(struct merge *merge, struct run *run)
{
	struct merge_head *head = xcalloc(1, sizeof(*head));

	*head = (struct merge_head){ run, merge->heap.len, run->first_time };
	vec_append(&merge->heap, place_of(head));
}

void merge_add_origin(struct merge *merge, uint32_t clock, int64_t time)
{
	while (merge->origins.len <= clock)
		vec_append(&merge->origins, TIME_LIMIT);
	merge->origins.at[clock] = MIN(merge->origins.at[clock], time);
}

int64_t merge_origin(const struct merge *merge, uint32_t clock)
{
	return clock < merge->origins.len ? merge->origins.at[clock] : TIME_LIMIT;
}

void merge_add_event(struct merge *merge, const struct event *event)
{
	list_add(&merge->loose, event);
	merge->events++;
	if (event_has(event, F_TS) || event_has(event, F_UPTIME))
		merge_add_origin(merge, event->clock, event->time - event_number(event, F_T, 0));
}

static bool list_run_next(struct run *run, const struct selection *wanted, int64_t origin,
			  struct event *event)
{
	struct list_run *self = (struct list_run *)run;

	(void)wanted;
	(void)origin;
	if (self->next == self->end)
		return false;
	list_get(&self->merge->loose, self->next++, event);
	progress_count("reading events", self->merge->events_passed++, self->merge->events);
	return true;
}

static void list_run_free(struct run *run)
{
	free(run);
}

static void add_loose_events(struct merge *merge)
{
	struct list_run *last = NULL;
	uint32_t clock;

	list_sort(&merge->loose);
	for (size_t i = 0; i < list_size(&merge->loose); i++) {
		int64_t time = list_time(&merge->loose, i, &clock);

		if (!last || last->run.clock != clock) {
			last = xcalloc(1, sizeof(*last));
			*last = (struct list_run){ { list_run_next, list_run_free, clock, time },
						   merge,
						   i };
			merge_add_run(merge, &last->run);
		}
		last->end = i + 1;
	}
}

static int compare_places(const void *a, const void *b)
{
	return COMPARE(((const struct heap_place *)a)->order,
		       ((const struct heap_place *)b)->order);
}

static void sift_down(struct merge *merge)
{
	struct heap_place *heap = merge->heap.at, first = heap[0];
	size_t at = 0, len = merge->heap.len;

	for (size_t child; (child = 2 * at + 1) < len; at = child) {
		if (child + 1 < len)
			child += heap[child + 1].order < heap[child].order;
		if (first.order < heap[child].order)
			break;
		heap[at] = heap[child];
	}
	heap[at] = first;
}

static void free_head(struct merge_head *head)
{
	head->run->free(head->run);
	free(head->event);
	free(head);
}

struct merge_head *merge_first_run(struct merge *merge)
{
	if (!merge->started) {
		merge->started = true;
		add_loose_events(merge);
		vec_sort(&merge->heap, compare_places); /* a sorted array is a heap */
	}
	return merge->heap.len ? merge->heap.at[0].head : NULL;
}

bool merge_read_run(const struct merge *merge, struct run *run, const struct selection *wanted,
		    struct event *event)
{
	int64_t origin = merge_origin(merge, run->clock);
	bool wants_all = !wanted->filter && !wanted->since.set && !wanted->until.set;

	while (run->next(run, wanted, origin, event)) {
		event->clock = run->clock;
		event_set_elapsed(event, origin);
		if (wants_all || selection_matches(wanted, event))
			return true;
	}
	return false;
}

void merge_requeue(struct merge *merge)
{
	struct heap_place *first = merge->heap.at;

	if (first->head->has_next) {
		*first = place_of(first->head);
	} else {
		free_head(first->head);
		memmove(first, first + --merge->heap.len, sizeof(*first));
	}
	sift_down(merge);
}

struct event *merge_next(struct merge *merge, const struct selection *wanted)
{
	for (struct merge_head *head; (head = merge_first_run(merge)); merge_requeue(merge)) {
		if (head->has_next) {
			head->has_next = false;
			return head->event;
		}
		head->event = head->event ?: xcalloc(1, sizeof(*head->event));
		head->has_next = merge_read_run(merge, head->run, wanted, head->event);
		head->time = head->event->time;
	}
	return NULL;
}

void merge_restart(struct merge *merge)
{
	vec_for_each(place, &merge->heap)
		free_head(place->head);
	vec_free(&merge->heap);
	merge->events = list_size(&merge->loose);
	merge->events_passed = 0;
	merge->started = false;
}

void merge_free(struct merge *merge)
{
	merge_restart(merge);
	vec_free(&merge->origins);
	list_free(&merge->loose);
}
