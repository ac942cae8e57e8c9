#include "input/file/block.h"

/* The compiler turns the inner loop into vector instructions. */
static long count_line_ends(const char *text, size_t len)
{
	enum {
		STRETCH = 240
	};
	long count = 0;

	for (; len >= STRETCH; text += STRETCH, len -= STRETCH) {
		uint8_t in_stretch = 0;

#pragma GCC unroll 15
		for (int i = 0; i < STRETCH; i++)
			in_stretch += text[i] == '\n';
		count += in_stretch;
	}
	while (len--)
		count += text[len] == '\n';
	return count;
}

static void add_mark(struct block *block, const char *at)
{
	struct mark last =
		block->marks.len ? block->marks.at[block->marks.len - 1] : (struct mark){};
	size_t offset = at - block->bytes;
	long more = count_line_ends(block->bytes + last.offset, offset - last.offset);

	*vec_push(&block->marks) = (struct mark){ offset, last.line_ends + more };
}

void block_search(struct block *block, find_fn *find)
{
	const char *at = block->bytes, *end = at + block->len;

	block->marks.len = 0;
	while ((at = find(at, end - at))) {
		add_mark(block, at);
		at = memchr(at, '\n', end - at) ?: end;
	}
	add_mark(block, end);
}
