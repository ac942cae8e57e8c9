#include "fleet/uneven_jobs.h"

#include <inttypes.h>

#include "fleet/tables.h"
#include "incident/straggler.h"

#define SLOT (JUDGED_OVER + SEC)
/* The diagnosis slides its window, so a fixed slot may hold only half of what it judges. */
#define SHARE_OF_MARGIN 3

void sql_add_uneven_jobs(struct buffer *sql, const char *condition)
{
	buffer_printf(
		sql,
		"SELECT DISTINCT name FROM (SELECT any(job) AS name, "
		"toUInt32(intDiv(any(ts), %1$" PRId64 ")) AS slot, "
		"avg(polling_pct) AS polling, min(polling_pct) AS least_polling, "
		"avg(in_flight_pct) AS in_flight, max(in_flight_pct) AS most_in_flight "
		"FROM " EVENTS_TABLE " WHERE category = 'traffic' AND polling_pct >= 0 AND "
		"job != '' AND %2$s GROUP BY cityHash64(host, pid, intDiv(ts, %1$" PRId64 "))) "
		"GROUP BY name, slot HAVING "
		"min(least_polling) <= %3$d AND quantileExact(0.75)(polling) - min(polling) >= %4$d OR "
		"max(most_in_flight) >= %5$d AND max(in_flight) - min(in_flight) >= %6$d",
		(int64_t)SLOT, condition, SLOW_RANK_POLLS, CLEARLY_MORE / SHARE_OF_MARGIN,
		SLOW_LINK_IN_FLIGHT, SLOW_LINK_IN_FLIGHT / SHARE_OF_MARGIN);
}
