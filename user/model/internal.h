/* What the files of the model call of each other. */
#pragma once

#include "model/model.h"

/* host.c */
struct host *host_find(struct model *model, const struct event *event);
/* The host that a name at this address last stood for. It may be wrong, or NULL. */
struct host *host_guess(struct model *model, const char *name);
void host_take_facts(struct model *model, const struct subject *subject, const struct event *event);
void hosts_merge_by_name(struct model *model);
void hosts_free(struct model *model);

/* adapter.c */
struct adapter *adapter_take(struct model *model, struct host *host, const struct event *event);
struct adapter *adapter_find(struct model *model, struct host *host, const struct event *event);
void adapters_move(struct model *model, struct host *from, struct host *to);
void addresses_take(struct model *model, struct host *host, struct adapter *adapter,
		    const struct event *event);

/* process.c */
struct process *process_take(struct model *model, struct host *host, const struct event *event);

/* qp_key.c. A trace gives each QP an id. A log has only its number, unique on one adapter. */
struct qp_key {
	const void *within;
	int64_t number, clock;
};

struct qp_key qp_key_of(struct model *model, const struct host *host, const struct adapter *adapter,
			const struct event *event);

/* qp.c */
struct qp *qp_take(struct model *model, struct host *host, const struct event *event);
void qp_move(struct qp *qp, struct host *host, struct adapter *adapter);
void model_free_qps(struct model *model);

/* qp_fields.c */
void qp_take_fields(struct model *model, struct qp *qp, const struct event *event);
void qp_set_text(struct model *model, struct qp *qp, enum field field, const char *text);
void qp_void_path(struct qp *qp);

/* pause.c */
void pauses_take(struct model *model, const struct subject *subject, const struct event *event);
void pauses_sweep(struct model *model, const struct event *event);
/* Those of @host, or with NULL, all. */
void pauses_free(struct model *model, const struct host *host);

/* peer.c */
#define CONNECTION_NEIGHBOURS 16

struct connection {
	TAILQ_HEAD(connection_qps, qp)
	qps; /* both ends, and any others that have used the same numbers */
	size_t size;
};

void connection_join(struct model *model, struct qp *qp);
void connection_leave(struct model *model, struct qp *qp);
/* Whether a QP that is alive or held may have @qp for its peer. */
bool connection_needs(const struct qp *qp);
/* The one QP that can be its peer, whatever the clocks say, or NULL. */
struct qp *connection_only_peer(const struct qp *qp);

/* clock_offset.c */
void clocks_measure(struct model *model, struct qp *qp);
void clocks_settle(struct model *model);
