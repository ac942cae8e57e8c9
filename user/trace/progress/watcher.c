/* Which QPs are watched, and what is done when. */
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "trace/progress/state.h"
#include "trace/reader/qp_index.h"
#include "util/text.h"

#define TRAFFIC_INTERVAL (5 * SEC)
/* A sample of threads visits every task of the host, so a large host gets fewer. */
#define SHORTEST_THREAD_INTERVAL (200 * MSEC)
#define THREAD_INTERVAL_FOR_EACH_TASK (100 * USEC)
#define LONG_IDLE (60 * SEC)

struct owner_key {
	uint32_t pid;
	char module[MODULE_NAME_SIZE];
};

struct port_key {
	uint32_t device, port;
};

static int copy_block(void *probes, const struct block_request *request, struct block *block)
{
	return probes_copy_block(probes, request, block);
}

struct watcher *watcher_new(struct traced_host *host, struct probes *probes,
			    qp_query_handler *query)
{
	struct watcher *watcher = xcalloc(1, sizeof(*watcher));

	*watcher = (struct watcher){ host, probes, query, .reader = { copy_block, probes } };
	return watcher;
}

/* Datagrams are left out: libraries send them to find and check their peers, also in a hang. */
static bool is_connected(const struct traced_qp *qp)
{
	const struct traced_process *process = qp->owner.process;

	if (!qp->announced || qp->destroyed || qp->failed || qp->stopping || qp->device->removed ||
	    (process ? process->exited : !*qp->owner.module))
		return false;
	if (qp->state == QP_STATE_UNKNOWN)
		return !qp->type && text_equal(qp->api, "devx");
	return (qp->state == QP_RTS || qp->state == QP_RTR) &&
	       (qp->peer_qpn || text_equal(qp->type, "DCI") || text_equal(qp->type, "DRIVER"));
}

static void watch_if_connected(void *context, struct traced_qp *qp)
{
	struct watcher *watcher = context;
	struct owner_key key = { qp->owner.pid };

	if (qp->watch || !is_connected(qp))
		return;
	memcpy(key.module, qp->owner.module, sizeof(key.module));

	struct owner_watch *owner =
		table_insert(&watcher->owners, &key, sizeof(key), sizeof(*owner), NULL);

	qp->watch = xcalloc(1, sizeof(*qp->watch));
	qp->watch->qp = qp_hold(qp);
	qp->watch->owner = owner;
	qp->watch->first_seen = qp->watch->moved = owner->moved = watcher->sampled;
	qp->watch->connected = qp->connected;
	owner->told = owner->told ?: watcher->sampled;
	owner->process = qp->owner.process;
	vec_append(&owner->qps, qp->watch);
}

/* One that was reset and connected again starts afresh. */
static bool goes_on(const struct qp_watch *watch)
{
	return is_connected(watch->qp) && watch->qp->connected == watch->connected;
}

static bool has_ended(const struct owner_watch *owner)
{
	vec_for_each(watch, &owner->qps)
		if (goes_on(*watch))
			return false;
	return true;
}

static void drop_watches(struct watcher *watcher, bool even_if_connected)
{
	table_for_each(struct owner_watch, owner, &watcher->owners) {
		size_t kept = 0;

		if (!even_if_connected && owner->counted > owner->told && has_ended(owner))
			report_owner(watcher, owner, owner->counted);
		vec_for_each(slot, &owner->qps) {
			struct traced_qp *qp = (*slot)->qp;

			if (!even_if_connected && goes_on(*slot)) {
				owner->qps.at[kept++] = *slot;
				continue;
			}
			free(qp->watch);
			qp->watch = NULL;
			qp_release(qp);
		}
		owner->qps.len = kept;
		if (!kept) {
			vec_free(&owner->qps);
			table_remove(&watcher->owners, owner);
		}
	}
}

void drop_ended_watches(struct watcher *watcher)
{
	drop_watches(watcher, false);
}

struct owner_watch *owner_of_pid(const struct watcher *watcher, uint32_t pid)
{
	return table_find(&watcher->owners, &(struct owner_key){ pid }, sizeof(struct owner_key));
}

void update_watches(struct watcher *watcher)
{
	drop_ended_watches(watcher);
	qp_index_visit(&watcher->host->qps, watch_if_connected, watcher);
}

const struct port_watch *port_of(const struct watcher *watcher, const struct traced_qp *qp)
{
	struct port_key key = { qp->device->id, MAX(qp->port, 1) };

	return table_find(&watcher->ports, &key, sizeof(key));
}

