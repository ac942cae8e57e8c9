#include "input/log/log.h"

#include <stdio.h>
#include <sys/param.h>

#include "input/file/lines.h"
#include "input/log/export.h"
#include "input/log/keywords.h"
#include "input/log/parser.h"
#include "input/log/pattern.h"

/* A few lines of the rest are parsed regardless, to follow the year and the reboots. */
#define SAMPLING_INTERVAL 4096
/* Lines kept from before a keyword, since its record may have begun there. */
#define LOOK_BACK 8
/* Room for a record's time, host and process. */
#define RECORD_HEAD_SIZE 160
#define MAX_HOSTS (1 << 18)

/* How the records of NCCL, PyTorch and UCX begin. */
#define INTERRUPTING_RECORD                                                                                     \
	"(?<! [\\w.-] ) [A-Za-z0-9][\\w.-]{0,63} : \\d+ : \\d+ \\s \\[ \\d+ \\] \\s (?= NCCL | \\S+ \\s NCCL )" \
	"| \\[ rank \\d+ \\] : | \\[ \\d{10} \\. \\d{6} \\] \\s \\[ [\\w.-]+ \\s* : \\d"

#define NOT_A_LOG                                                                                    \
	"\\. (?: [ch] | cc | [ch]pp | cu | py | pl | sh | go | rs | js | md | rst | html? | xml"     \
	"| ya?ml | conf | cfg | ini | rules | service | patch | diff | ids | spec ) (?: \\.old )? $" \
	"| [/:] (?: kallsyms | modules\\.\\w+ | (?:System\\.map|config-\\d)[^/]* | \\.\\w+_history ) $"

#define LIKELY_LOG \
	"(?i) (?: \\. (?: log | out | err | txt | [oe]\\d+ ) | std (?:out|err) | dmesg ) (?: [.-]\\w{1,8} ){0,2} $"

struct skipped_line {
	long number;
	struct buffer text;
};

struct prefilter {
	struct skipped_line skipped[LOOK_BACK]; /* a ring */
	size_t skipped_count;
	int awake_for; /* lines that are parsed even without a keyword */
	long next_sample;
	bool has_documents; /* JSON over many lines, whose start has no keyword */
};

static struct log_parser *new_parser(const char *name, const struct log_options *options,
				     int64_t written, uint32_t *next_clock, const struct sink *sink)
{
	struct log_parser *parser = xcalloc(1, sizeof(*parser));

	parser->name = xstrdup(name);
	parser->sink = *sink;
	parser->jobs = options->jobs;
	job_init(&parser->job, name);
	timing_init(&parser->timing, options, written, next_clock);
	return parser;
}

struct log_parser *log_parser_new(const char *name, const struct log_options *options,
				  uint32_t *next_clock, const struct sink *sink)
{
	return new_parser(name, options, 0, next_clock, sink);
}

void log_parser_free(struct log_parser *parser)
{
	if (!parser)
		return;
	buffer_free(&parser->paste.line);
	json_reader_free(&parser->json.reader);
	timing_free(&parser->timing);
	window_free(&parser->window);
	table_clear(&parser->notes);
	table_clear(&parser->hosts);
	queue_free(&parser->queue);
	draft_free(parser->excerpt.likeliest);
	free(parser->name);
	free(parser);
}

/*
 * Where a paste has lost its line ends, the kernel's next record begins at its time. Ranks that
 * share a file write into the middle of each other's lines.
 */
static char *find_next_record(char *message, const struct frame *frame)
{
	size_t len = strnlen(message, WINDOW_MESSAGE_MAX);
	struct match next;

	if (len && pattern_find(INTERRUPTING_RECORD, message + 1, len - 1, len, &next))
		return message + (next.start - message);
	if (frame->date.known || (frame->starts_record && !frame->has_uptime) ||
	    !pattern_find("\\s \\[ \\s* \\d{1,9} \\. \\d{6} \\] (?: \\s | $ )", message, len, len,
			  &next))
		return NULL;
	return message + (next.start - message) + 1;
}

