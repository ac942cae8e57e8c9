#include "input/file/lines.h"

#include <errno.h>
#include <iconv.h>

#include "input/file/search_ahead.h"
#include "util/diag.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

struct lines {
	struct stream *stream;
	iconv_t from_utf16;	 /* NULL for UTF-8 */
	struct buffer undecoded; /* a character that a block's end has split */
	struct buffer decoded;
	find_fn *find;
	struct search_ahead *ahead; /* if it gives the blocks */
	struct block own_block;	    /* if not */

	struct block *block;	 /* NULL at the end */
	size_t taken, next_mark; /* of the block */
	long ended_before_block;

	struct buffer text; /* a copy of the block up to an LF, so skipped lines are never copied */
	size_t start;	    /* of the next line, in the text */
	size_t searched;    /* bytes after the start that hold no line end */
	size_t max_length;
	bool has_lf, warned;
	long number, lines_ended;
};

/*
 * By the byte order mark, or NULL. Unlike UTF-16, glibc has UCS-2 built in, so that it works in a
 * static program and on a minimal host. What it lacks, such as emoji, no message needs.
 */
static const char *wide_encoding(struct stream *stream)
{
	const char *head;

	stream_peek(stream, &head);
	return !strncmp(head, "\xff\xfe", 2) ? "UCS-2LE" :
	       !strncmp(head, "\xfe\xff", 2) ? "UCS-2BE" :
					       NULL;
}

bool stream_is_text(struct stream *stream)
{
	const char *head;
	size_t len = stream_peek(stream, &head), plain = 0, odd = 0;

	for (size_t i = 0; i < len; i++) {
		uint8_t c = head[i];

		/* A crash leaves NULs in a log, so a run of them counts once. */
		if (c >= ' ' || (c >= '\a' && c <= '\r') || c == '\033')
			plain++;
		else if (c || !i || head[i - 1])
			odd++;
	}
	return odd * 30 <= plain || wide_encoding(stream);
}

struct lines *lines_open(struct stream *stream)
{
	struct lines *lines = xcalloc(1, sizeof(*lines));
	const char *head, *encoding = wide_encoding(stream);
	size_t len = stream_peek(stream, &head);

	lines->stream = stream;
	lines->block = &lines->own_block;
	lines->max_length = LINES_MAX_LENGTH;
	lines->has_lf = memchr(head, '\n', len);
	buffer_text(&lines->text);
	if (encoding && (intptr_t)(lines->from_utf16 = iconv_open("UTF-8", encoding)) == -1)
		die("cannot convert from %s: %m", encoding);
	return lines;
}

void lines_close(struct lines *lines)
{
	if (lines->from_utf16)
		iconv_close(lines->from_utf16);
	search_ahead_stop(lines->ahead);
	vec_free(&lines->own_block.marks);
	buffer_free(&lines->undecoded);
	buffer_free(&lines->decoded);
	buffer_free(&lines->text);
	free(lines);
}

static void decode_utf16(struct lines *lines, struct block *block)
{
	buffer_add(&lines->undecoded, block->bytes, block->len);
	lines->decoded.len = 0;

	size_t left = lines->undecoded.len, room = 2 * left;
	char *in = lines->undecoded.data, *out = buffer_reserve(&lines->decoded, room);

	while (iconv(lines->from_utf16, &in, &left, &out, &room) == (size_t)-1 && errno == EILSEQ) {
		out = mempcpy(out, REPLACEMENT_CHARACTER, strlen(REPLACEMENT_CHARACTER));
		in += 2;
		left -= 2;
	}
	block->len = lines->decoded.len = out - lines->decoded.data;
	block->bytes = buffer_text(&lines->decoded);
	memmove(lines->undecoded.data, in, left);
	lines->undecoded.len = left;
}

/* NULL at the end. */
static struct block *read_block(struct lines *lines)
{
	struct block *block = &lines->own_block;
	ssize_t len = stream_read(lines->stream, &block->bytes);

	if (len <= 0)
		return NULL;
	block->len = len;
	block->marks.len = 0;
	if (lines->from_utf16)
		decode_utf16(lines, block);
	return block;
}

static bool next_block(struct lines *lines)
{
	lines->block = lines->ahead ? search_ahead_next(lines->ahead) : read_block(lines);
	lines->taken = lines->next_mark = 0;
	lines->ended_before_block = lines->lines_ended;
	return lines->block;
}

