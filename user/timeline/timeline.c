#include "timeline/timeline.h"

#include <sys/param.h>

/* An adapter or a host. */
struct place {
	struct lane *lane;
	/* Of an adapter: its QPs that are shown, earliest first, and the events that they share. */
	VEC(const struct lane *) qps;
	size_t qps_begun;
	struct moment qps_end; /* of the last of those to end */
	event_indices shared;
};

static struct place *place_of(struct timeline *timeline, struct host *host, struct adapter *adapter)
{
	const void *key = adapter ?: (const void *)host;
	struct place *place =
		table_insert(&timeline->places, &key, sizeof(key), sizeof(*place), NULL);

	if (!place->lane) {
		place->lane = lane_new(adapter ? LANE_DEVICE : LANE_HOST);
		place->lane->host = host;
		place->lane->adapter = adapter;
		place->qps_end.time = -TIME_LIMIT;
	}
	return place;
}

static void ignore_event(void *context, struct lane *lane, const struct lane_event *event)
{
	(void)context;
	(void)lane;
	(void)event;
}

static void on_finish(void *context, struct lane *lane)
{
	struct timeline *timeline = context;

	/* Such a one is what is left of a QP that has been counted already. */
	if (!lane->matches || (lane->qp->is_only_mentioned && timeline->has_dropped_qps))
		return;
	qp_lanes_keep(lane);
	if (timeline->shows_all || lane->first_error) {
		vec_append(&timeline->lanes, lane);
		return;
	}

	struct lane *dropped = group_drop_last(groups_add(&timeline->groups, lane));

	if (dropped)
		qp_lanes_release(&timeline->qp_lanes, dropped);
	timeline->has_dropped_qps |= dropped && timeline->model.ended_count >= ENDED_QPS_IN_FILES;
}

void timeline_init(struct timeline *timeline, const struct filter *filter, bool shows_all)
{
	*timeline = (struct timeline){
		.filter = filter,
		.shows_all = shows_all || filter,
		.qp_lanes = { &timeline->model, NULL, ignore_event, on_finish, timeline },
	};
	model_init(&timeline->model, ENDED_QPS_IN_FILES);
	qp_lanes_start(&timeline->qp_lanes);
}

void timeline_scan(struct timeline *timeline, const struct event *event)
{
	struct subject subject = model_take(&timeline->model, event);
	bool matches = filter_matches(timeline->filter, event);

	timeline->first_event = timeline->first_event ?: event_save(event, 0);
	timeline->has_match |= matches;
	if (event->kind == EV_TRACE_LOST) {
		timeline->lost_events += event_number(event, F_COUNT, 0);
		timeline->has_uncounted_loss |= !event_has(event, F_COUNT);
	}
	qp_lanes_take(&timeline->qp_lanes, event, &subject, matches);
}

static struct moment start_of(const struct lane *lane)
{
	return (struct moment){ lane->qp->clock, lane_start(lane) };
}

static int compare_starts(const void *a, const void *b)
{
	return moments_compare(start_of(*(const struct lane *const *)a),
			       start_of(*(const struct lane *const *)b));
}

/* Whether a QP that is shown lived at the time. Times must not go back. */
static bool has_shown_qp(struct place *place, const struct event *event)
{
	struct moment now = { event->clock, event->time };

	for (; place->qps_begun < place->qps.len; place->qps_begun++) {
		const struct lane *lane = place->qps.at[place->qps_begun];
		struct moment end = { lane->qp->clock, qp_end(lane->qp) + LATEST_SAMPLE };

		if (moments_compare(start_of(lane), now) > 0)
			break;
		if (moments_compare(end, place->qps_end) > 0)
			place->qps_end = end;
	}
	return moments_compare(now, place->qps_end) <= 0;
}

