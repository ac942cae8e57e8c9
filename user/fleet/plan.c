#include "fleet/plan.h"

#include <inttypes.h>
#include <sys/param.h>

#include "fleet/filter_sql.h"
#include "fleet/tables.h"
#include "incident/symptom.h"
#include "store/flight.h"
#include "util/diag.h"

/* An agent writes a checkpoint daily, so each live QP has a row at most this old. */
#define CHECKPOINT_AGE (FLIGHT_SEGMENT_AGE + 3600 * SEC)
/* A query may be 256 KiB long. */
#define HOSTS_IN_QUERY 500
#define MOST_ROWS 50000000
/* `fleet` should answer in seconds. */
#define MOST_FLEET_DETAILS 2000000

/* What a host's cards and ports report counts too, but not what its trace says of itself. */
#define IS_TROUBLE                                                           \
	"category IN ('host', 'trouble') AND restated = 0 AND event NOT IN " \
	"('host.facts', 'trace.start', 'trace.end', 'trace.gap', 'trace.lost')"

struct planner {
	struct fetch_plan *plan;
	const struct clickhouse *store;
	const struct filter *filter;
	bool picks_incidents;
	struct buffer sql;
	struct table *found; /* of struct host_plan: where a query's hosts go */
};

void sql_add_window(struct buffer *sql, int64_t from, int64_t until)
{
	from = MAX(from, 0);
	until = MAX(until, 0);
	buffer_printf(sql,
		      "day >= toDate(%" PRId64 ") AND day <= toDate(%" PRId64 ") AND ts >= %" PRId64
		      " AND ts <= %" PRId64,
		      (int64_t)(from / DAY), (int64_t)(until / DAY), from, until);
}

/* The rows are a host, and then as many numbers as @numbers has room for. NULL if cut short. */
static struct host_plan *take_host(struct table *hosts, struct row_reader *row, int64_t *numbers,
				   size_t count)
{
	struct span name = row_take_text(row);

	for (size_t i = 0; i < count; i++)
		numbers[i] = row_take_number(row, sizeof(*numbers));
	return row->is_cut_short ? NULL :
				   table_insert(hosts, name.at, name.end - name.at,
						sizeof(struct host_plan), NULL);
}

static int take_count(void *planner, struct row_reader *row)
{
	int64_t rows;
	struct host_plan *host = take_host(((struct planner *)planner)->found, row, &rows, 1);

	if (host)
		host->rows = rows;
	return 0;
}

static int run(struct planner *planner, row_taker *take, struct table *found)
{
	planner->found = found;

	int error = clickhouse_select(planner->store, buffer_text(&planner->sql), take, planner);

	planner->sql.len = 0;
	return error;
}

static void begin_hosts(struct planner *planner)
{
	buffer_add_text(&planner->sql, "SELECT host, count() FROM " EVENTS_TABLE " WHERE ");
}

static int end_hosts(struct planner *planner, struct table *found)
{
	buffer_add_text(&planner->sql, " GROUP BY host ORDER BY host");
	return run(planner, take_count, found);
}

static int find_matching(struct planner *planner, bool also_by_older_qps)
{
	const struct fetch_plan *plan = planner->plan;
	struct buffer *sql = &planner->sql;

	begin_hosts(planner);
	sql_add_window(sql, plan->from - (also_by_older_qps ? CHECKPOINT_AGE : 0), plan->until);
	buffer_printf(sql, " AND (ts >= %" PRId64 " OR category = 'routine') AND ", plan->from);
	sql_add_filter(sql, planner->filter, planner->picks_incidents);
	return end_hosts(planner, &planner->plan->hosts);
}

static void add_trouble(struct planner *planner, int64_t from)
{
	buffer_add_text(&planner->sql, IS_TROUBLE " AND ");
	sql_add_window(&planner->sql, from, planner->plan->until);
	buffer_add_text(&planner->sql, " AND ");
	sql_add_filter(&planner->sql, planner->filter, planner->picks_incidents);
}

static int find_troubled(struct planner *planner, int64_t from, struct table *found)
{
	begin_hosts(planner);
	add_trouble(planner, from);
	return end_hosts(planner, found);
}

/* The culprit may have seen no error itself. It is a troubled QP's peer, or shares its job. */
static int find_involved(struct planner *planner, int64_t from, struct table *found)
{
	static const char *const links[][3] = { { "job", "job", "''" },
						{ "local", "peer", "''" },
						{ "lid", "peer_lid", "0" } };
	struct buffer *sql = &planner->sql;

	begin_hosts(planner);
	sql_add_window(sql, from - CHECKPOINT_AGE, planner->plan->until);
	buffer_add_text(sql, " AND category = 'routine' AND (");
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		buffer_printf(sql,
			      "%s%s GLOBAL IN (SELECT DISTINCT %s FROM " EVENTS_TABLE
			      " WHERE %s != %s AND ",
			      i ? " OR " : "", links[i][0], links[i][1], links[i][1], links[i][2]);
		add_trouble(planner, from);
		buffer_add_char(sql, ')');
	}
	buffer_add_char(sql, ')');
	return end_hosts(planner, found);
}

static int take_start(void *context, struct row_reader *row)
{
	struct planner *planner = context;
	struct {
		int64_t rows, cards, qps, first;
	} found;
	struct host_plan *host = take_host(planner->found, row, &found.rows, 4);

	if (host) {
		host->rows = found.rows;
		host->cards = (struct starting_point){ found.cards, found.cards ?: found.first };
		host->qps = (struct starting_point){ found.qps, found.qps ?: found.first };
	}
	return 0;
}

