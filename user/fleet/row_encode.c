#define XXH_INLINE_ALL
#include <sys/param.h>
#include <xxhash.h>

#include "driver/counter.h"
#include "fleet/row.h"

const char row_columns[] =
	"  day Date,\n"
	"  category Enum8('host' = 0, 'trouble' = 1, 'routine' = 2, 'sample' = 3,\n"
	"    'heartbeat' = 4, 'traffic' = 5),\n"
	"  job String, dev String, qp_id UInt64, local String, peer String,\n"
	"  lid UInt32, peer_lid UInt32, pid UInt32, polling_pct Int8, in_flight_pct Int8, seq UInt32,\n"
	"  host String, ts Int64, clock_step Int64, undated UInt8, origin Int64, id UInt64,\n"
	"  restated UInt8, event String,\n"
	"  level Enum8('info' = 0, 'warn' = 1, 'error' = 2, 'fatal' = 3),\n"
	"  numbers Nested(name String, value Int64),\n"
	"  texts Nested(name String, value String),\n"
	"  counters Nested(name String, value Int64)";

static const struct counter no_counters[1];

static const struct counter *counters_of(const struct event *event)
{
	return event_has(event, F_COUNTERS) ? event->values[F_COUNTERS].counters : no_counters;
}

static bool counts_failures(const struct event *event)
{
	return counters_failures(counters_of(event), BOTH_DIRECTIONS) ||
	       counters_sum(counters_of(event), COUNTS_LINK_ERRORS, BOTH_DIRECTIONS);
}

enum category category_of(const struct event *event)
{
	bool is_routine = event->level == LEVEL_INFO;

	switch (event->kind) {
	case EV_TRACE_HEARTBEAT:
		return CATEGORY_HEARTBEAT;
	case EV_INCIDENT_OPEN ... EV_INCIDENT_CLOSE:
		return CATEGORY_TROUBLE;
	case EV_COUNTERS:
		return counts_failures(event) ? CATEGORY_TROUBLE : CATEGORY_SAMPLE;
	case EV_TRAFFIC:
		return CATEGORY_TRAFFIC;
	case EV_CONGESTION:
	case EV_QP_RESUME:
		return CATEGORY_SAMPLE;
	case EV_QP_STALL:
	case EV_PROC_STATE:
		return is_routine ? CATEGORY_SAMPLE : CATEGORY_TROUBLE;
	case EV_FW_CMD_FAILED:
	case EV_FW_CMD_SLOW:
	case EV_GID_ADD:
	case EV_GID_DEL:
		return is_routine ? CATEGORY_ROUTINE : CATEGORY_TROUBLE;
	default:
		break;
	}
	if (kinds[event->kind].scope == SCOPE_TRACE ||
	    (kinds[event->kind].scope == SCOPE_DEVICE && !event_names_qp(event)))
		return CATEGORY_HOST;
	return is_routine ? CATEGORY_ROUTINE : CATEGORY_TROUBLE;
}

static int64_t ts_of(const struct event *event)
{
	return event_number(event, F_TS, event->time);
}

bool row_can_hold(const struct event *event)
{
	return event->clock == WALL_CLOCK && event_has(event, F_HOST) && ts_of(event) >= 0 &&
	       ts_of(event) <= TIME_LIMIT;
}

static uint64_t hash_of(const char *name, const void *value, size_t len)
{
	return XXH64(value, len, XXH64(name, strlen(name), 0));
}

uint64_t row_hash(const struct event *event)
{
	const char *level = level_names[event->level];
	uint64_t sum = hash_of(kinds[event->kind].name, level, strlen(level));

	for_each_field(field, event) {
		const union value *value = &event->values[field];

		if (field_is_text(field))
			sum += hash_of(fields[field].name, value->text, strlen(value->text));
		else if (field != F_T && field != F_COUNTERS)
			sum += hash_of(fields[field].name, &value->number, sizeof(value->number));
	}
	for (const struct counter *counter = counters_of(event); counter->name; counter++)
		sum += hash_of(counter->name, &counter->increase, sizeof(counter->increase));
	return sum;
}

static void add_number(struct buffer *out, int64_t number, size_t size)
{
	buffer_add(out, &number, size);
}

static void add_percentage(struct buffer *out, const struct event *event, enum field field)
{
	add_number(out,
		   event_has(event, field) ? MIN(MAX(event->values[field].number, 0), 100) : -1,
		   sizeof(int8_t));
}

static void add_text(struct buffer *out, const char *text)
{
	size_t len = text ? strlen(text) : 0;

	varint_add(out, len);
	buffer_add(out, text, len);
}

/* The names of the texts or of the numbers, and then their values. */
static void add_fields(struct buffer *out, const struct event *event, bool are_texts)
{
	enum field chosen[FIELD_COUNT];
	size_t count = 0;

	for_each_field(field, event)
		if (field_is_text(field) == are_texts && field != F_TS && field != F_T &&
		    field != F_HOST && field != F_COUNTERS)
			chosen[count++] = field;
	varint_add(out, count);
	for (size_t i = 0; i < count; i++)
		add_text(out, fields[chosen[i]].name);
	varint_add(out, count);
	for (size_t i = 0; i < count; i++) {
		if (are_texts)
			add_text(out, event->values[chosen[i]].text);
		else
			add_number(out, event->values[chosen[i]].number, sizeof(int64_t));
	}
}

static void add_counters(struct buffer *out, const struct counter *counters)
{
	size_t count = 0;

	while (counters[count].name)
		count++;
	varint_add(out, count);
	for (size_t i = 0; i < count; i++)
		add_text(out, counters[i].name);
	varint_add(out, count);
	for (size_t i = 0; i < count; i++)
		add_number(out, counters[i].increase, sizeof(int64_t));
}

void row_encode(struct buffer *out, const struct event *event, const struct row_place *place)
{
	add_number(out, ts_of(event) / DAY, sizeof(uint16_t));
	add_number(out, category_of(event), sizeof(uint8_t));
	add_text(out, event_text(event, F_JOB));
	add_text(out, event_text(event, F_DEV));
	add_number(out, event_number(event, F_QP_ID, 0), sizeof(uint64_t));
	add_text(out, event_text(event, F_LOCAL));
	add_text(out, event_text(event, F_PEER));
	add_number(out, event_number(event, F_LID, 0), sizeof(uint32_t));
	add_number(out, event_number(event, F_PEER_LID, 0), sizeof(uint32_t));
	add_number(out, event_number(event, F_PID, 0), sizeof(uint32_t));
	add_percentage(out, event, F_POLLING_PCT);
	add_percentage(out, event, F_IN_FLIGHT_PCT);
	add_number(out, place->seq, sizeof(uint32_t));

	add_text(out, event_text(event, F_HOST));
	add_number(out, ts_of(event), sizeof(int64_t));
	add_number(out, ts_of(event) - event->time, sizeof(int64_t));
	add_number(out, !event_has(event, F_TS), sizeof(uint8_t));
	add_number(out, place->origin, sizeof(int64_t));
	add_number(out, place->id, sizeof(uint64_t));
	add_number(out, place->is_restated, sizeof(uint8_t));
	add_text(out, kinds[event->kind].name);
	add_number(out, event->level, sizeof(uint8_t));
	add_fields(out, event, false);
	add_fields(out, event, true);
	add_counters(out, counters_of(event));
}
