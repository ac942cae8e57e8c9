/* Takes the samples of queues and threads, and notes what has moved since the last ones. */
#include <sys/param.h>

#include "trace/progress/state.h"
#include "util/text.h"

#define PSN_MASK 0xffffff
/* A port whose counters are older than this may have been busy since. */
#define FRESH_COUNTERS (5 * SEC / 2)

#define for_each_sample(type, item, buffer)                                 \
	for (const __typeof__(type) *(item) = (const void *)(buffer)->data; \
	     (item) && (const char *)((item) + 1) <= (buffer)->data + (buffer)->len; (item)++)

struct ring_watch {
	struct ring_sample sample;
	int64_t sampled;
};

static void sample_rings(struct watcher *watcher)
{
	struct buffer samples = {};

	probes_sample(watcher->probes, SAMPLE_RINGS, &samples);
	for_each_sample(struct ring_sample, sample, &samples)
		*(struct ring_watch *)table_insert(&watcher->rings, &sample->key,
						   sizeof(sample->key), sizeof(struct ring_watch),
						   NULL) =
			(struct ring_watch){ *sample, watcher->sampled };
	table_for_each(struct ring_watch, ring, &watcher->rings)
		if (ring->sampled != watcher->sampled)
			table_remove(&watcher->rings, ring);
	buffer_free(&samples);
}

const struct ring_sample *ring_of(const struct watcher *watcher, const struct qp_watch *watch,
				  bool of_receives)
{
	uint32_t cq = of_receives ? watch->qp->recv_cq : watch->qp->send_cq;
	struct object_key key = { watch->sample.key.core, cq - 1 };
	const struct ring_watch *ring = table_find(&watcher->rings, &key, sizeof(key));

	return ring ? &ring->sample : NULL;
}

static struct work work_between(const struct queue_sample *old, const struct queue_sample *new)
{
	if (new->is_rxe)
		return (struct work){
			.packets = ((new->rxe.acknowledged_psn - old->rxe.acknowledged_psn) &
				    PSN_MASK) +
				   ((new->rxe.received_psn - old->rxe.received_psn) & PSN_MASK)
		};
	return (struct work){ (uint16_t)(new->blocks_posted - old->blocks_posted),
			      (uint16_t)(new->receives_posted - old->receives_posted) };
}

static void take_queue(struct watcher *watcher, struct qp_watch *watch,
		       const struct queue_sample *sample)
{
	const struct queue_sample *old = &watch->sample;

	watch->latest = watch->sampled ? work_between(old, sample) : (struct work){};
	watch->has_acted = watch->latest.sends || watch->latest.receives;
	/* What merely arrives is no sign of life of the owner's. */
	if (watch->sampled && sample->is_rxe)
		watch->has_acted =
			sample->rxe.acknowledged_psn != old->rxe.acknowledged_psn ||
			sample->rxe.receives_outstanding > old->rxe.receives_outstanding ||
			(sample->rxe.sends_outstanding && !old->rxe.sends_outstanding);
	if (watch->has_acted || watch->latest.packets)
		note_movement(watcher, watch);
	if (watch->has_acted || !watch->sampled)
		forget_outstanding(watch);
	watch->sample = *sample;
	watch->sampled = watcher->sampled;
}

static void take_queues(struct watcher *watcher)
{
	for_each_sample(struct queue_sample, sample, &watcher->samples) {
		struct device *device = sample->device ?
						host_device(watcher->host, sample->device) :
						host_device_on_bus(watcher->host, sample->bus_name);
		struct traced_qp *qp =
			device ? qp_find(watcher->host, device, sample->key.number, 0) : NULL;

		if (qp && qp->watch)
			take_queue(watcher, qp->watch, sample);
		/* A listing can note a QP while it is being destroyed. */
		else if (qp && qp->destroyed &&
			 watcher->sampled - qp->destroyed > 2 * SAMPLE_INTERVAL)
			probes_forget_queue(watcher->probes, &sample->key);
	}
}

