/* Symptoms grouped into incidents, each with its first cause. view/diagnosis/ puts them in words.
 */
#pragma once

#include "incident/holdup.h"
#include "model/coverage.h"

/* Of events, in a report that is not asked for all. */
#define LONGEST_LIST 200

enum outcome {
	OUTCOME_UNKNOWN,
	OUTCOME_ONGOING,
	OUTCOME_RECOVERED,
	OUTCOME_DEGRADED, /* the driver recovered, and the port has not come back */
	OUTCOME_FAILED,
};

enum confidence {
	POSSIBLE,
	LIKELY,
	CERTAIN,
};

extern const char *const outcome_names[], *const confidence_names[];

/* What could change the answer, and so makes it only possible. */
enum doubt {
	DOUBT_EARLIER_UNREAD_ERROR = 1 << 0,
	DOUBT_GUESSED_HOST = 1 << 1,
	DOUBT_NO_CLOCK = 1 << 2,
	DOUBT_PROGRESS_UNSEEN = 1 << 3, /* some of the retries may have got through */
};

/* What a refused call's errno points to. */
enum refusal {
	REFUSED_OTHERWISE,
	REFUSED_BY_DEAD_ADAPTER,
	REFUSED_FOR_PORT_DOWN,
	REFUSED_FOR_FULL_QUEUE, /* the firmware's queue of commands */
};

struct victim {
	const struct qp *qp;
	bool failed; /* else it was open on the card or port, and showed no error of its own */
};

/* Where the fault lies, as far as that is known. Any member may be NULL. */
struct culprit {
	const struct host *host;
	const struct adapter *adapter;
	const struct saved_event *owner; /* any event that has the process's fields */
};

/* What has been seen of a card's or port's return. Times are TIME_LIMIT until it has. */
struct recovery {
	int64_t driver_back, port_back, heartbeat_back;
	VEC(const struct adapter *) functions; /* of the card, that the driver says are back */
	int64_t restarted,
		relapsed; /* the driver's latest start, and a hang found after it; or 0 */
	bool was_reset, went_beyond_hang;
	symptom_list first_misses; /* of the heartbeat, for each function and log */
};

struct incident {
	const struct model *model;
	const struct symptom *first; /* the cause's own event */
	symptom_list members;	     /* in order of time, with that one among them */
	struct recovery recovery;
	bool is_dismissed;

	/* The rest is filled in once the grouping is done. */
	uint64_t id;
	enum cause cause;
	enum level level;
	enum confidence confidence;
	unsigned int doubts;
	int64_t start, end;
	const struct host *host;       /* the first cause's */
	const struct adapter *adapter; /* likewise; may be NULL */
	struct culprit culprit;
	enum outcome outcome;
	enum action action;
	const struct port_now *now; /* its port today, if this machine was asked */

	struct saved_event *facts;
	symptom_list evidence, before, consequences;
	symptom_list elsewhere; /* its cause on each other card, and on each other host */
	VEC(struct victim) affected;
	episodes congestion; /* of its adapter, before it or during it */
	bool is_undated;     /* known only from a total since boot */
	enum refusal refusal;
	bool exceeds_memlock, lost_interrupt;
	bool was_congested; /* harmfully, and while the retries ran */

	const struct symptom
		*suspect; /* a failure towards the peer that most hosts failed towards */
	size_t accusers; /* of that peer; without one, the hosts that failed towards many at once */
	size_t peers_failed_towards; /* by one host, if many */
};

/* Symptoms of one sort that are part of no incident. */
struct note {
	struct symptom example; /* the first */
	int64_t count;
};

struct diagnosis {
	const struct model *model;
	const struct coverage *coverage;
	VEC(struct incident *) incidents; /* earliest first */
	const struct incident *gravest;	  /* NULL if there are none */
	enum action action; /* of the gravest incident that is not over, else of the gravest */
	size_t filtered_out;

	VEC(struct note) notes;
	VEC(const struct holdup *) undecided_holdups; /* long waits that are no incident so far */
	symptom_list unknown_lines;
	VEC(const struct saved_event *) gaps; /* the first few `trace.gap` that differ */
	int64_t lost_events;
	bool has_uncounted_loss; /* before the store, or before an export */
	size_t events_in_window, errors_just_before_window;

	symptoms symptoms;
	VEC(struct incident *) others; /* dismissed, or left out by the filter */
};

/* Its times on the corrected clock: @field is F_TS, F_T or F_UPTIME. False if it has none. */
bool incident_times(const struct incident *incident, enum field field, int64_t *start,
		    int64_t *end);
/* Sets its `incident_id`, `cause`, `confidence`, `outcome` and `action`. */
void incident_set_fields(struct event *event, const struct incident *incident);
/* Where the first cause lies. Each gives NULL if no input says. */
const struct adapter *incident_adapter(const struct incident *incident);
const char *incident_host_name(const struct incident *incident);

static inline bool incident_lost_qps(const struct incident *incident)
{
	return incident->affected.len && incident->affected.at->failed;
}
