#include "fleet/plan.h"

#include <inttypes.h>
#include <sys/param.h>

#include "fleet/planner.h"
#include "incident/symptom.h"
#include "util/diag.h"

#define MOST_ROWS 50000000
/* Up to here it takes less time to fetch it than to choose from it. */
#define MOST_UNCHOSEN_TRAFFIC 50000
/* Jobs that raise no error are examined for this long, back from the end, or once in so long. */
#define PACE_SPAN (600 * SEC)
#define PACE_LOOK_INTERVAL (30 * SEC)
/* `fleet` should answer in seconds. */
#define MOST_FLEET_DETAILS 2000000

static int choose_traffic(struct planner *planner)
{
	struct table *hosts = &planner->plan->hosts, uneven = {};
	int64_t traffic = 0;

	table_for_each(struct host_plan, host, hosts)
		traffic += host->detail == WHOLE_HOST ? host->traffic_rows : 0;
	if (traffic <= MOST_UNCHOSEN_TRAFFIC)
		return 0;

	int error = find_uneven(planner, planner->plan->details_from, hosts, &uneven);

	table_for_each(struct host_plan, host, hosts) {
		if (host->detail != WHOLE_HOST)
			continue;
		if (table_find(&uneven, table_key(host), strlen(table_key(host)))) {
			host->detail = RANKS_TRAFFIC;
		} else {
			host->detail = TRAFFIC_TIMES;
			/* A host reports on about 16 ports and ranks at one time. */
			host->rows -= host->traffic_rows - host->traffic_rows / 16;
		}
	}
	table_clear(&uneven);
	return error;
}

static int64_t count_rows(const struct table *hosts)
{
	int64_t rows = 0;

	table_for_each(struct host_plan, host, hosts)
		rows += host->rows;
	return rows;
}

static void give_details(struct fetch_plan *plan, const struct table *hosts)
{
	table_for_each(struct host_plan, host, hosts) {
		struct host_plan *planned =
			table_insert(&plan->hosts, table_key(host), strlen(table_key(host)),
				     sizeof(*host), NULL);

		*planned = *host;
		planned->detail = WHOLE_HOST;
	}
}

static int plan_hosts(struct planner *planner)
{
	struct fetch_plan *plan = planner->plan;
	int error = find_matching(planner, planner->filter);

	if (!error && planner->filter && table_size(&plan->hosts))
		error = find_involved(planner, plan->from, &plan->hosts);
	table_for_each(struct host_plan, host, &plan->hosts)
		host->detail = WHOLE_HOST;
	return error ?: find_starts(planner, &plan->hosts, plan->from, true);
}

/* The longest of these spans, back from the end, that is not too much. The last is all. */
static int choose_details(struct planner *planner)
{
	static const int64_t spans[] = { PACE_SPAN, 3600 * SEC, DAY, 7 * DAY, 2 * TIME_LIMIT };
	struct fetch_plan *plan = planner->plan;
	int64_t end = MIN(plan->until, clock_now(CLOCK_REALTIME)), from = end;
	struct table chosen = {}, uneven = {};
	int error = find_uneven(planner, MAX(end - PACE_SPAN, plan->from), NULL, &uneven);

	for (size_t i = 0; !error && i < ARRAY_SIZE(spans) && (!i || from > plan->from); i++) {
		struct table hosts = {};

		from = MAX(end - spans[i], plan->from);
		error = find_troubled(planner, from, &hosts);
		if (!error && table_size(&hosts))
			error = find_involved(planner, from, &hosts);
		table_for_each(struct host_plan, host, &uneven)
			if (!planner->filter ||
			    table_find(&plan->hosts, table_key(host), strlen(table_key(host))))
				table_insert(&hosts, table_key(host), strlen(table_key(host)),
					     sizeof(*host), NULL);
		error = error ?: find_starts(planner, &hosts, from, true);
		if (i && count_rows(&hosts) > MOST_FLEET_DETAILS) {
			table_clear(&hosts);
			break;
		}
		table_clear(&chosen);
		chosen = hosts;
		plan->details_from = from;
	}
	give_details(plan, &chosen);
	table_clear(&chosen);
	table_clear(&uneven);
	return error;
}

