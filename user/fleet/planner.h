/* The queries by which a plan finds its hosts. Each prints why it fails. */
#pragma once

#include "fleet/plan.h"

struct planner {
	struct fetch_plan *plan;
	const struct clickhouse *store;
	const struct filter *filter;
	enum fetch_scope scope;
	struct buffer sql;
	struct table *found; /* of struct host_plan: where a query's hosts go */
};

/* These two add to the plan's hosts. The second takes also those that fell silent before it. */
int find_matching(struct planner *planner, bool also_by_older_qps);
int find_all(struct planner *planner);
int find_troubled(struct planner *planner, int64_t from, struct table *found);
/* The culprit may have seen no error itself. It is a troubled QP's peer, or shares its job. */
int find_involved(struct planner *planner, int64_t from, struct table *found);
/* The hosts of the jobs that may have a straggler. @among may be NULL. */
int find_uneven(struct planner *planner, int64_t from, const struct table *among,
		struct table *found);
/* Counts the hosts' rows from @from on, and finds where the state at that time begins. */
int find_starts(struct planner *planner, struct table *hosts, int64_t from, bool counts_all);
int find_last_heartbeats(struct planner *planner);
