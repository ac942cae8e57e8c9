/* LEB128 integers, and reading bytes that cannot be trusted. */
#pragma once

#include "util/buffer.h"

#define VARINT_MAX_SIZE 10

/* @out must have room. */
static inline void varint_put(struct buffer *out, uint64_t value)
{
	size_t end = out->len;
	char *bytes = out->data;

	for (; value >= 0x80; value >>= 7)
		bytes[end++] = (char)(value | 0x80);
	bytes[end++] = (char)value;
	out->len = end;
}

static inline void varint_add(struct buffer *out, uint64_t value)
{
	if (out->cap - out->len < VARINT_MAX_SIZE)
		buffer_grow(out, VARINT_MAX_SIZE);
	varint_put(out, value);
}

/* Small differences of either sign take one byte. They wrap, like their sums. */
static inline uint64_t zigzag(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

static inline void varint_add_signed(struct buffer *out, uint64_t value)
{
	varint_add(out, zigzag(value));
}

/* Reading past the end gives zeroes and sets *overrun, so callers check once. */
struct span {
	const uint8_t *at, *end;
};

static inline uint64_t varint_take(struct span *in, bool *overrun)
{
	uint64_t value = 0;

	for (int shift = 0; in->at != in->end && shift < 64; shift += 7) {
		uint8_t byte = *in->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	*overrun = true;
	return 0;
}

static inline uint64_t varint_take_signed(struct span *in, bool *overrun)
{
	return unzigzag(varint_take(in, overrun));
}

static inline void string_add(struct buffer *out, const char *text)
{
	buffer_add(out, text, strlen(text) + 1);
}

static inline const char *string_take(struct span *in, bool *overrun)
{
	const char *text = (const char *)in->at;
	const uint8_t *nul = in->at != in->end ? memchr(in->at, 0, in->end - in->at) : NULL;

	if (!nul) {
		*overrun = true;
		return "";
	}
	in->at = nul + 1;
	return text;
}
