#include "fleet/fetch.h"

#include <inttypes.h>
#include <sys/param.h>

#include "fleet/filter_sql.h"
#include "fleet/tables.h"
#include "store/writer.h"
#include "util/diag.h"
#include "util/progress.h"
#include "util/text.h"

/* The server sorts each query's rows in its memory. */
#define ROWS_IN_QUERY 250000
#define HOSTS_IN_QUERY 256
/* The reader holds a chunk of every host at once. */
#define EVENTS_IN_CHUNK 512
/* As often as a recorder reports traffic. */
#define TIMES_APART (5 * SEC)

typedef VEC(const struct host_plan *) host_list;

struct fetch {
	struct clickhouse store;
	struct fetch_plan plan;
	struct spool *spool;
	struct unread_list *unread;
	struct row_decoder decoder;
	int64_t events, unreadable;

	/* Of the host that is being written. */
	struct writer *writer;
	char *host;
	int64_t time;
	struct table ids; /* of its events of that time */
};

static void add_names(struct buffer *sql, const host_list *hosts)
{
	vec_for_each(host, hosts) {
		buffer_add_text(sql, host == hosts->at ? "" : ", ");
		sql_add_text(sql, table_key(*host));
	}
}

static void add_hosts(struct buffer *sql, const host_list *hosts)
{
	buffer_add_text(sql, "host IN (");
	add_names(sql, hosts);
	buffer_add_text(sql, ") AND ");
}

static const struct starting_point *point_of(const struct host_plan *host, bool is_of_qps)
{
	return is_of_qps ? &host->qps : &host->cards;
}

/* An expression that gives each row its own host's time. */
static void add_times(struct buffer *sql, const host_list *hosts, bool is_of_qps, bool is_restated)
{
	buffer_add_text(sql, "transform(host, [");
	add_names(sql, hosts);
	buffer_add_text(sql, "], [");
	vec_for_each(host, hosts) {
		const struct starting_point *point = point_of(*host, is_of_qps);

		buffer_printf(sql, "%s%" PRId64, host == hosts->at ? "" : ", ",
			      MAX(is_restated ? point->restated : point->since, 0));
	}
	buffer_add_text(sql, "], 0)");
}

static int64_t earliest_start(const host_list *hosts, bool is_of_qps)
{
	int64_t earliest = TIME_LIMIT;

	vec_for_each(host, hosts)
		earliest = MIN(earliest, point_of(*host, is_of_qps)->since);
	return earliest;
}

/* From each host's starting point on, with the checkpoint that is there and no later one. */
static void add_since_start(struct buffer *sql, const host_list *hosts, bool is_of_qps,
			    int64_t until)
{
	sql_add_window(sql, earliest_start(hosts, is_of_qps), until);
	buffer_add_text(sql, " AND ts >= ");
	add_times(sql, hosts, is_of_qps, false);
	buffer_add_text(sql, " AND (restated = 0 OR ts = ");
	add_times(sql, hosts, is_of_qps, true);
	buffer_add_char(sql, ')');
}

/* Of the time before the details, what a checkpoint at their start would say. */
static void add_live_state(struct buffer *sql, const struct fetch_plan *plan,
			   const host_list *hosts)
{
	buffer_add_text(
		sql, "category IN ('routine', 'trouble') AND (event IN ('cm.listen', 'cm.close', "
		     "'gid.add', 'gid.del') OR qp_id != 0 AND event NOT IN ('qp.retransmit', "
		     "'qp.rnr', 'qp.stall', 'counters'))");
	if (hosts->at[0]->detail == HOST_CONTINUED)
		return;
	buffer_add_text(sql,
			" AND (host, qp_id) GLOBAL NOT IN (SELECT host, qp_id FROM " EVENTS_TABLE
			" WHERE category IN ('routine', 'trouble') AND ");
	add_hosts(sql, hosts);
	sql_add_window(sql, earliest_start(hosts, true), plan->details_from - 1);
	buffer_add_text(sql, " AND event = 'qp.destroy')");
}

static void add_context(struct buffer *sql, const struct fetch_plan *plan, const host_list *hosts)
{
	enum host_detail detail = hosts->at[0]->detail;

	/* A loss is recorded after the time that it covers. */
	buffer_add_text(sql, "(category = 'host' AND ");
	add_since_start(sql, hosts, false, TIME_LIMIT);
	buffer_printf(sql, " AND (ts <= %" PRId64 " OR event = 'trace.lost')", plan->until);
	if (detail != CARDS_ONLY) {
		buffer_add_text(sql, " OR category != 'host' AND ");
		if (detail == TRAFFIC_TIMES)
			buffer_add_text(sql, "category != 'traffic' AND ");
		if (detail == RANKS_TRAFFIC)
			buffer_add_text(sql, "(category != 'traffic' OR pid != 0) AND ");
		add_since_start(sql, hosts, true, plan->until);
		buffer_add_text(sql, " AND (");
		sql_add_window(sql, plan->details_from, plan->until);
		buffer_add_text(sql, " OR ");
		add_live_state(sql, plan, hosts);
		buffer_add_char(sql, ')');
	}
	buffer_add_char(sql, ')');
}

