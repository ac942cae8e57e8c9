/* What a command asks of the store. */
#pragma once

#include <stdint.h>

#include "util/table.h"

enum fetch_scope {
	/* All of the hosts that the filter concerns, and of those that their trouble points to. */
	FETCH_HOSTS,
	FETCH_DIAGNOSIS, /* the same, less the traffic that no incident can depend on */
	FETCH_MATCHES,	 /* only the events that the filter matches */
	/* Every host's cards, ports and last heartbeat, and all of the hosts that have trouble. */
	FETCH_FLEET,
	FETCH_NEWS, /* all of the hosts that have trouble now, from where they were last read */
};

/* What FETCH_NEWS remembers of a host from one fetch to the next. Times are `ts`. */
struct followed_host {
	int64_t read_until;		     /* set by the caller; 0 if it has read nothing */
	int64_t watched_until, uneven_until; /* for trouble; for a straggler */
};

struct followed {
	struct table hosts; /* of struct followed_host, by name */
	int64_t next_pace_look;
};

struct fetch_request {
	enum fetch_scope scope;
	struct followed *followed; /* for FETCH_NEWS */
};
