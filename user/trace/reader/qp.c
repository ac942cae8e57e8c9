#include "trace/reader/qp.h"

#include <sys/param.h>

#include "trace/reader/qp_index.h"
#include "trace/reader/records.h"
#include "util/clock.h"
#include "util/text.h"

/* Completions and connection messages can still mention a QP this long after its end. */
#define LINGER (10 * SEC)
/* However fast QPs come and go, memory stays flat. */
#define MAX_LINGERING 16384
#define FOLD_QUIET (200 * MSEC)
#define FOLD_LONGEST (400 * MSEC)

/* Each port has its own QP 0 and QP 1. */
static struct qp_key key_of(const struct device *device, uint32_t qpn, uint32_t port)
{
	return (struct qp_key){ device->id, qpn, qpn <= 1 ? MAX(port, 1) : 0 };
}

struct traced_qp *qp_find(const struct traced_host *host, const struct device *device, uint32_t qpn,
			  uint32_t port)
{
	return qp_index_find(&host->qps, key_of(device, qpn, port));
}

struct traced_qp *qp_hold(struct traced_qp *qp)
{
	qp->references++;
	return qp;
}

void qp_release(struct traced_qp *qp)
{
	if (!qp || --qp->references)
		return;
	qp_release(qp->predecessor);
	owner_clear(&qp->owner);
	free(qp->found);
	free(qp->folds);
	free(qp);
}

struct traced_qp *qp_add(struct traced_host *host, struct device *device, uint32_t qpn,
			 uint32_t port)
{
	struct traced_qp *qp = xmalloc(sizeof(*qp));
	struct traced_qp *old = qp_index_put(&host->qps, key_of(device, qpn, port), qp);

	if (old) {
		qp_release(old->predecessor);
		old->predecessor = NULL;
	}
	*qp = (struct traced_qp){
		.references = 1,
		.device = device,
		.id = host->next_serial++ << 24 | (qpn & 0xffffff),
		.qpn = qpn,
		.port = port,
		.state = QP_STATE_UNKNOWN,
		.predecessor = old,
	};
	return qp;
}

struct traced_qp *qp_get(struct traced_host *host, struct device *device, uint32_t qpn,
			 uint32_t port)
{
	struct traced_qp *qp = qp_find(host, device, qpn, port);

	return qp ? qp : qp_add(host, device, qpn, port);
}

void qp_set_owner(struct traced_host *host, struct traced_qp *qp, const struct owner_ref *owner)
{
	owner_set(&qp->owner, host, owner);
	if (qp->owner.process) {
		qp->owner.process->reports_exit = true;
		qp->owner.process->open_qps++;
	}
}

void qp_event_init(struct event *event, const struct traced_qp *qp, enum kind kind,
		   enum level level)
{
	event_init(event, kind, level);
	event_set_device(event, qp->device);
	event_set_nonzero(event, F_PORT, qp->port);
	event_set(event, F_QPN, qp->qpn);
	event_set(event, F_QP_ID, qp->id);
	event_set_owner(event, &qp->owner);
	event_set_text(event, F_LOCAL, qp->local);
	event_set_text(event, F_PEER, qp->peer);
	if (qp->port <= MAX_PORTS)
		event_set_nonzero(event, F_LID, qp->device->lids[qp->port]);
	event_set_nonzero(event, F_PEER_QPN, qp->peer_qpn);
	event_set_nonzero(event, F_PEER_LID, qp->peer_lid);
}

static void emit_fold(struct traced_host *host, struct traced_qp *qp, enum fold_kind kind)
{
	static const enum kind event_kinds[FOLD_KINDS] = { EV_QP_RETRANSMIT, EV_QP_RNR,
							   EV_CQ_ERROR };
	struct fold fold = qp->folds[kind];
	struct event event;

	qp->folds[kind].count = 0;
	/* Every orderly disconnect flushes, too. */
	qp_event_init(&event, qp, event_kinds[kind],
		      kind == FOLD_FLUSHES && !qp->failed ? LEVEL_INFO : LEVEL_WARN);
	if (kind == FOLD_FLUSHES)
		event_set_text(&event, F_WC_STATUS, code_name(wc_statuses, WC_WR_FLUSH_ERR));
	/* A kernel user drains its QP by posting one more request, which is no work in flight. */
	if (fold.sends > text_equal(qp->api, "kernel"))
		event_set_text(&event, F_OPCODE, fold.opcode);
	event_set(&event, F_COUNT, fold.count);
	event_set_text(&event, F_VIA, fold.via);
	host_emit_late(host, &event, fold.first, fold.last);
}

