/* A QP's creation, changes of state and end. */
#include <sys/param.h>

#include "trace/reader/connection.h"
#include "trace/reader/qp_index.h"
#include "trace/reader/records.h"
#include "util/clock.h"
#include "util/text.h"

#define IB_QPT_DRIVER 0xff
#define IB_QPT_RESERVED1 0x1000
/* From the exit of a process until the kernel has destroyed all of its QPs. */
#define LONGEST_TEARDOWN (300 * SEC)

#define ATTRS_FROM_INIT (ATTR_STATE | ATTR_ACCESS_FLAGS | ATTR_PKEY_INDEX | ATTR_PORT)
#define ATTRS_FROM_RTS (ATTR_TIMEOUT | ATTR_RETRY_CNT | ATTR_RNR_RETRY | ATTR_MAX_RD_ATOMIC)

#define BYTE_ATTRIBUTE(bit, field, member)                         \
	{                                                          \
		bit, field, offsetof(struct qp_attributes, member) \
	}

static const struct {
	uint32_t bit;
	enum field field;
	size_t offset;
} byte_attributes[] = {
	BYTE_ATTRIBUTE(ATTR_ACCESS_FLAGS, F_ACCESS_FLAGS, access_flags),
	BYTE_ATTRIBUTE(ATTR_GLOBAL_ROUTE, F_GID_INDEX, gid_index),
	BYTE_ATTRIBUTE(ATTR_GLOBAL_ROUTE, F_TCLASS, tclass),
	BYTE_ATTRIBUTE(ATTR_GLOBAL_ROUTE, F_HOP_LIMIT, hop_limit),
	BYTE_ATTRIBUTE(ATTR_AV, F_SL, sl),
	BYTE_ATTRIBUTE(ATTR_TIMEOUT, F_TIMEOUT, timeout),
	BYTE_ATTRIBUTE(ATTR_RETRY_CNT, F_RETRY_CNT, retry_cnt),
	BYTE_ATTRIBUTE(ATTR_RNR_RETRY, F_RNR_RETRY, rnr_retry),
	BYTE_ATTRIBUTE(ATTR_MIN_RNR_TIMER, F_MIN_RNR_TIMER, min_rnr_timer),
	BYTE_ATTRIBUTE(ATTR_MAX_RD_ATOMIC, F_MAX_RD_ATOMIC, max_rd_atomic),
	BYTE_ATTRIBUTE(ATTR_MAX_DEST_RD_ATOMIC, F_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
};

static void event_set_attributes(struct event *event, const struct qp_attributes *set)
{
#pragma GCC unroll 16
	for (size_t i = 0; i < ARRAY_SIZE(byte_attributes); i++)
		if (set->mask & byte_attributes[i].bit)
			event_set(event, byte_attributes[i].field,
				  ((const uint8_t *)set)[byte_attributes[i].offset]);
	if (set->mask & ATTR_MTU && set->mtu >= 1 && set->mtu <= 5)
		event_set(event, F_MTU, 128 << set->mtu);
	if (set->mask & ATTR_LOCAL_GID)
		event_set_text(event, F_GID_TYPE, code_name(gid_types, set->gid_type));
	if (set->mask & ATTR_PKEY_INDEX)
		event_set(event, F_PKEY_INDEX, set->pkey_index);
	if (set->mask & ATTR_SQ_PSN)
		event_set(event, F_SQ_PSN, set->sq_psn & 0xffffff);
	if (set->mask & ATTR_RQ_PSN)
		event_set(event, F_RQ_PSN, set->rq_psn & 0xffffff);
}

static void update_identity(struct traced_qp *qp, const struct qp_attributes *set)
{
	if (set->mask & ATTR_PORT && set->port)
		qp->port = set->port;
	if (set->mask & ATTR_DEST_QPN)
		qp->peer_qpn = set->peer_qpn;
	if (set->mask & ATTR_PEER_LID)
		qp->peer_lid = set->peer_lid;
	if (set->mask & ATTR_GLOBAL_ROUTE && !address_is_any(set->peer_gid))
		address_format(set->peer_gid, qp->peer);
	if (set->mask & ATTR_LOCAL_GID)
		address_format(set->local_gid, qp->local);
}

static const char *type_name(const struct device *device, uint16_t type)
{
	static const char *const mlx5_types[] = { "UMR", "GSI", "DCI", "DCT" };

	if (type < IB_QPT_RESERVED1)
		return code_name(qp_types, type);
	type -= IB_QPT_RESERVED1;
	return device->is_mlx5 && type < ARRAY_SIZE(mlx5_types) ? mlx5_types[type] : "DRIVER";
}

/* mlx5 gives a DC target its number only when it is moved to RTR. */
static bool lacks_number(const struct qp_ref *ref)
{
	return !ref->qpn && ref->type >= IB_QPT_DRIVER;
}

static void describe(struct traced_host *host, struct traced_qp *qp, const struct qp_ref *ref)
{
	qp->type = type_name(qp->device, ref->type);
	qp->api = ref->owner.pid ? "verbs" : "kernel";
	qp->port = ref->port;
	if (ref->send_cq || ref->recv_cq) { /* or else a mailbox may have said */
		qp->send_cq = ref->send_cq;
		qp->recv_cq = ref->recv_cq;
	}
	if (!qp->announced)
		qp_set_owner(host, qp, &ref->owner);
}

static void note_connected(struct traced_host *host, struct traced_qp *qp)
{
	if (host->wants_new_qps && qp->state == QP_RTS && qp->peer_qpn)
		vec_append(&host->newly_connected, qp_hold(qp));
}

void qp_announce(struct traced_host *host, struct traced_qp *qp, enum kind kind, const char *via,
		 int64_t uptime)
{
	struct event event;

	qp->announced = MAX(uptime, 1);
	if (kind == EV_QP_CREATE && !host->proofs[PROOF_USER_QP_ON_MLX5].first &&
	    qp->device->is_mlx5 && text_equal(qp->api, "verbs") && text_equal(qp->type, "RC"))
		host_add_proof(host, PROOF_USER_QP_ON_MLX5, uptime);
	if (qp->connection)
		connection_lend_addresses(qp->connection);
	qp_event_init(&event, qp, kind, LEVEL_INFO);
	event_set_text(&event, F_QP_TYPE, qp->type);
	event_set_text(&event, F_API, qp->api);
	event_set_text(&event, F_VIA, via);
	if (qp->send_cq)
		event_set(&event, F_SEND_CQN, qp->send_cq - 1);
	if (qp->recv_cq)
		event_set(&event, F_RECV_CQN, qp->recv_cq - 1);
	if (kind == EV_QP_EXISTING) {
		event_set_text(&event, F_STATE, code_name(qp_states, qp->state));
		if (qp->found)
			event_set_attributes(&event, qp->found);
		if (qp->connection)
			event_set_connection(&event, qp->connection);
	}
	host_emit(host, &event, uptime);
	free(qp->found);
	qp->found = NULL;
}

/* If its creation was among lost events, what we know by its number is of an earlier QP. */
static bool is_of_a_later_qp(const struct traced_qp *qp, const struct record *head,
			     const struct qp_ref *ref)
{
	return (qp->destroyed && head->type == REC_QP_MODIFIED) ||
	       (text_equal(qp->api, "verbs") && qp->type && qp->owner.pid != ref->owner.pid);
}

struct traced_qp *qp_of_record(struct traced_host *host, const struct record *head,
			       const struct qp_ref *ref)
{
	struct traced_qp *qp = qp_get(host, host_device(host, head->device), ref->qpn, ref->port);

	if (is_of_a_later_qp(qp, head, ref))
		qp = qp_add(host, qp->device, ref->qpn, ref->port);
	if (!qp->announced) {
		describe(host, qp, ref);
		qp_announce(host, qp,
			    text_equal(qp->type, "DCT") && head->type == REC_QP_MODIFIED ?
				    EV_QP_CREATE :
				    EV_QP_EXISTING,
			    NULL, head->time);
	} else if (!qp->type && !text_equal(qp->api, "devx")) {
		describe(host, qp, ref);
	}
	return qp;
}

void on_qp_found(struct traced_host *host, const void *data)
{
	const struct qp_record *record = data;

	/* The list says more, so this is only for want of it. */
	if (host_device(host, record->head.device)->gave_no_list && !lacks_number(&record->qp))
		qp_of_record(host, &record->head, &record->qp);
}

void on_qp_created(struct traced_host *host, const void *data)
{
	const struct qp_record *record = data;
	struct device *device = host_device(host, record->head.device);

	if (lacks_number(&record->qp))
		return;
	if (device->removed) /* it only moved to another network namespace */
		device_emit_presence(host, device, true, NULL, record->head.time);

	struct traced_qp *qp = qp_find(host, device, record->qp.qpn, record->qp.port);

	/* A listing can meet a QP just before the call that creates it returns. */
	if (qp && !qp->destroyed && qp->state == QP_RESET && qp->owner.pid == record->qp.owner.pid)
		return;
	qp = qp_add(host, device, record->qp.qpn, record->qp.port);
	qp->state = QP_RESET;
	describe(host, qp, &record->qp);
	qp_announce(host, qp, EV_QP_CREATE, NULL, record->head.time);
}

void on_qp_stopping(struct traced_host *host, const void *data)
{
	const struct qp_record *record = data;

	if (!lacks_number(&record->qp))
		qp_of_record(host, &record->head, &record->qp)->stopping = true;
}

void qp_modified(struct traced_host *host, struct traced_qp *qp, const struct qp_attributes *set,
		 int64_t uptime)
{
	enum qp_state from = qp->state, to = set->mask & ATTR_STATE ? set->state : from;
	struct event event;

	if (to == QP_RESET)
		qp_emit_folds(host, qp);
	update_identity(qp, set);
	qp->state = to;
	qp->seen_working = uptime;
	if (to == QP_RTR)
		qp->connected = uptime;
	qp_release(qp->predecessor);
	qp->predecessor = NULL;

	qp_event_init(&event, qp, EV_QP_STATE, LEVEL_INFO);
	event_set_text(&event, F_FROM, code_name(qp_states, from));
	event_set_text(&event, F_TO, code_name(qp_states, to));
	event_set_attributes(&event, set);
	event_set_text(&event, F_VIA, qp->via);
	qp_emit(host, qp, &event, uptime);

	if (to == QP_RESET) { /* it may now be connected to anyone */
		qp->stopping = qp->failed = false;
		qp->peer_qpn = qp->peer_lid = 0;
		qp->peer[0] = qp->local[0] = '\0';
	}
	if (from != to)
		note_connected(host, qp);
}

static void emit_failed_modify(struct traced_host *host, struct traced_qp *qp,
			       const struct modify_record *record)
{
	const struct qp_attributes *asked = &record->attributes;
	struct traced_qp as_asked = *qp;
	struct event event;

	update_identity(&as_asked, asked);
	qp_event_init(&event, &as_asked, EV_VERB_ERROR, LEVEL_ERROR);
	event_set_text(&event, F_VERB, verb_name(VERB_MODIFY_QP));
	event_set(&event, F_ERRNO, record->error);
	event_set_text(&event, F_FROM, code_name(qp_states, qp->state));
	if (asked->mask & ATTR_STATE)
		event_set_text(&event, F_TO, code_name(qp_states, asked->state));
	if (asked->mask & ATTR_GLOBAL_ROUTE)
		event_set(&event, F_GID_INDEX, asked->gid_index);
	qp->stopping = false;
	qp_emit(host, qp, &event, record->head.time);
}

void on_qp_modified(struct traced_host *host, const void *data)
{
	const struct modify_record *record = data;

	if (lacks_number(&record->qp))
		return;

	struct traced_qp *qp = qp_of_record(host, &record->head, &record->qp);

	if (record->error)
		emit_failed_modify(host, qp, record);
	else
		qp_modified(host, qp, &record->attributes, record->head.time);
}

/* A query returns every attribute, also those that were never set, and today's sequence numbers. */
static uint32_t meaningful_attributes(const struct qp_attributes *found)
{
	if (found->state == QP_RESET)
		return ATTR_STATE;
	if (found->state == QP_INIT || !found->peer_qpn)
		return ATTRS_FROM_INIT;
	return ~(ATTR_SQ_PSN | ATTR_RQ_PSN | (found->state == QP_RTR ? ATTRS_FROM_RTS : 0));
}

static const char *via_of_query(const struct device *device)
{
	return device->listing_qps ? "netlink" : NULL;
}

void qp_queried(struct traced_host *host, struct traced_qp *qp, const struct qp_attributes *found,
		int64_t uptime)
{
	if (!qp->announced) {
		qp->state = found->state;
		qp->found = qp->found ?: xmalloc(sizeof(*qp->found));
		*qp->found = *found;
		qp->found->mask &= meaningful_attributes(found);
		update_identity(qp, qp->found);
	} else {
		if (qp->state == QP_STATE_UNKNOWN && found->peer_qpn)
			update_identity(qp, found);
		/* If it was never seen to work, at any time since boot. */
		if (found->state == QP_ERR)
			qp_broke(host, qp, via_of_query(qp->device) ?: qp->via,
				 qp->seen_working ?: 1, uptime);
	}
	qp->seen_working = uptime;
}

void qp_announce_found(struct traced_host *host, struct traced_qp *qp, const char *via,
		       int64_t uptime)
{
	qp_announce(host, qp, EV_QP_EXISTING, via, uptime);
	qp_claim_old_error(host, qp, uptime);
	note_connected(host, qp);
}

void on_qp_queried(struct traced_host *host, const void *data)
{
	const struct modify_record *record = data;
	struct device *device = host_device(host, record->head.device);

	if (lacks_number(&record->qp) || !(record->attributes.mask & ATTR_STATE))
		return;

	struct traced_qp *qp = qp_get(host, device, record->qp.qpn, record->qp.port);

	if (qp->destroyed)
		return;
	if (!qp->announced)
		describe(host, qp, &record->qp);
	qp_queried(host, qp, &record->attributes, record->head.time);
	if (!qp->announced)
		qp_announce_found(host, qp, via_of_query(device), record->head.time);
}

/* @since is 0 if its end was seen. */
static void end_qp(struct traced_host *host, struct traced_qp *qp, int64_t since, int64_t uptime)
{
	struct traced_process *process = qp->owner.process;
	const char *reason = process && process->exited ? "exit" :
			     qp->device->removed	? "device_removed" :
							  "call";
	struct event event;

	if (qp->destroyed)
		return;
	qp_emit_folds(host, qp);
	qp->destroyed = uptime;
	if (process)
		process->open_qps--;
	qp_event_init(&event, qp, EV_QP_DESTROY, LEVEL_INFO);
	event_set_text(&event, F_QP_TYPE, qp->type);
	event_set_text(&event, F_API, qp->api);
	event_set_text(&event, F_REASON, reason);
	event_set_text(&event, F_VIA, qp->via);
	if (since) {
		event_set_text(
			&event, F_MESSAGE,
			"its process is gone, and its end is taken to be among the lost events");
		host_emit_late(host, &event, since, uptime);
	} else {
		host_emit(host, &event, uptime);
	}
	qp_linger(host, qp);
}

void qp_destroyed(struct traced_host *host, struct traced_qp *qp, int64_t uptime)
{
	end_qp(host, qp, 0, uptime);
}

static int64_t last_seen(const struct traced_qp *qp)
{
	return MAX(qp->announced, qp->seen_working);
}

struct orphans {
	int64_t exited_before, last_loss;
	VEC(struct traced_qp *) found;
};

static void take_if_orphan(void *context, struct traced_qp *qp)
{
	struct orphans *orphans = context;
	const struct traced_process *process = qp->owner.process;

	if (!qp->destroyed && process && process->exited &&
	    process->exited < orphans->exited_before && last_seen(qp) < orphans->last_loss)
		vec_append(&orphans->found, qp_hold(qp));
}

void qps_end_orphans(struct traced_host *host, int64_t now)
{
	struct orphans orphans = { now - LONGEST_TEARDOWN, host->last_loss };

	if (host->last_loss)
		qp_index_visit(&host->qps, take_if_orphan, &orphans);
	vec_for_each(qp, &orphans.found) {
		end_qp(host, *qp, last_seen(*qp), now);
		qp_release(*qp);
	}
	vec_free(&orphans.found);
}

void on_qp_destroyed(struct traced_host *host, const void *data)
{
	const struct qp_record *record = data;

	if (!lacks_number(&record->qp))
		qp_destroyed(host, qp_of_record(host, &record->head, &record->qp),
			     record->head.time);
}
