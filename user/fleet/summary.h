/* Many hosts at a glance: a diagnosis's incidents in groups, and the agents that went silent. */
#pragma once

#include "incident/engine.h"

/* An agent writes a heartbeat each minute, and ships it within two. */
#define SILENT_AFTER (300 * SEC)

enum grouping {
	BY_CAUSE,
	BY_HOST,     /* where the fault lies, if that is known */
	BY_PORT,     /* faults of links and cables */
	BY_FIRMWARE, /* faults of cards */
	BY_JOB,	     /* that was hit, or is at fault */
	GROUPINGS
};

struct incident_group {
	const char *name;
	const char *device; /* for BY_PORT */
	size_t incidents;
	cause_set causes;
	struct table hosts; /* a set of names, by incident_place() */
	const struct incident *first, *latest;
	size_t adapters; /* for a summary's BY_FIRMWARE: how many run it now */
};

typedef VEC(struct incident_group) incident_groups;

/* The largest first. Release them with incident_groups_free(). */
incident_groups group_incidents(const struct diagnosis *diagnosis, enum grouping grouping);
void incident_groups_free(incident_groups *groups);
/* How many hosts have an incident, or a QP that one hit. */
size_t count_hosts_hit(const struct diagnosis *diagnosis);
/* The host at fault, or else that of the first cause. NULL if it has no name. */
const char *incident_place(const struct incident *incident);
/* The job at fault, or else one that was hit. It may be NULL. */
const char *incident_job(const struct incident *incident);

struct host_state {
	const char *name;
	int64_t last_heard; /* `ts` */
	bool has_agent, has_stopped, is_wanted;
};

/* A zeroed one has seen no host. */
struct host_states {
	struct table hosts; /* of struct host_state, by name */
	int64_t newest;
};

/* Only the hosts that have an event which @filter matches are reported. */
void host_states_take(struct host_states *states, const struct event *event,
		      const struct filter *filter);

struct open_fault {
	const struct incident *incident;
	/* The host's trace has begun anew since, and may have missed the repair. */
	bool is_unconfirmed;
};

struct fleet_summary {
	const struct diagnosis *diagnosis;
	int64_t now;
	size_t hosts, agents;
	VEC(struct open_fault) open; /* the latest first */
	size_t confirmed;	     /* of those */
	incident_groups groups[GROUPINGS];
	VEC(const struct host_state *) silent; /* with those that were stopped; the latest first */
};

/* Those that were over before @since. */
void drop_bygone_incidents(struct diagnosis *diagnosis, const struct time_bound *since,
			   int64_t now);
/* It points into the diagnosis and the hosts' states. */
void fleet_summarize(struct fleet_summary *summary, const struct diagnosis *diagnosis,
		     const struct host_states *states, int64_t now);
void fleet_summary_free(struct fleet_summary *summary);

static inline bool incident_holds_up_job(const struct incident *incident)
{
	return cause_in(incident->cause, ONLY(STALL) | ONLY(STRAGGLER));
}
