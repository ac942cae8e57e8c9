/* Which QP an event names. */
#include <sys/param.h>

#include "model/internal.h"

#define HASH_FACTOR 0x9e3779b97f4a7c15

static bool numbers_differ(const struct qp *qp, const struct event *event, enum field field)
{
	return event_has(event, field) && qp_number(qp, field) != UNSET &&
	       qp_number(qp, field) != event->values[field].number;
}

static bool texts_differ(const struct qp *qp, const struct event *event, enum field field)
{
	const char *ours = qp_text(qp, field), *theirs = event_text(event, field);

	return ours && theirs && strcmp(ours, theirs) != 0;
}

/* Not a kernel log's, which is of whichever task was running. */
static int64_t pid_of_program(const struct event *event)
{
	bool is_kernels = event_has(event, F_UPTIME) || event_has(event, F_PCI);

	return is_kernels ? UNSET : event_number(event, F_PID, UNSET);
}

/*
 * Logs often leave out the adapter or the host, and numbers are used again. A line with another
 * process or peer is therefore of another QP, whose key includes those.
 */
static struct qp_key key_in_log(struct model *model, struct qp_key key, const struct event *event)
{
	const struct qp *first = table_find(&model->qps, &key, sizeof(key));
	int64_t pid = pid_of_program(event);
	const char *peer = event_text(event, F_PEER) ?: event_text(event, F_PEER_OOB);
	uint64_t hash = (uintptr_t)model_intern(model, peer);

	if (!first ||
	    !((pid != UNSET && qp_pid(first) > 0 && pid != qp_pid(first)) ||
	      texts_differ(first, event, F_PEER) || texts_differ(first, event, F_PEER_OOB) ||
	      numbers_differ(first, event, F_PEER_LID) || numbers_differ(first, event, F_PEER_QPN)))
		return key;
	hash = hash * HASH_FACTOR + pid;
	hash = hash * HASH_FACTOR + event_number(event, F_PEER_LID, UNSET);
	hash = hash * HASH_FACTOR + event_number(event, F_PEER_QPN, UNSET);
	key.clock |= (hash * HASH_FACTOR >> 34 | 1) << 32;
	return key;
}

struct qp_key qp_key_of(struct model *model, const struct host *host, const struct adapter *adapter,
			const struct event *event)
{
	int64_t qpn = event_number(event, F_QPN, 0);

	if (event_has(event, F_QP_ID))
		return (struct qp_key){ host, event->values[F_QP_ID].number, UNSET };
	/* Each port has its own QP 0 and QP 1. */
	if (qpn <= 1)
		qpn = (uint64_t)event_number(event, F_PORT, 0) << 32 | qpn;
	return key_in_log(
		model, (struct qp_key){ adapter ? (const void *)adapter : host, qpn, event->clock },
		event);
}

struct qp *model_find_qp(struct model *model, const struct event *event)
{
	if (!event_names_qp(event))
		return NULL;

	struct host *host = host_find(model, event);
	struct adapter *adapter =
		event_has(event, F_QP_ID) ? NULL : adapter_find(model, host, event);
	struct qp_key key = qp_key_of(model, host, adapter, event);

	return table_find(&model->qps, &key, sizeof(key));
}

void model_prefetch_qp(struct model *model, const struct coming_event *event)
{
	struct prefetch *oldest =
		&model->prefetches[model->prefetch_count++ % ARRAY_SIZE(model->prefetches)];
	const char *qp = table_prefetch_value(&model->qps, oldest->hash);
	struct qp_key key = { host_guess(model, event->host), event->qp_id, UNSET };

	for (size_t at = 0; qp && at < oldest->size + CACHE_LINE; at += CACHE_LINE)
		__builtin_prefetch(qp + MIN(at, oldest->size - 1));
	oldest->hash = table_prefetch_slot(&model->qps, &key, sizeof(key));
	oldest->size = event->is_retry ? offsetof(struct qp, values) : sizeof(struct qp);
}