void watcher_take_port(struct watcher *watcher, struct device *device, uint32_t number,
		       const struct increases *increases)
{
	struct port_key key = { device->id, number };
	struct port_watch *port =
		table_insert(&watcher->ports, &key, sizeof(key), sizeof(*port), NULL);
	const struct counter *errors = increases->errors.at;
	int64_t now = uptime_now();

	port->device = device;
	port->port = number;
	if (counters_sum(errors, COUNTS_ACK_TIMEOUTS, SENT) ||
	    counters_sum(errors, COUNTS_RETRANSMISSIONS, SENT))
		port->last_timeout = now;
	if (counters_sum(errors, COUNTS_RNR_NAKS, SENT))
		port->last_rnr = now;
	if (increases->packets < 0)
		return;
	if (increases->packets || !port->read)
		port->last_packet = now;
	port->read = now;
	port->interval += increases->interval;
	port->packets += increases->packets;
	for (enum direction direction = 0; direction < DIRECTIONS; direction++)
		port->bytes[direction] += increases->bytes[direction];
}

static int compare_recency(const void *left, const void *right)
{
	const struct qp_watch *a = *(struct qp_watch *const *)left;
	const struct qp_watch *b = *(struct qp_watch *const *)right;

	return COMPARE(b->has_moved, a->has_moved) ?:
		       COMPARE(b->moved, a->moved) ?:
						     COMPARE(a->qp->id, b->qp->id);
}

static bool has_peer_of(const watch_list *list, size_t count, const struct traced_qp *qp)
{
	for (size_t i = 0; i < count; i++)
		if (list->at[i]->qp->peer_lid == qp->peer_lid &&
		    !strcmp(list->at[i]->qp->peer, qp->peer))
			return true;
	return false;
}

void prefer_recent(watch_list *list)
{
	size_t front = 0;

	vec_sort(list, compare_recency);
	for (size_t i = 0; i < list->len && front < QPS_CHOSEN; i++) {
		struct qp_watch *watch = list->at[i];

		if (has_peer_of(list, front, watch->qp))
			continue;
		memmove(&list->at[front + 1], &list->at[front], (i - front) * sizeof(*list->at));
		list->at[front++] = watch;
	}
}

void owner_event_init(struct event *event, const struct owner_watch *owner, enum kind kind,
		      enum level level)
{
	event_init(event, kind, level);
	event_set_owner(event, &owner->qps.at[0]->qp->owner);
}

static void take_sample(struct watcher *watcher, int64_t now)
{
	watcher->interval = now - watcher->sampled;
	watcher->traffic_told = watcher->traffic_told ?: now;
	watcher->sampled = now;
	sample_queues(watcher);
	inspect_stopped_qps(watcher);
	table_for_each(struct owner_watch, owner, &watcher->owners) {
		report_stalls(watcher, owner);
		time_sends(watcher, owner);
	}
	if (now - watcher->traffic_told >= TRAFFIC_INTERVAL - SAMPLE_INTERVAL / 2)
		report_traffic(watcher, now);
}

/* 0 if nobody's threads matter. The intervals vary, or they could keep step with a job's. */
static int64_t thread_interval(const struct watcher *watcher, int64_t now)
{
	int64_t interval = 0;
	struct sysinfo system;

	table_for_each(struct owner_watch, owner, &watcher->owners) {
		if (!wants_threads(owner) || interval == SHORTEST_THREAD_INTERVAL)
			continue;
		interval = now - owner->moved < LONG_IDLE ? SHORTEST_THREAD_INTERVAL : SEC;
	}
	if (!interval || sysinfo(&system))
		return interval;
	interval = MIN(MAX(interval, system.procs * THREAD_INTERVAL_FOR_EACH_TASK), SEC);
	return interval / 2 + arc4random_uniform(interval);
}

int64_t watcher_step(struct watcher *watcher, int64_t now)
{
	if (now >= watcher->sampled + SAMPLE_INTERVAL)
		take_sample(watcher, now);
	if (now >= watcher->threads_due) {
		int64_t interval = thread_interval(watcher, now);

		if (interval)
			sample_threads(watcher, now);
		watcher->threads_due =
			interval ? now + interval : watcher->sampled + SAMPLE_INTERVAL;
	}
	if (!table_size(&watcher->owners)) /* an idle host is not woken for this */
		return TIME_LIMIT;
	return MIN(watcher->sampled + SAMPLE_INTERVAL, watcher->threads_due);
}

void watcher_flush(struct watcher *watcher, int64_t now)
{
	drop_ended_watches(watcher);
	report_traffic(watcher, now);
}

void watcher_free(struct watcher *watcher)
{
	if (!watcher)
		return;
	drop_watches(watcher, true);
	table_clear(&watcher->owners);
	table_clear(&watcher->ports);
	table_clear(&watcher->rings);
	table_clear(&watcher->unreadable_devices);
	buffer_free(&watcher->samples);
	free(watcher);
}