/*
 * The end of one rank's line may stick to the front of another's host name. The lines before show
 * what the name is. Without them, one that follows a letter or digit cannot be trusted.
 */
static void mend_host(struct log_parser *parser, struct frame *frame, bool interrupts)
{
	char key[HOST_SIZE + 24];

	if (!*frame->host || !frame->pid || frame->is_system_log)
		return;
	for (char *host = frame->host; *host; host++) {
		size_t len = snprintf(key, sizeof(key), "%s %lld", host, (long long)frame->pid);

		if (table_find(&parser->hosts, key, interrupts ? strlen(host) : len)) {
			memmove(frame->host, host, strlen(host) + 1);
			return;
		}
	}
	if (interrupts) {
		*frame->host = '\0';
	} else if (table_size(&parser->hosts) < MAX_HOSTS) {
		snprintf(key, sizeof(key), "%s %lld", frame->host, (long long)frame->pid);
		table_intern(&parser->hosts, key);
		table_intern(&parser->hosts, frame->host);
	}
}

static void add_message(struct log_parser *parser, long number, const char *line,
			const char *message, const struct frame *frame)
{
	size_t len = strlen(message);
	const char *keyword = len > WINDOW_MESSAGE_MAX ? keywords_find(message, len) : NULL;

	if (keyword && keyword - message > WINDOW_MESSAGE_MAX / 2)
		message = keyword - WINDOW_MESSAGE_MAX / 8;
	parser->unreadable_times += frame->date.is_unreadable;
	window_add(parser, number, line, message, frame);
}

/* Returns whether the last record's framing shows that it starts one. */
static bool add_records(struct log_parser *parser, long number, char *line, char *message,
			struct frame *frame)
{
	mend_host(parser, frame, false);
	for (char *next; (next = find_next_record(message, frame));) {
		struct frame before = *frame;
		char head[RECORD_HEAD_SIZE], first = *next;

		*next = '\0';
		add_message(parser, number, line, message, frame);
		*next = first;
		line = next;
		/* Only the head, or a long line would be scanned again for each of its records. */
		copy_text(head, sizeof(head), line);
		message = line + (frame_parse(head, &(struct frame_history){}, frame) - head);
		frame->file_line = before.file_line;
		if (frame->has_uptime)
			memcpy(frame->host, before.host, sizeof(frame->host));
		else
			mend_host(parser, frame, first != '[' && before.starts_record);
	}
	add_message(parser, number, line, message, frame);
	return frame->starts_record;
}

static bool parse_pasted_line(struct log_parser *parser)
{
	char *line = paste_take(&parser->paste);
	struct frame frame;
	char *message = line + (frame_parse(line, &parser->history, &frame) - line);

	if (json_input_take(parser, parser->paste.number, message, &frame))
		return !parser->json.reader.pending;
	return add_records(parser, parser->paste.number, line, message, &frame);
}

void log_parser_add_row(struct log_parser *parser, long number, const char *text,
			const struct frame *outer)
{
	struct paste paste = {};

	for (size_t len; *text; text += len + !!text[len]) {
		struct frame frame;

		len = strcspn(text, "\n");
		paste.line.len = 0;
		buffer_add(&paste.line, text, len);
		buffer_text(&paste.line);

		char *line = paste_take(&paste);
		const char *message =
			frame_parse(line, &(struct frame_history){ .has_lines = true }, &frame);

		frame_add_outer(&frame, outer);
		if (len)
			add_records(parser, number, line, line + (message - line), &frame);
	}
	buffer_free(&paste.line);
}

static bool parse_line(struct log_parser *parser, const char *line, size_t len, long number)
{
	return paste_add(&parser->paste, line, len, number) && parse_pasted_line(parser);
}

static void end_record(struct log_parser *parser)
{
	if (parser->paste.continues)
		parse_pasted_line(parser);
	window_flush(parser);
}

void log_parser_line(struct log_parser *parser, const char *line)
{
	/* After a record's text, /dev/kmsg adds lines of properties. */
	parse_line(parser, line, strcspn(line, "\n"), ++parser->summary.lines);
	if (pattern_occurs("^ \\d+,\\d+,\\d+,", line))
		end_record(parser);
}

