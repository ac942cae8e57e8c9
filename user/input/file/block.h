/* A block of text, and the lines in it that a search has found. */
#pragma once

#include "util/alloc.h"

/* A place in the first line of @text that is wanted, or NULL. Any thread may call it. */
typedef const char *find_fn(const char *text, size_t len);

struct mark {
	size_t offset;
	long line_ends; /* the block's LFs before the offset */
};

struct block {
	const char *bytes;
	size_t len;
	/* One in each line that was found, and one at the end. None until it is searched. */
	VEC(struct mark) marks;
};

void block_search(struct block *block, find_fn *find);