static int report_disk(int error)
{
	return diag_error("cannot keep the store's events in %s: %s; narrow them, or set TMPDIR",
			  spool_folder(), strerror(-error));
}

static int finish_host(struct fetch *fetch)
{
	int error = fetch->writer ? writer_close(fetch->writer) ?: spool_grown(fetch->spool) : 0;

	fetch->writer = NULL;
	free(fetch->host);
	fetch->host = NULL;
	table_clear(&fetch->ids);
	return error ? report_disk(error) : 0;
}

static int write_event(struct fetch *fetch, const struct event *event,
		       const struct row_place *place)
{
	bool is_new;

	if (!event_is(event, F_HOST, fetch->host)) {
		int error = finish_host(fetch), fd = error ?: spool_open_end(fetch->spool);

		if (fd < 0)
			return error ?: report_disk(fd);
		fetch->writer = writer_new(fd);
		fetch->host = xstrdup(event_text(event, F_HOST));
	}
	/* The server drops what was sent twice only when it next merges its parts. */
	if (event->time != fetch->time)
		table_clear(&fetch->ids);
	fetch->time = event->time;
	table_insert(&fetch->ids, &place->id, sizeof(place->id), 0, &is_new);
	if (!is_new)
		return 0;
	/* A failure is kept, for finish_host(). */
	writer_add(fetch->writer, event, place->origin);
	if (++fetch->events % EVENTS_IN_CHUNK == 0)
		writer_flush(fetch->writer);
	return 0;
}

static void note_loss(struct fetch *fetch, const struct event *loss)
{
	int64_t end = event_number(loss, F_TS, loss->time);
	int64_t window_ms = event_number(loss, F_WINDOW_MS, INT64_MAX);
	int64_t start = end - MIN(MAX(window_ms, 0), end / MSEC) * MSEC;
	struct buffer times = {};

	if (end < fetch->plan.from || start > fetch->plan.until)
		return;
	if (start >= SEC) {
		buffer_add_text(&times, "between ");
		clock_add_date(&times, start);
	}
	buffer_add_text(&times, times.len ? " and " : "before ");
	clock_add_date(&times, end);

	char *name = xasprintf("%s (%s)", fetch->store.url.name, event_text(loss, F_HOST));

	unread_add(fetch->unread, UNREAD_DAMAGED, name, "events %s never reached the store",
		   buffer_text(&times));
	buffer_free(&times);
	free(name);
}

static int take_row(void *context, struct row_reader *row)
{
	struct fetch *fetch = context;
	struct row_place place;
	struct event event;

	if (!row_decode(&fetch->decoder, row, &event, &place)) {
		fetch->unreadable += !row->is_cut_short;
		return 0;
	}
	if (event.kind == EV_TRACE_LOST && event_is(&event, F_PROBE, LOST_IN_SHIPPING))
		note_loss(fetch, &event);
	return event_number(&event, F_TS, event.time) > fetch->plan.until ?
		       0 :
		       write_event(fetch, &event, &place);
}

static int fetch_hosts(struct fetch *fetch, const host_list *hosts, enum fetch_scope scope,
		       const struct filter *filter)
{
	struct buffer sql = {};

	buffer_add_text(&sql, "SELECT " ROW_READ_COLUMNS " FROM " EVENTS_TABLE " WHERE ");
	add_hosts(&sql, hosts);
	if (scope == FETCH_MATCHES) {
		sql_add_window(&sql, fetch->plan.from, fetch->plan.until);
		buffer_add_text(&sql, " AND restated = 0 AND ");
		sql_add_filter(&sql, filter, false);
	} else {
		add_context(&sql, &fetch->plan, hosts);
	}
	buffer_add_text(&sql, " ORDER BY host, ts - clock_step, origin, seq");

	int error = clickhouse_select(&fetch->store, buffer_text(&sql), take_row, fetch);

	buffer_free(&sql);
	return error;
}

