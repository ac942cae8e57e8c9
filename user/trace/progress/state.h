/* What the files of the watcher share. Times are uptimes. */
#pragma once

#include "trace/progress/mlx5_queues.h"
#include "trace/progress/threads.h"
#include "trace/progress/watcher.h"
#include "util/clock.h"

#define SAMPLE_INTERVAL SEC
/* Samples come a little early or late. */
#define STALL_AFTER (STALL_SECONDS * SEC - SAMPLE_INTERVAL / 4)
/* Of one owner, so many QPs at most are reported for each kind of stall, or timed. */
#define QPS_CHOSEN 8

/* Soft-RoCE gives only the packets, and mlx5 only the rest. */
struct work {
	int64_t sends, receives, packets;
};

/* A stall or an activity that has been reported, and will be again while it lasts. */
struct reported {
	int64_t since, due;
};

struct qp_watch {
	struct traced_qp *qp;
	struct owner_watch *owner;
	struct queue_sample sample;
	int64_t connected;	     /* the QP's, when it was first seen */
	int64_t first_seen, sampled; /* the latter is 0 if its queues have never been read */
	int64_t moved;		     /* when it was last seen to, or first seen */
	bool has_moved, has_acted;   /* ever; and its owner has, since the sample before */
	struct work latest;	     /* between the last two samples */

	/* What it has outstanding. These are forgotten when it posts. */
	int64_t inspected, asked, reply_taken;
	enum sends sends;
	int completed[2]; /* sends and receives */
	int awaited_receives;
	unsigned int unanswered_replies;
	uint32_t acknowledged_psn;

	struct cq_sample cqs[2]; /* of sends and of receives */
	int64_t unpolled_since;	 /* or 0 */
	bool has_unpolled_receive;

	enum stall stall;
	struct reported reported;
	bool is_timed;
	unsigned int timings, timings_in_flight;
};

typedef VEC(struct qp_watch *) watch_list;

/* A process or a kernel module, for as long as it has a connected QP. */
struct owner_watch {
	watch_list qps;
	const struct traced_process *process; /* NULL for a module */
	int64_t moved, told;		      /* the latter is when its traffic last was */
	int64_t counted;		      /* the last sample that is in @untold */
	bool is_polling, has_stalls;
	struct thread_history threads;
	enum proc_activity activity;
	struct reported reported;
	struct work latest, untold;
	unsigned int moments[PROC_ACTIVITIES]; /* since its traffic was last told */
};

struct port_watch {
	struct device *device;
	uint32_t port;
	int64_t read; /* 0 unless its packets are counted */
	int64_t last_packet, last_timeout, last_rnr;
	int64_t packets, bytes[DIRECTIONS], interval; /* still untold */
};

struct watcher {
	struct traced_host *host;
	struct probes *probes;
	qp_query_handler *query;
	struct table owners, ports, rings, unreadable_devices;
	struct buffer samples;
	struct queue_reader reader;
	int64_t sampled, interval, threads_due, traffic_told;
};

static inline bool is_rank(const struct owner_watch *owner)
{
	return owner->process && (owner->process->job.has_rank || *owner->process->job.job);
}

static inline bool is_readable(const struct watcher *watcher, const struct qp_watch *watch)
{
	return watch->sampled == watcher->sampled;
}

static inline bool wants_threads(const struct owner_watch *owner)
{
	return is_rank(owner) || (owner->process && owner->has_stalls);
}

static inline void note_movement(const struct watcher *watcher, struct qp_watch *watch)
{
	watch->moved = watcher->sampled;
	watch->has_moved = true;
}

/* watcher.c */
void update_watches(struct watcher *watcher);
void drop_ended_watches(struct watcher *watcher);
/* May be NULL. */
struct owner_watch *owner_of_pid(const struct watcher *watcher, uint32_t pid);
/* NULL if its counters have never been read. */
const struct port_watch *port_of(const struct watcher *watcher, const struct traced_qp *qp);
/* Orders @list: the QPs that moved last come first, but one for each peer before any second. */
void prefer_recent(watch_list *list);
void owner_event_init(struct event *event, const struct owner_watch *owner, enum kind kind,
		      enum level level);

/* sampling.c. Reads every QP and CQ, and notes what has moved. */
void sample_queues(struct watcher *watcher);
/* The sample of the QP's CQ of sends or of receives, on mlx5. May be NULL. */
const struct ring_sample *ring_of(const struct watcher *watcher, const struct qp_watch *watch,
				  bool of_receives);
void sample_threads(struct watcher *watcher, int64_t now);

/* outstanding.c. Finds out what the QPs that have stopped are waiting for. */
void inspect_stopped_qps(struct watcher *watcher);
void forget_outstanding(struct qp_watch *watch);
/* Whether its port has counted a time-out or an RNR NAK since it last moved. */
bool port_has_retried(const struct watcher *watcher, const struct qp_watch *watch);
/* Whether a QP that may be moving has sends in flight, as far as memory shows. */
enum sends sends_of(struct watcher *watcher, const struct qp_watch *watch);

/* stalls.c */
void report_stalls(struct watcher *watcher, struct owner_watch *owner);

/* traffic.c */
void time_sends(struct watcher *watcher, struct owner_watch *owner);
void report_owner(struct watcher *watcher, struct owner_watch *owner, int64_t now);
void report_traffic(struct watcher *watcher, int64_t now);
