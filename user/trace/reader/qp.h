/* The QPs of this host, as far as they are known. */
#pragma once

#include "event/verbs_codes.h"
#include "event/address.h"
#include "trace/reader/host.h"

enum fold_kind {
	FOLD_RETRANSMITS,
	FOLD_RNRS,
	FOLD_FLUSHES,
	FOLD_KINDS
};

/* Repeats that are counted and emitted as one event. */
struct fold {
	int64_t count, first, last;
	const char *via;
	int64_t sends; /* how many of the flushes were of the send queue, where that is known */
	const char *opcode; /* of the first of those */
};

struct traced_qp {
	unsigned int references;
	bool stopping, failed, folding;
	struct device *device;
	uint64_t id;
	uint32_t qpn, port, peer_qpn, peer_lid;
	uint32_t send_cq, recv_cq; /* the number plus one, or 0 */
	struct owner owner;
	const char *type, *api;
	const char *via; /* how its changes are seen, unless by the usual probes */
	char local[ADDRESS_TEXT_SIZE], peer[ADDRESS_TEXT_SIZE];
	enum qp_state state;
	struct connection *connection; /* cleared when that is forgotten */
	struct traced_qp *predecessor; /* of the same number, until this one is first used */
	/* Uptimes, or 0. It is announced by qp.create or qp.existing. */
	int64_t announced, connected, seen_working, destroyed;
	struct qp_watch *watch; /* while its progress is watched */
	/* Few QPs need these, and a host can have 100,000. */
	struct qp_attributes *found; /* by a query, until it is announced */
	struct fold *folds;	     /* one of each kind, from its first repeat on */
};

/* The latest QP of that number, even a destroyed one, or NULL. */
struct traced_qp *qp_find(const struct traced_host *host, const struct device *device, uint32_t qpn,
			  uint32_t port);
/* The same, but adds one of which nothing else is known. */
struct traced_qp *qp_get(struct traced_host *host, struct device *device, uint32_t qpn,
			 uint32_t port);
/* Puts a new QP in the place of any other of that number. */
struct traced_qp *qp_add(struct traced_host *host, struct device *device, uint32_t qpn,
			 uint32_t port);
struct traced_qp *qp_hold(struct traced_qp *qp);
void qp_release(struct traced_qp *qp);
/* Keeps a destroyed QP known for a while, perhaps at the cost of the one that ended longest ago. */
void qp_linger(struct traced_host *host, struct traced_qp *qp);

void qp_set_owner(struct traced_host *host, struct traced_qp *qp, const struct owner_ref *owner);
/* Starts an event with the QP's identity. */
void qp_event_init(struct event *event, const struct traced_qp *qp, enum kind kind,
		   enum level level);
/* Emits the event, after the repeats that led up to it. */
void qp_emit(struct traced_host *host, struct traced_qp *qp, struct event *event, int64_t uptime);

void qp_fold(struct traced_host *host, struct traced_qp *qp, enum fold_kind kind,
	     const struct fold *more);
void qp_emit_folds(struct traced_host *host, struct traced_qp *qp);
/* Those that have gone quiet or run for long by @now. */
void qps_emit_folds(struct traced_host *host, int64_t now);
void qps_emit_folds_of(struct traced_host *host, const struct traced_process *process);

/* qp_life.c. A record's QP; one that is new to us is announced as existing. */
struct traced_qp *qp_of_record(struct traced_host *host, const struct record *head,
			       const struct qp_ref *ref);
void qp_announce(struct traced_host *host, struct traced_qp *qp, enum kind kind, const char *via,
		 int64_t uptime);
void qp_modified(struct traced_host *host, struct traced_qp *qp, const struct qp_attributes *set,
		 int64_t uptime);
/* What a query found. A QP that is new to us keeps that for qp_announce_found(). */
void qp_queried(struct traced_host *host, struct traced_qp *qp, const struct qp_attributes *found,
		int64_t uptime);
void qp_announce_found(struct traced_host *host, struct traced_qp *qp, const char *via,
		       int64_t uptime);
void qp_destroyed(struct traced_host *host, struct traced_qp *qp, int64_t uptime);
/* Ends the QPs of processes that are long gone, if their records can have been lost. */
void qps_end_orphans(struct traced_host *host, int64_t now);

/* qp_trouble.c. The QP went to ERR by itself, at @uptime or, if @since is not 0, after then. */
void qp_broke(struct traced_host *host, struct traced_qp *qp, const char *via, int64_t since,
	      int64_t uptime);
/* @event is an async event of @qp, begun with qp_event_init(). */
void qp_emit_async(struct traced_host *host, struct traced_qp *qp, struct event *event,
		   int64_t uptime);

/* mlx5_devx.c. Netlink has named the owner of a QP whose query was seen. */
void qp_listed(struct traced_host *host, struct traced_qp *qp, const struct owner_ref *owner,
	       int64_t uptime);

/* mlx5_ring.c. Reports the error that an older ring holds for a QP just found in ERR. */
void qp_claim_old_error(struct traced_host *host, struct traced_qp *qp, int64_t uptime);
