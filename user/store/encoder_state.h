/* What the files of the encoder share. */
#pragma once

#include <zstd.h>

#include "store/dictionary.h"
#include "store/encoder.h"

#define CACHE_BITS 8

struct column {
	struct buffer bytes;
	uint64_t previous;
	size_t number; /* in this chunk, from 1; 0 while unused */
};

/* What a row consists of. An identity's shape has kind EV_NONE. */
struct shape {
	struct field_set present;
	uint32_t kind, level;
};

struct recent_text {
	const char *address;
	uint32_t number, offset;
};

struct recent_shape {
	struct shape shape;
	uint32_t number; /* from 1 */
};

/* A shape's fields in order of encoding, since a choice for each would be most of the work. */
struct field_list {
	uint8_t ends[ENCODING_CLOCK + 1];
	uint8_t fields[FIELD_COUNT];
};

_Static_assert(FIELD_COUNT <= UINT8_MAX, "a field fits in a byte");

/* All that starts anew with each chunk. */
struct draft {
	struct dictionary strings, shapes, identities;
	struct recent_text recent_texts[1 << CACHE_BITS];
	struct recent_shape recent_shapes[1 << CACHE_BITS];
	struct buffer shape_bytes, times, shape_column, identity_column;
	struct column columns[FIELD_COUNT];
	VEC(struct field_list) field_lists; /* by shape */
	VEC(enum field) used_fields;
	VEC(enum kind) used_kinds;
	size_t kind_numbers[KIND_COUNT]; /* from 1 */
	enum level highest_level[KIND_COUNT];
	size_t event_count;
	size_t column_bytes; /* as of the last time that the columns were given room */
	int64_t first_time, last_time, lowest_ts, highest_ts;
};

struct encoder {
	struct draft draft;
	uint64_t identity_fields, identity_texts; /* in a field_set's first word */
	struct buffer scratch;
	ZSTD_CCtx *zstd;
};
