/* A stream as lines of UTF-8, whatever its line ends. UTF-16 needs its byte order mark. */
#pragma once

#include "input/file/block.h"
#include "input/file/stream.h"

/* A longer line is cut here, with a warning. */
#define LINES_MAX_LENGTH ((size_t)1 << 20)

struct lines;

/* Judges by the start of the stream, and consumes nothing. An empty stream counts as text. */
bool stream_is_text(struct stream *stream);

struct lines *lines_open(struct stream *stream);
/* The text's first STREAM_PEEK_SIZE bytes or more. Call it before the first line is read. */
const char *lines_peek(struct lines *lines);
/* In place of LINES_MAX_LENGTH. */
void lines_allow_length(struct lines *lines, size_t length);
/* Says which lines lines_skip() stops at. Call it once, after lines_peek(). */
void lines_search(struct lines *lines, find_fn *find);
/*
 * Passes over lines in which the search finds nothing, but for the last @keep of them, and returns
 * how many. It searches whole blocks, which is much faster than line by line, and may stop early.
 */
long lines_skip(struct lines *lines, int keep);
/*
 * The next line without its ending, or NULL at the end. It holds no NUL but its terminator, and
 * is the caller's to change until the next call. @len may be NULL.
 */
char *lines_next(struct lines *lines, size_t *len);
/*
 * The last line's number, as an editor counts: the parts of a line that a run of NULs or a
 * progress bar's carriage returns divide share one.
 */
long lines_number(const struct lines *lines);
void lines_close(struct lines *lines);