/* Facts, the trace's own notes, and what healthy processes do are shown only when asked for. */
static bool is_background(const struct event *event)
{
	/* A start with a message follows a hole that rotation has left. */
	if (event->level > LEVEL_INFO ||
	    (event->kind == EV_TRACE_START && event_has(event, F_MESSAGE)))
		return false;
	return kinds[event->kind].scope == SCOPE_TRACE || event->kind == EV_PROC_EXIT ||
	       event->kind == EV_PROC_STATE || event->kind == EV_TRAFFIC ||
	       event_is(event, F_TYPE, "GID_CHANGE");
}

/* Whether it is no row, and yet tells how long the activity of an earlier row lasted. */
static bool is_hidden_ending(struct timeline *timeline, const struct host *host,
			     const struct event *event, bool is_row)
{
	if (event->kind != EV_PROC_STATE && event->kind != EV_PROC_EXIT)
		return false;

	const int64_t key[] = { host->index, event_number(event, F_PID, UNSET) };
	void *shown = table_find(&timeline->shown_activities, key, sizeof(key));

	if (is_row && spell_state(event))
		table_insert(&timeline->shown_activities, key, sizeof(key), 0, NULL);
	else if (shown)
		table_remove(&timeline->shown_activities, shown);
	return shown && !is_row;
}

static void collect_other(struct timeline *timeline, const struct lane_event *taken)
{
	const struct event *event = taken->event;
	struct subject subject = model_find(&timeline->model, event);
	/* A process's traffic names a device only while it has a slowest peer. */
	bool is_of_process = event->kind == EV_TRAFFIC && event_has(event, F_PID);
	struct place *place =
		place_of(timeline, subject.host, is_of_process ? NULL : subject.adapter);
	uint32_t *exit = table_find(&timeline->exits, &taken->number, sizeof(taken->number));
	bool is_row = taken->matches && (timeline->shows_all || !is_background(event));
	bool is_shared = may_concern_qps(event) && has_shown_qp(place, event);
	bool is_ending = is_hidden_ending(timeline, subject.host, event, is_row);

	lane_take(place->lane, taken);
	if (!is_row && !is_shared && !is_ending && !exit)
		return;

	uint32_t index = list_add(&timeline->events, event);

	if (is_row)
		vec_append(&place->lane->events, index);
	if (is_shared)
		vec_append(&place->shared, index);
	if (is_ending)
		vec_append(&place->lane->hidden_endings, index);
	if (exit)
		*exit = index;
}

static void collect_event(void *context, struct lane *lane, const struct lane_event *taken)
{
	struct timeline *timeline = context;

	if (lane)
		vec_append(&lane->events, list_add(&timeline->events, taken->event));
	else
		collect_other(timeline, taken);
}

static void prepare_to_show(struct timeline *timeline, const struct lane *lane)
{
	const struct saved_event *exit = lane_exit(lane);

	if (lane_adapter(lane)) {
		struct place *place = place_of(timeline, lane_host(lane), lane_adapter(lane));

		vec_append(&place->qps, lane);
	}
	if (exit)
		*(uint32_t *)table_insert(&timeline->exits, &exit->number, sizeof(exit->number),
					  sizeof(uint32_t), NULL) = NO_EVENT;
}

void timeline_choose_qps(struct timeline *timeline)
{
	model_settle(&timeline->model);
	qp_lanes_finish(&timeline->qp_lanes);
	vec_sort(&timeline->lanes, lanes_compare);
	vec_for_each(lane, &timeline->lanes)
		groups_add(&timeline->groups, *lane);
	vec_for_each(slot, &timeline->groups.all) {
		struct lane_group *group = *slot;

		group_choose_shown(group);
		for (size_t i = 0; i < group->lanes.len; i++) {
			if (timeline->shows_all || i < group->shown)
				prepare_to_show(timeline, group->lanes.at[i]);
			else
				qp_lanes_release(&timeline->qp_lanes, group->lanes.at[i]);
		}
	}
	table_for_each(struct place, place, &timeline->places)
		vec_sort(&place->qps, compare_starts);
	vec_for_each(host, &timeline->model.hosts)
		timeline->named_hosts += (*host)->name && !(*host)->same_as;
	timeline->qp_lanes.on_event = collect_event;
}