static void emit_folds(struct traced_host *host, struct traced_qp *qp, enum fold_kind last)
{
	for (enum fold_kind kind = 0; qp->folds && kind <= last; kind++)
		if (qp->folds[kind].count)
			emit_fold(host, qp, kind);
}

void qp_emit(struct traced_host *host, struct traced_qp *qp, struct event *event, int64_t uptime)
{
	/* Flushes wait: those of the two queues can lie either side of other events. */
	emit_folds(host, qp, FOLD_RNRS);
	qp->failed |= event->level >= LEVEL_ERROR;
	host_emit(host, event, uptime);
}

void qp_fold(struct traced_host *host, struct traced_qp *qp, enum fold_kind kind,
	     const struct fold *more)
{
	qp->folds = qp->folds ?: xcalloc(FOLD_KINDS, sizeof(*qp->folds));

	struct fold *fold = &qp->folds[kind];

	if (!fold->count)
		*fold = (struct fold){ .first = more->first, .via = more->via };
	if (!fold->sends)
		fold->opcode = more->opcode;
	fold->count += more->count;
	fold->sends += more->sends;
	fold->last = more->last;
	if (!qp->folding)
		vec_append(&host->folding_qps, qp_hold(qp));
	qp->folding = true;
}

void qp_emit_folds(struct traced_host *host, struct traced_qp *qp)
{
	emit_folds(host, qp, FOLD_FLUSHES);
}

void qps_emit_folds(struct traced_host *host, int64_t now)
{
	size_t kept = 0;

	vec_for_each(slot, &host->folding_qps) {
		struct traced_qp *qp = *slot;

		qp->folding = false;
		for (enum fold_kind kind = 0; kind < FOLD_KINDS; kind++) {
			const struct fold *fold = &qp->folds[kind];

			if (fold->count && (now - fold->last >= FOLD_QUIET ||
					    fold->last - fold->first >= FOLD_LONGEST))
				emit_fold(host, qp, kind);
			qp->folding |= fold->count > 0;
		}
		if (qp->folding)
			host->folding_qps.at[kept++] = qp;
		else
			qp_release(qp);
	}
	host->folding_qps.len = kept;
}

void qps_emit_folds_of(struct traced_host *host, const struct traced_process *process)
{
	vec_for_each(qp, &host->folding_qps)
		if ((*qp)->owner.process == process)
			qp_emit_folds(host, *qp);
}

void qp_linger(struct traced_host *host, struct traced_qp *qp)
{
	if (host->lingering.len < MAX_LINGERING)
		vec_push(&host->lingering);

	struct traced_qp **place = &host->lingering.at[host->ended_qps++ % MAX_LINGERING],
			 *old = *place;

	*place = qp_hold(qp);
	if (old && qp_index_remove(&host->qps, key_of(old->device, old->qpn, old->port), old))
		old->references--;
	qp_release(old);
}

static bool release_if_old(struct traced_qp *qp, int64_t now)
{
	/* Unannounced ones were only mentioned, so no end will ever be reported for them. */
	bool is_old = qp->destroyed ? now - qp->destroyed > LINGER :
				      !qp->announced && qp->device->removed;

	if (is_old)
		qp_release(qp);
	return is_old;
}

void qps_forget_old(struct traced_host *host, int64_t now)
{
	qp_index_sweep(&host->qps, release_if_old, now);
}

static bool release_any(struct traced_qp *qp, int64_t now)
{
	(void)now;
	qp_release(qp);
	return true;
}

void qps_free(struct traced_host *host)
{
	vec_for_each(qp, &host->folding_qps)
		qp_release(*qp);
	vec_free(&host->folding_qps);
	vec_for_each(qp, &host->newly_connected)
		qp_release(*qp);
	vec_free(&host->newly_connected);
	vec_for_each(qp, &host->lingering)
		qp_release(*qp);
	vec_free(&host->lingering);
	qp_index_sweep(&host->qps, release_any, 0);
}
