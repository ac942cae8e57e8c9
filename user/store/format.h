/* The layout of a recording, as docs/reference/format.md promises it. Numbers are little-endian. */
#pragma once

#include <stdint.h>

#include "event/field.h"

#define CHUNK_MAGIC "\x89RDT\r\n\x1a\n"
#define CHUNK_MAGIC_SIZE 8
#define FORMAT_VERSION 1

/* What a writer aims at, and what a reader accepts. */
#define CHUNK_TARGET_EVENTS 65536
#define CHUNK_TARGET_BYTES (1 << 20)
#define CHUNK_MAX_EVENTS (1 << 18)
#define CHUNK_MAX_BYTES (64 << 20)

#define CHUNK_IS_LAST 1
/* It only restates what was true at the end of the chunk that it follows. */
#define CHUNK_IS_CHECKPOINT 2

/* Followed by kinds_size bytes that list the kinds, then stored_size bytes of zstd. */
struct chunk_header {
	char magic[CHUNK_MAGIC_SIZE];
	uint32_t header_crc; /* of the rest of the header */
	uint16_t version;
	uint16_t flags;
	uint32_t sequence;
	uint32_t clock;
	uint32_t event_count;
	uint32_t kinds_size;
	uint32_t stored_size;
	uint32_t raw_size;
	uint32_t body_crc;
	uint32_t follows; /* in a checkpoint, that chunk's header_crc */
	int64_t origin;
	int64_t first_time, last_time;
	int64_t lowest_ts, highest_ts;
};

_Static_assert(sizeof(struct chunk_header) == 88, "the header has no padding");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are written as they are");

enum encoding {
	ENCODING_NUMBER,   /* the difference from the column's previous value */
	ENCODING_TEXT,	   /* an index into the chunk's strings */
	ENCODING_COUNTERS, /* a count, then that many names and increases */
	ENCODING_CLOCK,	   /* a number, after the event's time is subtracted */
};

enum encoding encoding_of(enum field field);
uint32_t chunk_header_crc(const struct chunk_header *header);
uint32_t chunk_body_crc(const void *body, size_t size);

static inline size_t chunk_body_size(const struct chunk_header *header)
{
	return (size_t)header->kinds_size + header->stored_size;
}