static size_t within_limit(struct lines *lines, size_t len)
{
	if (len <= lines->max_length)
		return len;
	if (!lines->warned)
		stream_report(lines->stream, UNREAD_DAMAGED,
			      "line %ld: only the first %zu MiB of a line is read",
			      lines->lines_ended + 1, lines->max_length >> 20);
	lines->warned = true;
	return lines->max_length;
}

/* Keeps the unfinished line, and adds what the block has up to its next LF. */
static void refill(struct lines *lines)
{
	struct buffer *text = &lines->text;
	size_t kept = within_limit(lines, text->len - lines->start);

	if (lines->start)
		memmove(text->data, text->data + lines->start, kept);
	text->len = lines->searched = kept;
	lines->start = 0;
	if (lines->taken < lines->block->len || next_block(lines)) {
		const char *from = lines->block->bytes + lines->taken;
		size_t left = lines->block->len - lines->taken;
		const char *lf = memchr(from, '\n', left);

		buffer_add(text, from, lf ? (size_t)(lf + 1 - from) : left);
		lines->taken += text->len - kept;
	}
	buffer_text(text);
}

const char *lines_peek(struct lines *lines)
{
	/* A stream's first block is its head, which is terminated. */
	const char *start = next_block(lines) ? lines->block->bytes : "";

	return start + (strncmp(start, UTF8_BOM, 3) ? 0 : 3);
}

void lines_allow_length(struct lines *lines, size_t length)
{
	lines->max_length = length;
}

void lines_search(struct lines *lines, find_fn *find)
{
	lines->find = find;
	if (lines->has_lf && !lines->from_utf16)
		lines->ahead = search_ahead_start(lines->stream, find);
}

long lines_skip(struct lines *lines, int keep)
{
	struct block *block = lines->block;
	long passed = lines->lines_ended - lines->ended_before_block;

	if (!block || !lines->has_lf)
		return 0;
	if (!block->marks.len)
		block_search(block, lines->find);
	while (block->marks.at[lines->next_mark].line_ends < passed)
		lines->next_mark++;

	const struct mark *mark = &block->marks.at[lines->next_mark];
	long count = mark->line_ends - passed - keep;
	const char *to = block->bytes + mark->offset;

	if (count <= 0)
		return 0;
	for (int i = 0; i <= keep; i++)
		to = memrchr(block->bytes, '\n', to - block->bytes);
	lines->taken = to + 1 - block->bytes;
	lines->start = lines->text.len;
	lines->searched = 0;
	lines->lines_ended += count;
	return count;
}

/* The text up to the next CR, LF or NUL, which goes to *@ending. NULL at the end. */
static char *next_part(struct lines *lines, size_t *len, char *ending)
{
	for (;;) {
		char *part = lines->text.data + lines->start, *from = part + lines->searched;
		char *end = strchrnul(from, '\r');
		const char *text_end = lines->text.data + lines->text.len;

		/* An LF can only be the text's last byte. */
		if (end == text_end && end > from && end[-1] == '\n')
			end--;
		if (end == text_end && lines->block) {
			refill(lines);
			continue;
		}
		if (part == text_end)
			return NULL;
		*ending = *end;
		*len = within_limit(lines, end - part);
		if (*end)
			end++;
		else
			while (end < text_end && !*end)
				end++;
		lines->start = end - lines->text.data;
		lines->searched = 0;
		part[*len] = '\0';
		return part;
	}
}

char *lines_next(struct lines *lines, size_t *len)
{
	size_t length;
	char *line, ending;

	while ((line = next_part(lines, &length, &ending))) {
		long number = lines->lines_ended + 1;
		bool ends_line = ending == '\n' || (ending == '\r' && !lines->has_lf);

		lines->lines_ended += ends_line;
		if (!length && (!ends_line || number == lines->number))
			continue;
		lines->number = number;
		/* On any line, since files get joined. */
		if (length >= 3 && !memcmp(line, UTF8_BOM, 3)) {
			line += 3;
			length -= 3;
		}
		if (len)
			*len = length;
		return line;
	}
	return NULL;
}

long lines_number(const struct lines *lines)
{
	return lines->number;
}