/* Counts the hosts' rows from @from on, and finds where the state at that time begins. */
static int find_starts(struct planner *planner, struct table *hosts, int64_t from, bool counts_all)
{
	const struct fetch_plan *plan = planner->plan;
	struct buffer *sql = &planner->sql;
	int error = 0;

	for (const struct host_plan *host = table_first(hosts); host && !error;) {
		buffer_printf(sql,
			      "SELECT host, countIf(ts >= %1$" PRId64
			      "), maxIf(ts, %3$s AND ts <= %2$" PRId64
			      "), maxIf(ts, %3$s AND ts <= %1$" PRId64
			      "), minIf(ts, %3$s) FROM " EVENTS_TABLE " WHERE host IN (",
			      from, plan->from, "event = 'trace.start'");
		for (int i = 0; host && i < HOSTS_IN_QUERY; i++, host = table_next(host)) {
			buffer_add_text(sql, i ? ", " : "");
			sql_add_text(sql, table_key(host));
		}
		buffer_printf(sql, ") AND (category = 'host' AND ts <= %" PRId64 " OR ",
			      plan->until);
		if (counts_all)
			sql_add_window(sql, from, plan->until);
		buffer_printf(sql, "%s) GROUP BY host", counts_all ? "" : "0");
		error = run(planner, take_start, hosts);
	}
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

static int take_heartbeat(void *context, struct row_reader *row)
{
	struct table *hosts = ((struct planner *)context)->found;
	struct span name = row_take_text(row);
	int64_t ts = row_take_number(row, sizeof(ts));
	struct host_plan *host =
		row->is_cut_short ? NULL : table_find(hosts, name.at, name.end - name.at);

	if (host && ts <= TIME_LIMIT)
		host->last_heartbeat = ts;
	return 0;
}

/* The longest of these spans, back from the end, that is not too much. The last is all. */
static int choose_details(struct planner *planner)
{
	static const int64_t spans[] = { 600 * SEC, 3600 * SEC, DAY, 7 * DAY, 2 * TIME_LIMIT };
	struct fetch_plan *plan = planner->plan;
	int64_t end = MIN(plan->until, clock_now(CLOCK_REALTIME)), from = end;
	struct table chosen = {};
	int error = 0;

	for (size_t i = 0; !error && i < ARRAY_SIZE(spans) && (!i || from > plan->from); i++) {
		struct table hosts = {};

		from = MAX(end - spans[i], plan->from);
		error = find_troubled(planner, from, &hosts);
		if (!error && table_size(&hosts))
			error = find_involved(planner, from, &hosts) ?:
					find_starts(planner, &hosts, from, true);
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
	return error;
}

static int plan_fleet(struct planner *planner)
{
	struct fetch_plan *plan = planner->plan;
	struct buffer *sql = &planner->sql;
	int error;

	if (planner->filter) {
		error = find_matching(planner, true);
	} else {
		/* Also those that fell silent before the window. */
		begin_hosts(planner);
		buffer_printf(sql, "category IN ('host', 'trouble') AND ts <= %" PRId64,
			      plan->until);
		error = end_hosts(planner, &plan->hosts);
	}
	error = error							      ?:
			find_starts(planner, &plan->hosts, plan->from, false) ?:
			choose_details(planner);
	buffer_printf(sql,
		      "SELECT host, max(ts) FROM " EVENTS_TABLE
		      " WHERE category = 'heartbeat' AND ts <= %" PRId64 " GROUP BY host",
		      plan->until);
	return error ?: run(planner, take_heartbeat, &plan->hosts);
}

static struct followed_host *followed_as(struct table *followed, const struct host_plan *host)
{
	return table_insert(followed, table_key(host), strlen(table_key(host)),
			    sizeof(struct followed_host), NULL);
}

static int plan_news(struct planner *planner, struct table *followed)
{
	struct fetch_plan *plan = planner->plan;
	int64_t now = clock_now(CLOCK_REALTIME);
	struct table found = {}, unread = {};
	bool has_new_host = false;
	int error = find_troubled(planner, plan->from, &found);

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

		if (known->watched_until < now)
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
	struct planner planner = { plan, store, wanted->filter, request->scope != FETCH_MATCHES };
	/* What comes just outside of the window tells what was cut off. */
	int64_t margin = request->scope == FETCH_MATCHES ? 0 : CASCADE;

	*plan = (struct fetch_plan){ bound_of(&wanted->since, -margin, 0),
				     bound_of(&wanted->until, margin, TIME_LIMIT) };
	plan->details_from = plan->from;

	int error = request->scope == FETCH_HOSTS   ? plan_hosts(&planner) :
		    request->scope == FETCH_MATCHES ? find_matching(&planner, false) :
		    request->scope == FETCH_FLEET   ? plan_fleet(&planner) :
						      plan_news(&planner, request->followed);

	buffer_free(&planner.sql);
	if (!error && count_rows(&plan->hosts) > MOST_ROWS)
		return diag_error(
			"%s: that is %" PRId64
			" events, and at most %d are fetched: narrow it with --since or -f",
			store->url.name, count_rows(&plan->hosts), MOST_ROWS);
	return error;
}
