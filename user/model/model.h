/*
 * What exists now, folded from events: hosts, their adapters, processes and QPs, and which QPs are
 * each other's peers. Its size follows what is alive or held, not the number of events.
 */
#pragma once

#include "model/host.h"
#include "model/qp.h"

/* Whom an event concerns. Only the host is never NULL. */
struct subject {
	struct host *host;
	struct adapter *adapter;
	struct process *process;
	struct qp *qp;
};

struct model {
	VEC(struct host *) hosts; /* with those that turned out to be another: see ->same_as */
	struct table qps;	  /* of struct qp, in order of appearance */
	struct table listeners;	  /* of struct saved_event *, each a cm.listen */
	struct table pauses;	  /* of struct pause */
	uint64_t events;	  /* how many it has taken */

	bool is_one_host; /* whatever the events call it */
	/* So many ended QPs are remembered, for late events and for peers whose clock is off. */
	size_t ended_qps_kept;
	/* Called before an ended QP is forgotten. It may keep the QP with qp_ref(). */
	void (*on_forget)(void *context, struct qp *qp);
	void *context;
	/* Likewise, before a QP that nothing holds is freed. It must not call qp_unref(). */
	void (*on_free)(void *context, struct qp *qp);
	void *free_context;

	/* Private to this folder. */
	struct table texts, host_by_name, host_by_input, adapter_by_name, addresses;
	struct table qp_by_number, connections, clock_links;
	TAILQ_HEAD(, qp) ended;
	size_t ended_count;
	int64_t next_pause_sweep;
	bool has_merges;
	const char *recent_texts[256];
	struct host **recent_hosts[1024]; /* entries of ->host_by_input, by the name's address */
	struct prefetch {
		uint64_t hash, size;
	} prefetches[4];
	uint64_t prefetch_count;
	struct cm_request {
		const struct host *host;
		int64_t cm_id;
		struct moment_range heard;
	} cm_requests[251]; /* the latest; the clocks need only some */
};

/* What tells which QP an event will need, and how much of it. */
struct coming_event {
	const char *host;
	int64_t qp_id;
	bool is_retry;
};

/* For one host's live events, and for files. */
#define ENDED_QPS_LIVE 256
#define ENDED_QPS_IN_FILES 4096

void model_init(struct model *model, size_t ended_qps_kept);
/* Events come in order of clock and time. The result is valid until the next call, unless held. */
struct subject model_take(struct model *model, const struct event *event);
/* Tells it of an event that is soon to come. A cluster's QPs do not fit in the processor's cache.
 */
void model_prefetch_qp(struct model *model, const struct coming_event *event);
/* Whom an event concerns that the model has taken before. Its QP may have been forgotten. */
struct subject model_find(struct model *model, const struct event *event);
/* Only its QP, which is quicker. */
struct qp *model_find_qp(struct model *model, const struct event *event);
/* Merges the hosts that several names stand for, and works out the clocks. Call before asking. */
void model_settle(struct model *model);
/* To take the same events again: keeps only the hosts, their adapters and their clocks. */
void model_restart(struct model *model);
void model_free(struct model *model);

/* Equal texts give one pointer, valid until model_free(). NULL gives NULL. */
const char *model_intern(struct model *model, const char *text);
