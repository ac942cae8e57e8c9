/* Strangers' text (process names, log lines), made safe for where it is going. */
#pragma once

#include "util/buffer.h"

/* One byte of input becomes at most this many bytes of output. */
#define TEXT_MAX_EXPANSION 6

/* For a terminal: control characters, direction overrides and broken UTF-8 become \xNN. */
void text_add_printable(struct buffer *out, const char *text);
/* A quoted JSON string. Broken UTF-8 becomes U+FFFD. */
void text_add_json(struct buffer *out, const char *text);
/* One word of a shell command, quoted if it needs to be. */
void text_add_shell_word(struct buffer *out, const char *text);

/* "QP 360 (0x168)": NCCL prints decimal, and the kernel hex. */
void text_add_qpn(struct buffer *out, int64_t qpn);

/* The edit distance, ignoring case, for "did you mean". */
size_t text_distance(const char *a, const char *b);

static inline bool text_equal(const char *a, const char *b)
{
	return a && b && *a == *b && !strcmp(a, b);
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return text && !strncmp(text, prefix, strlen(prefix));
}

static inline const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}