void log_parser_flush(struct log_parser *parser)
{
	end_record(parser);
	queue_flush(parser);
}

static void skip_line(struct prefilter *filter, const char *line, size_t len, long number)
{
	struct skipped_line *skipped = &filter->skipped[filter->skipped_count++ % LOOK_BACK];

	skipped->number = number;
	skipped->text.len = 0;
	buffer_add(&skipped->text, line, len);
}

static void look_back(struct log_parser *parser, struct prefilter *filter, const char *line)
{
	bool stands_alone = *line == '{' || frame_starts_record(line);
	size_t count = filter->skipped_count;

	filter->skipped_count = 0;
	if (stands_alone || count > LOOK_BACK)
		end_record(parser);
	if (stands_alone)
		return;
	for (size_t i = count - MIN(count, LOOK_BACK); i < count; i++) {
		struct skipped_line *skipped = &filter->skipped[i % LOOK_BACK];

		parse_line(parser, buffer_text(&skipped->text), skipped->text.len, skipped->number);
	}
}

static void filter_line(struct log_parser *parser, struct prefilter *filter, const char *line,
			size_t len, long number)
{
	bool opens_document = len == 1 && *line == '{';
	bool has_keyword = opens_document || keywords_find(line, len);
	bool is_sample = number >= filter->next_sample;

	filter->has_documents |= opens_document;
	if (is_sample)
		filter->next_sample = number + SAMPLING_INTERVAL;
	if (!has_keyword && !filter->awake_for && !is_sample) {
		skip_line(filter, line, len, number);
		return;
	}
	if (filter->skipped_count)
		look_back(parser, filter, line);

	bool starts_record = parse_line(parser, line, len, number);

	if (has_keyword || parser->json.reader.pending || is_in_paste(parser, number) ||
	    queue_awaits_rows(&parser->queue, number))
		filter->awake_for = WINDOW_LINES;
	else if (starts_record)
		filter->awake_for = 0;
	else if (filter->awake_for)
		filter->awake_for--;
}

bool log_name_is_unlikely(const char *name)
{
	return pattern_occurs(NOT_A_LOG, name);
}

static void read_lines(struct log_parser *parser, struct lines *lines)
{
	struct prefilter filter = {};
	const char *line;
	size_t len;

	lines_search(lines, keywords_find);
	while ((line = lines_next(lines, &len))) {
		filter_line(parser, &filter, line, len, lines_number(lines));
		if (!filter.awake_for && !filter.has_documents && lines_skip(lines, LOOK_BACK)) {
			end_record(parser);
			filter.skipped_count = 0;
		}
	}
	for (size_t i = 0; i < LOOK_BACK; i++)
		buffer_free(&filter.skipped[i].text);
}

void log_read(struct stream *stream, const struct log_options *options, uint32_t *next_clock,
	      const struct sink *sink, struct log_summary *summary)
{
	const char *name = stream->origin.name;
	struct log_parser *parser =
		new_parser(name, options, stream->origin.mtime, next_clock, sink);
	struct lines *lines = lines_open(stream);
	const char *start = lines_peek(lines);
	struct export export = { parser };

	parser->unread = stream->origin.unread;
	parser->is_member = !stream->origin.named_by_user;
	parser->may_be_excerpt = !parser->is_member;
	parser->may_be_other = parser->is_member && !pattern_occurs(LIKELY_LOG, name);
	if (export_read_json(&export, start, lines) || export_read_csv(&export, start, lines))
		export_flush(&export);
	else
		read_lines(parser, lines);
	parser->summary.lines = export.rows_read ?: lines_number(lines);
	log_parser_flush(parser);
	excerpt_finish(parser);
	*summary = parser->summary;
	if (parser->unreadable_times && (summary->recognised || summary->unknown))
		stream_report(
			stream, UNREAD_DAMAGED,
			"its dates are in a form that is ambiguous or not known, so lines have lost their times; ISO 8601 is safest");
	lines_close(lines);
	log_parser_free(parser);
}
