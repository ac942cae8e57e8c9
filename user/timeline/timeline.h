/*
 * What `timeline` prints. A first pass over the events finds how each QP fared, and so which to
 * show. A second collects the events of those, and of devices and hosts.
 */
#pragma once

#include "event/list.h"
#include "timeline/groups.h"
#include "timeline/qp_lanes.h"

#define NO_EVENT UINT32_MAX

struct timeline {
	struct model model;
	const struct filter *filter;
	bool shows_all; /* every lane that matches, and every event of it */

	/* Those that match. With ->shows_all that is all of them, and else those with an error. */
	VEC(struct lane *) lanes;
	struct lane_groups groups;
	struct event_list events;
	struct saved_event *first_event;
	size_t named_hosts, lost_events;
	bool has_uncounted_loss;
	bool has_match;

	/* Private to timeline.c. */
	struct qp_lanes qp_lanes;
	struct table places, exits, shown_activities;
	bool has_dropped_qps;
};

/* It must not move. @filter may be NULL; with one, all that matches is shown. */
void timeline_init(struct timeline *timeline, const struct filter *filter, bool shows_all);
/* Give each of these two all events, in order of clock and time, and then call the next. */
void timeline_scan(struct timeline *timeline, const struct event *event);
void timeline_choose_qps(struct timeline *timeline);
void timeline_collect(struct timeline *timeline, const struct event *event);
void timeline_finish(struct timeline *timeline);
void timeline_free(struct timeline *timeline);

/* Replaces @rows with a shown lane's events, and for a QP those of others that concern it. */
void lane_rows(const struct timeline *timeline, const struct lane *lane, event_indices *rows);
/* The row of its ->first_error, or NO_EVENT. */
uint32_t lane_error_row(const struct timeline *timeline, const struct lane *lane,
			const event_indices *rows);

static inline void timeline_event(const struct timeline *timeline, uint32_t index,
				  struct event *event)
{
	list_get(&timeline->events, index, event);
}