/* They tell for how long each host was heard from, and move the diagnosis's clock. */
static int fetch_traffic_times(struct fetch *fetch, const host_list *hosts)
{
	struct buffer sql = {};

	buffer_add_text(&sql, "SELECT " ROW_TIME_COLUMNS " FROM " EVENTS_TABLE
			      " WHERE category = 'traffic' AND ");
	add_hosts(&sql, hosts);
	sql_add_window(&sql, fetch->plan.details_from, fetch->plan.until);
	buffer_printf(&sql,
		      " GROUP BY host, intDiv(ts, %" PRId64
		      ") ORDER BY host, max(ts) - argMax(clock_step, ts)",
		      (int64_t)TIMES_APART);

	int error = finish_host(fetch) ?:
			    clickhouse_select(&fetch->store, buffer_text(&sql), take_row, fetch);

	buffer_free(&sql);
	return error;
}

static int fetch_planned(struct fetch *fetch, enum fetch_scope scope, const struct filter *filter)
{
	const struct table *all = &fetch->plan.hosts;
	host_list hosts = {};
	size_t done = 0;
	int error = 0;

	for (enum host_detail detail = 0; detail < HOST_DETAILS; detail++) {
		for (const struct host_plan *host = table_first(all); host && !error;) {
			size_t rows = 0, names = 0;

			/* The names stand in the query six times. */
			for (hosts.len = 0; host && hosts.len < HOSTS_IN_QUERY &&
					    rows < ROWS_IN_QUERY && names < 24000;
			     host = table_next(host)) {
				if (host->detail != detail)
					continue;
				vec_append(&hosts, host);
				rows += host->rows;
				names += strlen(table_key(host)) + 4;
			}
			progress_show("fetching hosts", NULL, done, table_size(all));
			error = hosts.len ? fetch_hosts(fetch, &hosts, scope, filter) : 0;
			if (!error && hosts.len &&
			    (detail == RANKS_TRAFFIC || detail == TRAFFIC_TIMES))
				error = fetch_traffic_times(fetch, &hosts);
			done += hosts.len;
		}
	}
	vec_free(&hosts);
	return error;
}

/* All that `fleet` needs of the heartbeats of a host without details is the last. */
static int add_last_heartbeats(struct fetch *fetch)
{
	struct event event;
	int error = finish_host(fetch);

	table_for_each(struct host_plan, host, &fetch->plan.hosts) {
		if (error || !host->last_heartbeat ||
		    (host->detail != CARDS_ONLY &&
		     host->last_heartbeat >= fetch->plan.details_from))
			continue;
		event_init(&event, EV_TRACE_HEARTBEAT, LEVEL_INFO);
		event.time = host->last_heartbeat;
		event_set(&event, F_TS, event.time);
		event_set_text(&event, F_HOST, table_key(host));
		error = write_event(fetch, &event, &(struct row_place){ event.time });
	}
	return error;
}

/* `t` does not depend on the filter. */
static int find_origin(struct fetch *fetch, int64_t *origin)
{
	struct buffer sql = {};

	buffer_add_text(&sql, "SELECT min(origin) FROM " EVENTS_TABLE " WHERE ");
	sql_add_window(&sql, fetch->plan.from, fetch->plan.until);

	int error = clickhouse_select_number(&fetch->store, buffer_text(&sql), origin);

	*origin = MIN(MAX(*origin, -TIME_LIMIT), TIME_LIMIT);
	buffer_free(&sql);
	return error;
}

int fetch_events(const char *url, const struct fetch_request *request,
		 const struct selection *wanted, struct spool *spool, struct unread_list *unread,
		 struct fetch_result *result)
{
	struct fetch fetch = { .spool = spool, .unread = unread };
	int error = clickhouse_open(&fetch.store, url) ?: tables_check(&fetch.store);

	*result = (struct fetch_result){ xstrdup(fetch.store.url.name), .origin = TIME_LIMIT };
	error = error ?: fetch_plan_make(&fetch.plan, &fetch.store, request, wanted);
	error = error ?: fetch_planned(&fetch, request->scope, wanted->filter);
	error = error ?: add_last_heartbeats(&fetch);
	if (!error && request->scope == FETCH_MATCHES && fetch.events)
		error = find_origin(&fetch, &result->origin);

	int unwritten = finish_host(&fetch);

	if (!error && fetch.unreadable)
		unread_add(unread, UNREAD_DAMAGED, result->name,
			   "skipped %" PRId64 " row%s that only a newer rdmatrace knows, or none",
			   fetch.unreadable, plural(fetch.unreadable));
	result->events = fetch.events;
	if (fetch.plan.details_from > fetch.plan.from)
		result->details_from = fetch.plan.details_from;
	row_decoder_free(&fetch.decoder);
	table_clear(&fetch.plan.hosts);
	clickhouse_close(&fetch.store);
	return error ?: unwritten;
}
