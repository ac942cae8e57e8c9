/* An event as a row of the store, and back. Fields go by name, so a new one needs no new table. */
#pragma once

#include "event/event.h"
#include "fleet/clickhouse.h"
#include "util/clock.h"
#include "util/table.h"

#define DAY (86400 * SEC)
/* The `probe` of a `trace.lost` for events that never reached the store. Their number is unknown.
 */
#define LOST_IN_SHIPPING "ship"

/* The first column of the key. It lets a query pass over the many events that it does not need. */
enum category {
	CATEGORY_HOST,	    /* of the trace, a card or a port */
	CATEGORY_TROUBLE,   /* of QPs and processes, and incidents */
	CATEGORY_ROUTINE,   /* the lives of QPs */
	CATEGORY_SAMPLE,    /* what is measured again and again */
	CATEGORY_HEARTBEAT, /* the agent's */
	CATEGORY_TRAFFIC,   /* nearly all that a busy host sends */
};

enum category category_of(const struct event *event);

/* What a row has beside its event. */
struct row_place {
	int64_t origin;	  /* of its recording or segment */
	uint64_t id;	  /* the same whenever the event is sent again */
	uint32_t seq;	  /* orders a host's events of one time */
	bool is_restated; /* by a checkpoint, whose previous segment was sent too */
};

/* As CREATE TABLE has them, and in the order of row_encode(). */
extern const char row_columns[];
#define ROW_INSERTED_COLUMNS                                                             \
	"day, category, job, dev, qp_id, local, peer, lid, peer_lid, pid, polling_pct, " \
	"in_flight_pct, seq, " ROW_READ_COLUMNS
/* In the order of row_decode(). */
#define ROW_READ_COLUMNS                                                      \
	"host, ts, clock_step, undated, origin, id, restated, event, level, " \
	"`numbers.name`, `numbers.value`, `texts.name`, `texts.value`, "      \
	"`counters.name`, `counters.value`"
/* In their place, of a group of rows: a `traffic` event that has only the last one's time. */
#define ROW_TIME_COLUMNS                                                                            \
	"host, max(ts), argMax(clock_step, ts), toUInt8(0), max(origin), toUInt64(0), toUInt8(0), " \
	"'traffic', toUInt8(0), emptyArrayString(), emptyArrayInt64(), emptyArrayString(), "        \
	"emptyArrayString(), emptyArrayString(), emptyArrayInt64()"

/* Whether it has a host, and a date that the store can hold. */
bool row_can_hold(const struct event *event);
/* Of all that it says, in any order of its fields. Part of the stored format. */
uint64_t row_hash(const struct event *event);
void row_encode(struct buffer *out, const struct event *event, const struct row_place *place);

/* A zeroed one is ready. */
struct row_decoder {
	struct table fields, kinds; /* by name */
	VEC(struct span) names;
	VEC(struct counter) counters;
	struct buffer texts;
};

/*
 * False if the row is cut short, or its event is of a later release or is malformed. The event's
 * texts last until the next call.
 */
bool row_decode(struct row_decoder *decoder, struct row_reader *row, struct event *event,
		struct row_place *place);
void row_decoder_free(struct row_decoder *decoder);
