/* Reads and searches a large file on two threads, and gives its blocks in order. */
#pragma once

#include "input/file/block.h"
#include "input/file/stream.h"

/* Takes over from @stream, after its head. NULL unless it is a large, uncompressed file. */
struct search_ahead *search_ahead_start(struct stream *stream, find_fn *find);
/* Valid until the next call. NULL at the end, or after reporting that reading failed. */
struct block *search_ahead_next(struct search_ahead *ahead);
/* @ahead may be NULL. */
void search_ahead_stop(struct search_ahead *ahead);
