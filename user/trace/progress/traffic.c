/* What ports carry and processes post, and how a rank spends its time, as events. */
#include <sys/param.h>

#include "trace/progress/state.h"

#define FEWEST_TIMINGS 3

void time_sends(struct watcher *watcher, struct owner_watch *owner)
{
	vec_for_each(watch, &owner->qps) {
		if (!(*watch)->is_timed || !is_readable(watcher, *watch))
			continue;
		(*watch)->timings++;
		(*watch)->timings_in_flight += sends_of(watcher, *watch) == SENDS_OUTSTANDING;
	}
}

/* For the next interval. Each costs a few reads of its queues a second. */
static void choose_timed_qps(struct owner_watch *owner, int64_t since)
{
	watch_list active = {};

	vec_for_each(watch, &owner->qps) {
		(*watch)->is_timed = false;
		(*watch)->timings = (*watch)->timings_in_flight = 0;
		if (is_rank(owner) && (*watch)->has_moved && (*watch)->moved > since)
			vec_append(&active, *watch);
	}
	prefer_recent(&active);
	for (size_t i = 0; i < MIN(active.len, QPS_CHOSEN); i++)
		active.at[i]->is_timed = true;
	vec_free(&active);
}

static void set_slowest_peer(struct event *event, const struct owner_watch *owner)
{
	const struct qp_watch *slowest = NULL;

	vec_for_each(watch, &owner->qps)
		if ((*watch)->timings >= FEWEST_TIMINGS &&
		    (!slowest || (*watch)->timings_in_flight > slowest->timings_in_flight))
			slowest = *watch;
	if (!slowest)
		return;
	event_set(event, F_IN_FLIGHT_PCT, 100 * slowest->timings_in_flight / slowest->timings);
	if (!slowest->timings_in_flight)
		return;
	event_set_device(event, slowest->qp->device);
	event_set_text(event, F_PEER, slowest->qp->peer);
	event_set_nonzero(event, F_PEER_LID, slowest->qp->peer_lid);
}

/* With `activity` as what it mostly did when it was not polling. */
static void set_time_spent(struct event *event, const struct owner_watch *owner)
{
	enum proc_activity commonest = PROC_COMMUNICATING;
	unsigned int total = 0;

	for (enum proc_activity each = 0; each < PROC_ACTIVITIES; each++) {
		total += owner->moments[each];
		if (each != PROC_POLLING && owner->moments[each] > owner->moments[commonest])
			commonest = each;
	}
	if (total)
		event_set(event, F_POLLING_PCT, 100 * owner->moments[PROC_POLLING] / total);
	if (commonest)
		event_set_text(event, F_ACTIVITY, code_name(proc_activities, commonest));
}

static void set_work(struct event *event, const struct work *work, int64_t interval)
{
	event_set(event, F_INTERVAL_MS, MAX(interval / MSEC, 1));
	event_set_nonzero(event, F_SENDS, work->sends);
	event_set_nonzero(event, F_RECEIVES, work->receives);
	event_set_nonzero(event, F_PACKETS, work->packets);
}

static bool has_moved_since(const struct owner_watch *owner, int64_t since)
{
	vec_for_each(watch, &owner->qps)
		if ((*watch)->has_moved && (*watch)->moved > since)
			return true;
	return false;
}

void report_owner(struct watcher *watcher, struct owner_watch *owner, int64_t now)
{
	const struct work *work = &owner->untold;
	struct event event;

	owner_event_init(&event, owner, EV_TRAFFIC, LEVEL_INFO);
	set_work(&event, work, now - owner->told);
	if (is_rank(owner)) {
		set_time_spent(&event, owner);
		set_slowest_peer(&event, owner);
	}

	bool has_moved = work->sends || work->receives || work->packets ||
			 (is_rank(owner) && has_moved_since(owner, owner->told));

	if (has_moved)
		host_emit(watcher->host, &event, now);
	else if (is_rank(owner)) /* its next report covers this time too, and so a whole step */
		return;
	choose_timed_qps(owner, owner->told);
	owner->untold = (struct work){};
	owner->told = now;
	memset(owner->moments, 0, sizeof(owner->moments));
}

static void report_port(struct watcher *watcher, struct port_watch *port, int64_t now)
{
	struct event event;

	event_init(&event, EV_TRAFFIC, LEVEL_INFO);
	event_set_device(&event, port->device);
	event_set(&event, F_PORT, port->port);
	set_work(&event, &(struct work){ .packets = port->packets }, port->interval);
	event_set_nonzero(&event, F_TX_BYTES, port->bytes[SENT]);
	event_set_nonzero(&event, F_RX_BYTES, port->bytes[RECEIVED]);
	event_set_text(&event, F_VIA, "counter");
	if (port->packets && !port->device->removed)
		host_emit(watcher->host, &event, now);
	port->packets = port->interval = port->bytes[SENT] = port->bytes[RECEIVED] = 0;
}

void report_traffic(struct watcher *watcher, int64_t now)
{
	table_for_each(struct port_watch, port, &watcher->ports) {
		report_port(watcher, port, now);
		if (port->device->removed)
			table_remove(&watcher->ports, port);
	}
	table_for_each(struct owner_watch, owner, &watcher->owners)
		report_owner(watcher, owner, now);
	watcher->traffic_told = now;
}

static void describe_qp(const struct watcher *watcher, const struct qp_watch *watch,
			const struct sink *sink)
{
	struct event event;

	qp_event_init(&event, watch->qp, EV_TRAFFIC, LEVEL_INFO);
	event_set(&event, F_INTERVAL_MS, MAX(watcher->interval / MSEC, 1));
	event_set(&event, F_IDLE_MS, (watcher->sampled - watch->moved) / MSEC);
	if (watch->sample.is_rxe) {
		event_set(&event, F_PACKETS, watch->latest.packets);
	} else {
		event_set(&event, F_SENDS, watch->latest.sends);
		event_set(&event, F_RECEIVES, watch->latest.receives);
	}
	sink_deliver(sink, &event);
}

void watcher_describe(const struct watcher *watcher, const struct sink *sink)
{
	table_for_each(struct owner_watch, owner, &watcher->owners)
		vec_for_each(watch, &owner->qps)
			if (is_readable(watcher, *watch) && (*watch)->first_seen < watcher->sampled)
				describe_qp(watcher, *watch, sink);
}
