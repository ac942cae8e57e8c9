/* Which hosts' events a command needs of the store, and from when on. */
#pragma once

#include "event/selection.h"
#include "fleet/request.h"
#include "fleet/row.h"

enum host_detail {
	CARDS_ONLY,	/* only CATEGORY_HOST */
	WHOLE_HOST,	/* with the QPs that were alive when the details begin */
	RANKS_TRAFFIC,	/* the same, but of its ports' traffic only the times */
	TRAFFIC_TIMES,	/* the same, but of all its traffic only the times */
	HOST_CONTINUED, /* with all that has become of the QPs that the caller knows */
	HOST_DETAILS
};

/* A trace's start or a checkpoint, from which a host's state can be rebuilt. */
struct starting_point {
	int64_t since;	  /* 0 if there is none early enough */
	int64_t restated; /* the time of the one checkpoint that is wanted */
};

struct host_plan {
	enum host_detail detail;
	struct starting_point cards, qps;
	int64_t rows;	      /* about how many are to be fetched */
	int64_t traffic_rows; /* that the window has */
	int64_t last_heartbeat;
};

/* Times are `ts`. */
struct fetch_plan {
	int64_t from, until;
	int64_t details_from; /* later than ->from if all of them would be too many */
	struct table hosts;   /* of struct host_plan, by name */
};

/* It prints why it fails. Clear ->hosts either way. */
int fetch_plan_make(struct fetch_plan *plan, const struct clickhouse *store,
		    const struct fetch_request *request, const struct selection *wanted);

/* The rows from @from to @until, in terms that spare the server the other days. */
void sql_add_window(struct buffer *sql, int64_t from, int64_t until);