void timeline_collect(struct timeline *timeline, const struct event *event)
{
	qp_lanes_retake(&timeline->qp_lanes, event,
			!event_names_qp(event) && filter_matches(timeline->filter, event));
}

void timeline_finish(struct timeline *timeline)
{
	size_t qp_groups = timeline->groups.all.len;

	qp_lanes_finish_retaking(&timeline->qp_lanes);
	table_for_each(struct place, place, &timeline->places)
		if (place->lane->matches)
			vec_append(&timeline->lanes, place->lane);
	vec_sort(&timeline->lanes, lanes_compare);
	vec_for_each(lane, &timeline->lanes)
		if ((*lane)->type != LANE_QP)
			groups_add(&timeline->groups, *lane);
	for (size_t i = qp_groups; i < timeline->groups.all.len; i++)
		group_choose_shown(timeline->groups.all.at[i]);
	groups_sort(&timeline->groups);
}

void timeline_free(struct timeline *timeline)
{
	table_for_each(struct place, place, &timeline->places) {
		lane_free(place->lane);
		vec_free(&place->qps);
		vec_free(&place->shared);
	}
	table_clear(&timeline->places);
	table_clear(&timeline->exits);
	table_clear(&timeline->shown_activities);
	groups_free(&timeline->groups);
	vec_free(&timeline->lanes);
	list_free(&timeline->events);
	free(timeline->first_event);
	qp_lanes_free(&timeline->qp_lanes);
	model_free(&timeline->model);
}

static struct moment moment_of_row(const struct event_list *events, uint32_t index)
{
	struct moment moment = { .number = index };

	moment.time = list_time(events, index, &moment.clock);
	return moment;
}

static int compare_rows(const void *a, const void *b, void *events)
{
	return moments_compare(moment_of_row(events, *(const uint32_t *)a),
			       moment_of_row(events, *(const uint32_t *)b));
}

static void add_shared_rows(const struct timeline *timeline, const struct lane *lane,
			    const event_indices *shared, event_indices *rows)
{
	size_t low = 0, high = shared->len;
	struct event event;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (moments_compare(moment_of_row(&timeline->events, shared->at[middle]),
				    start_of(lane)) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < shared->len; low++) {
		timeline_event(timeline, shared->at[low], &event);
		if (event.clock != lane->qp->clock || event.time > qp_end(lane->qp) + LATEST_SAMPLE)
			break;
		if (concerns_qp(&event, lane))
			vec_append(rows, shared->at[low]);
	}
}

static void add_rows_of_others(const struct timeline *timeline, const struct lane *lane,
			       event_indices *rows)
{
	const struct adapter *adapter = lane_adapter(lane);
	const struct place *place = table_find(&timeline->places, &adapter, sizeof(adapter));
	const struct saved_event *exit = lane_exit(lane);
	const uint32_t *exit_row =
		exit ? table_find(&timeline->exits, &exit->number, sizeof(exit->number)) : NULL;

	if (place)
		add_shared_rows(timeline, lane, &place->shared, rows);
	if (exit_row && *exit_row != NO_EVENT)
		vec_append(rows, *exit_row);
}

void lane_rows(const struct timeline *timeline, const struct lane *lane, event_indices *rows)
{
	rows->len = 0;
	vec_for_each(index, &lane->events)
		vec_append(rows, *index);
	if (lane->qp)
		add_rows_of_others(timeline, lane, rows);
	if (rows->len)
		qsort_r(rows->at, rows->len, sizeof(*rows->at), compare_rows,
			(void *)&timeline->events);
}

uint32_t lane_error_row(const struct timeline *timeline, const struct lane *lane,
			const event_indices *rows)
{
	const struct saved_event *error = lane->first_error;

	vec_for_each(index, error && error == lane->own_error ? &lane->events : rows) {
		struct event_head head = list_head(&timeline->events, *index);

		if (error && head.kind == error->kind && head.level == error->level &&
		    list_time(&timeline->events, *index, NULL) == error->time)
			return *index;
	}
	return NO_EVENT;
}