/* Returns whether the owner has polled one of the QP's CQs, for it or for another QP. */
static bool take_cqs(struct watcher *watcher, struct qp_watch *watch)
{
	bool has_polled = false, has_unpolled = false;

	watch->has_unpolled_receive = false;
	for (int i = 0; i < 2; i++) {
		const struct ring_sample *ring =
			watch->sample.is_rxe ? NULL : ring_of(watcher, watch, i);
		struct cq_sample cq = watch->sample.is_rxe ? watch->sample.rxe.cqs[i] :
				      ring		   ? ring->cq :
							     (struct cq_sample){};

		has_polled |= watch->cqs[i].counts_polled && cq.polled != watch->cqs[i].polled;
		watch->cqs[i] = cq;
		if (cq.has_unpolled && cq.unpolled_qpn == watch->qp->qpn) {
			has_unpolled = true;
			watch->has_unpolled_receive |= cq.unpolled_is_receive;
		}
	}
	if (has_polled || !has_unpolled)
		watch->unpolled_since = 0;
	else if (!watch->unpolled_since)
		watch->unpolled_since =
			MAX(watcher->sampled - watcher->interval, watch->first_seen);
	return has_polled;
}

static void report_unreadable(struct watcher *watcher, const struct traced_qp *qp)
{
	const struct device *device = qp->device;
	struct event event;
	bool is_new;

	table_insert(&watcher->unreadable_devices, &device->id, sizeof(device->id), 0, &is_new);
	if (!is_new)
		return;

	char *message = xasprintf(
		"the queues of %s QPs on %s cannot be read, so they count as moving whenever their port does, and the kind of a stall is not known",
		device->is_mlx5 ? "some" : "the", device->name);

	event_init(&event, EV_TRACE_GAP, LEVEL_INFO);
	event_set_text(&event, F_PROBE, signals[SIGNAL_PROGRESS].name);
	event_set_text(&event, F_MESSAGE, message);
	host_emit(watcher->host, &event, watcher->sampled);
	free(message);
}

/* If its port has carried nothing, neither has the QP. */
static void follow_port(struct watcher *watcher, struct qp_watch *watch)
{
	const struct port_watch *port = port_of(watcher, watch->qp);
	bool is_known = port && port->read && watcher->sampled - port->read <= FRESH_COUNTERS;

	watch->latest = (struct work){};
	watch->unpolled_since = 0;
	forget_outstanding(watch);
	watch->has_acted = !is_known || port->last_packet > watch->moved;
	if (watch->has_acted)
		note_movement(watcher, watch);
	if (watcher->sampled - watch->first_seen >= STALL_AFTER)
		report_unreadable(watcher, watch->qp);
}

static void add_work(struct work *sum, const struct work *part)
{
	sum->sends += part->sends;
	sum->receives += part->receives;
	sum->packets += part->packets;
}

static void sum_up(struct watcher *watcher, struct owner_watch *owner)
{
	owner->latest = (struct work){};
	vec_for_each(slot, &owner->qps) {
		struct qp_watch *watch = *slot;

		if (!is_readable(watcher, watch))
			follow_port(watcher, watch);
		else if (take_cqs(watcher, watch))
			owner->moved = watcher->sampled;
		if (watch->has_acted)
			owner->moved = watcher->sampled;
		add_work(&owner->latest, &watch->latest);
	}
	add_work(&owner->untold, &owner->latest);
	owner->counted = watcher->sampled;
}

void sample_queues(struct watcher *watcher)
{
	update_watches(watcher);
	if (!table_size(&watcher->owners))
		return;
	/* In this order, a completion that comes in between is not taken to be missing. */
	probes_sample(watcher->probes, SAMPLE_QUEUES, &watcher->samples);
	sample_rings(watcher);
	/* Leaves out the QPs that ended or failed meanwhile. */
	probes_drain(watcher->probes);
	drop_ended_watches(watcher);
	take_queues(watcher);
	table_for_each(struct owner_watch, owner, &watcher->owners)
		sum_up(watcher, owner);
}

static int compare_processes(const void *a, const void *b)
{
	return COMPARE(((const struct thread_sample *)a)->pid,
		       ((const struct thread_sample *)b)->pid);
}

void sample_threads(struct watcher *watcher, int64_t now)
{
	probes_sample(watcher->probes, SAMPLE_THREADS, &watcher->samples);

	struct thread_sample *first = (void *)watcher->samples.data;
	size_t count = watcher->samples.len / sizeof(*first);

	if (count)
		qsort(first, count, sizeof(*first), compare_processes);
	for (size_t start = 0, end = 0; start < count; start = end) {
		struct owner_watch *owner = owner_of_pid(watcher, first[start].pid);

		while (end < count && first[end].pid == first[start].pid)
			end++;
		if (owner && wants_threads(owner))
			owner->moments[threads_take(&owner->threads, first + start, end - start,
						    now)]++;
	}
}