static int plan_fleet(struct planner *planner)
{
	struct fetch_plan *plan = planner->plan;
	int error = planner->filter ? find_matching(planner, true) : find_all(planner);

	error = error ?: find_starts(planner, &plan->hosts, plan->from, false);
	error = error ?: choose_details(planner);
	return error ?: find_last_heartbeats(planner);
}

static struct followed_host *followed_as(struct table *followed, const struct host_plan *host)
{
	return table_insert(followed, table_key(host), strlen(table_key(host)),
			    sizeof(struct followed_host), NULL);
}

/* A straggler on another host raises no error and no stall. */
static int follow_uneven(struct planner *planner, struct followed *followed, int64_t now)
{
	struct table found = {};

	if (now < followed->next_pace_look)
		return 0;

	int error = find_uneven(planner, now - 3 * PACE_LOOK_INTERVAL, NULL, &found);

	table_for_each(struct host_plan, host, &found)
		followed_as(&followed->hosts, host)->uneven_until = now + QUIET;
	followed->next_pace_look = error ? 0 : now + PACE_LOOK_INTERVAL;
	table_clear(&found);
	return error;
}

static int plan_news(struct planner *planner, struct followed *all)
{
	struct table *followed = &all->hosts;
	struct fetch_plan *plan = planner->plan;
	int64_t now = clock_now(CLOCK_REALTIME);
	struct table found = {}, unread = {};
	bool has_new_host = false;
	int error = follow_uneven(planner, all, now) ?: find_troubled(planner, plan->from, &found);

	/* To look for the others costs the server far more, so it is done about once a minute. */
	table_for_each(struct host_plan, host, &found)
		has_new_host |= followed_as(followed, host)->watched_until < now + QUIET - 60 * SEC;
	if (!error && has_new_host)
		error = find_involved(planner, plan->from, &found);
	table_for_each(struct host_plan, host, &found)
		if (!error && has_new_host)
			followed_as(followed, host)->watched_until = now + QUIET;
	table_for_each(struct followed_host, known, followed) {
		const char *name = table_key(known);
		struct starting_point point = { known->read_until, -1 };

		if (MAX(known->watched_until, known->uneven_until) < now)
			continue;
		*(struct host_plan *)table_insert(known->read_until ? &plan->hosts : &unread, name,
						  strlen(name), sizeof(struct host_plan), NULL) =
			(struct host_plan){ HOST_CONTINUED, point, point };
	}
	error = error ?: find_starts(planner, &unread, plan->from, true);
	give_details(plan, &unread);
	table_clear(&found);
	table_clear(&unread);
	return error;
}

/* A bound that counts from the inputs' start is left to the reader. */
static int64_t bound_of(const struct time_bound *bound, int64_t margin, int64_t if_none)
{
	return bound->set && bound->field == F_TS ? MIN(MAX(bound->value + margin, 0), TIME_LIMIT) :
						    if_none;
}

int fetch_plan_make(struct fetch_plan *plan, const struct clickhouse *store,
		    const struct fetch_request *request, const struct selection *wanted)
{
	struct planner planner = { plan, store, wanted->filter, request->scope };
	/* What comes just outside of the window tells what was cut off. */
	int64_t margin = request->scope == FETCH_MATCHES ? 0 : CASCADE;

	*plan = (struct fetch_plan){ bound_of(&wanted->since, -margin, 0),
				     bound_of(&wanted->until, margin, TIME_LIMIT) };
	plan->details_from = plan->from;

	int error = request->scope == FETCH_MATCHES ? find_matching(&planner, false) :
		    request->scope == FETCH_FLEET   ? plan_fleet(&planner) :
		    request->scope == FETCH_NEWS    ? plan_news(&planner, request->followed) :
						      plan_hosts(&planner);

	if (!error && request->scope != FETCH_HOSTS)
		error = choose_traffic(&planner);
	buffer_free(&planner.sql);
	if (!error && count_rows(&plan->hosts) > MOST_ROWS)
		return diag_error(
			"%s: that is %" PRId64
			" events, and at most %d are fetched: narrow it with --since or -f",
			store->url.name, count_rows(&plan->hosts), MOST_ROWS);
	return error;
}
