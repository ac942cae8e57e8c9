#include "input/file/stream.h"

#include <errno.h>
#include <sys/param.h>

#include "util/diag.h"
#include "util/table.h"

struct stream *stream_new(const struct stream_origin *origin)
{
	struct stream *stream = xcalloc(1, sizeof(*stream));

	stream->origin = *origin;
	return stream;
}

void stream_free(struct stream *stream)
{
	buffer_free(&stream->head);
	free(stream);
}

char *stream_block_new(void)
{
	/* On AMD's Zen 3, the kernel copies four times slower to malloc()'s 16 bytes past a page.
	 */
	char *block = aligned_alloc(CACHE_LINE, STREAM_BLOCK_SIZE);

	if (!block)
		die("out of memory");
	return block;
}

static ssize_t next_block(struct stream *stream, const char **bytes)
{
	if (stream->ended)
		return stream->failed ? -EIO : 0;

	ssize_t len = stream->origin.next_block(stream->origin.context, bytes);

	stream->ended = len <= 0;
	stream->failed = len < 0;
	stream->offset += MAX(len, 0);
	return len;
}

size_t stream_peek(struct stream *stream, const char **bytes)
{
	while (!stream->head_filled) {
		const char *block;
		ssize_t len = next_block(stream, &block);

		if (len > 0)
			buffer_add(&stream->head, block, len);
		stream->head_filled = len <= 0 || stream->head.len >= STREAM_PEEK_SIZE;
	}
	*bytes = buffer_text(&stream->head);
	return MIN(stream->head.len, STREAM_PEEK_SIZE);
}

ssize_t stream_read(struct stream *stream, const char **bytes)
{
	if (!stream->head_read) {
		stream->head_read = true;
		if (stream_peek(stream, bytes))
			return stream->head.len;
	}
	return next_block(stream, bytes);
}
