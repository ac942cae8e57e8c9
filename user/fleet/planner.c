#include "fleet/planner.h"

#include <inttypes.h>
#include <sys/param.h>

#include "fleet/filter_sql.h"
#include "fleet/tables.h"
#include "fleet/uneven_jobs.h"
#include "store/flight.h"

/* An agent writes a checkpoint daily, so each live QP has a row at most this old. */
#define CHECKPOINT_AGE (FLIGHT_SEGMENT_AGE + 3600 * SEC)
/* A query may be 256 KiB long. */
#define HOSTS_IN_QUERY 500
#define LONGEST_HOST_LIST 200000

/* What a host's cards and ports report counts too, but not what its trace says of itself. */
#define IS_TROUBLE                                                           \
	"category IN ('host', 'trouble') AND restated = 0 AND event NOT IN " \
	"('host.facts', 'trace.start', 'trace.end', 'trace.gap', 'trace.lost')"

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

static int find_matching_in(struct planner *planner, bool also_by_older_qps, const char *rows)
{
	const struct fetch_plan *plan = planner->plan;
	struct buffer *sql = &planner->sql;

	begin_hosts(planner);
	sql_add_window(sql, plan->from - (also_by_older_qps ? CHECKPOINT_AGE : 0), plan->until);
	buffer_printf(sql, " AND (ts >= %" PRId64 " OR category = 'routine') AND %s AND ",
		      plan->from, rows);
	sql_add_filter(sql, planner->filter, planner->scope != FETCH_MATCHES);
	return end_hosts(planner, &planner->plan->hosts);
}

/* Traffic is nearly all rows, and its QPs have said whose it is, so a diagnosis looks there last.
 */
int find_matching(struct planner *planner, bool also_by_older_qps)
{
	if (planner->scope == FETCH_HOSTS || planner->scope == FETCH_MATCHES)
		return find_matching_in(planner, also_by_older_qps, "1");

	int error = find_matching_in(planner, also_by_older_qps, "category != 'traffic'");

	if (error || table_size(&planner->plan->hosts))
		return error;
	return find_matching_in(planner, also_by_older_qps, "category = 'traffic'");
}

int find_all(struct planner *planner)
{
	begin_hosts(planner);
	buffer_printf(&planner->sql, "category IN ('host', 'trouble') AND ts <= %" PRId64,
		      planner->plan->until);
	return end_hosts(planner, &planner->plan->hosts);
}

static void add_trouble(struct planner *planner, int64_t from)
{
	buffer_add_text(&planner->sql, IS_TROUBLE " AND ");
	sql_add_window(&planner->sql, from, planner->plan->until);
	buffer_add_text(&planner->sql, " AND ");
	sql_add_filter(&planner->sql, planner->filter, true);
}

int find_troubled(struct planner *planner, int64_t from, struct table *found)
{
	begin_hosts(planner);
	add_trouble(planner, from);
	return end_hosts(planner, found);
}

int find_involved(struct planner *planner, int64_t from, struct table *found)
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

static void add_host_list(struct buffer *sql, const struct table *hosts)
{
	size_t before = sql->len;

	buffer_add_text(sql, " AND host IN (''");
	table_for_each(struct host_plan, host, hosts) {
		if (host->detail != WHOLE_HOST)
			continue;
		buffer_add_text(sql, ", ");
		sql_add_text(sql, table_key(host));
	}
	buffer_add_char(sql, ')');
	/* It only spares the server the others. */
	if (sql->len - before > LONGEST_HOST_LIST)
		sql->len = before;
}

int find_uneven(struct planner *planner, int64_t from, const struct table *among,
		struct table *found)
{
	struct buffer *sql = &planner->sql, condition = {};

	sql_add_window(&condition, from, planner->plan->until);
	if (among)
		add_host_list(&condition, among);
	begin_hosts(planner);
	sql_add_window(sql, from - CHECKPOINT_AGE, planner->plan->until);
	buffer_add_text(sql, " AND category = 'routine' AND job GLOBAL IN (");
	sql_add_uneven_jobs(sql, buffer_text(&condition));
	buffer_add_char(sql, ')');
	buffer_free(&condition);
	return end_hosts(planner, found);
}

static int take_start(void *context, struct row_reader *row)
{
	struct planner *planner = context;
	struct {
		int64_t rows, traffic_rows, cards, qps, first;
	} found;
	struct host_plan *host = take_host(planner->found, row, &found.rows, 5);

	if (host) {
		/* What is broken now may have broken at any time. */
		if (planner->scope == FETCH_FLEET)
			found.cards = 0;
		host->rows = found.rows;
		host->traffic_rows = found.traffic_rows;
		host->cards = (struct starting_point){ found.cards, found.cards ?: found.first };
		host->qps = (struct starting_point){ found.qps, found.qps ?: found.first };
	}
	return 0;
}

int find_starts(struct planner *planner, struct table *hosts, int64_t from, bool counts_all)
{
	const struct fetch_plan *plan = planner->plan;
	struct buffer *sql = &planner->sql;
	int error = 0;

	for (const struct host_plan *host = table_first(hosts); host && !error;) {
		buffer_printf(
			sql,
			"SELECT host, countIf(ts >= %1$" PRId64
			"), countIf(category = 'traffic'), maxIf(ts, %3$s AND ts <= %2$" PRId64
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

int find_last_heartbeats(struct planner *planner)
{
	buffer_printf(&planner->sql,
		      "SELECT host, max(ts) FROM " EVENTS_TABLE
		      " WHERE category = 'heartbeat' AND ts <= %" PRId64 " GROUP BY host",
		      planner->plan->until);
	return run(planner, take_heartbeat, &planner->plan->hosts);
}
