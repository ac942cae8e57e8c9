/* What the tests of logs share: reading a text, and its events as lines to compare. */
#pragma once

#include "fixture.h"

#include "input/log/log.h"

#define WRITTEN (1900000000 * SEC) /* 2030-03-17 */
#define SHOW(...) ((const enum field[]){ __VA_ARGS__, F_NONE })

struct reading {
	struct log_options options;
	const char *member;	  /* its name in a bundle, if it is in one */
	const enum field *shown;  /* NULL for all but the hidden; F_T stands for clock and time */
	const enum field *hidden; /* besides those that only say where the text was */
	struct log_summary summary;
	struct buffer events;
};

static inline bool is_among(enum field field, const enum field *list)
{
	for (; list && *list != F_NONE; list++)
		if (*list == field)
			return true;
	return false;
}

static inline void add_field(struct buffer *out, const struct event *event, enum field field)
{
	buffer_printf(out, " %s=", fields[field].name);
	if (field_is_text(field))
		buffer_add_text(out, event_text(event, field));
	else if (fields[field].type == TYPE_TIME)
		clock_add_iso(out, event->values[field].number);
	else if (fields[field].type == TYPE_SECONDS)
		clock_add_seconds(out, event->values[field].number);
	else if (fields[field].type == TYPE_HEX)
		buffer_printf(out, "%#llx", (long long)event->values[field].number);
	else
		buffer_add_int(out, event->values[field].number);
}

static inline void add_event(void *context, struct event *event)
{
	struct reading *reading = context;
	const enum field *where = SHOW(F_VIA, F_FILE, F_LOG_TEXT, F_MESSAGE);

	assert_true(event_is(event, F_VIA, "log") && event_has(event, F_FILE) &&
		    event_has(event, F_LINE) && event_has(event, F_LOG_TEXT));
	buffer_printf(&reading->events, "%s %s", kinds[event->kind].name,
		      level_names[event->level]);
	if (is_among(F_T, reading->shown))
		buffer_printf(&reading->events, " %u@%lld", event->clock, event->time / SEC);
	for_each_field(field, event)
		if (reading->shown ? is_among(field, reading->shown) :
				     !is_among(field, where) && !is_among(field, reading->hidden))
			add_field(&reading->events, event, field);
	buffer_add_char(&reading->events, '\n');
}

/* The caller frees the result. */
static inline char *read_log(const char *text, struct reading *reading)
{
	struct stream *stream = stream_new(
		&(struct stream_origin){ reading->member ? reading->member : "log", -1, WRITTEN,
					 !reading->member, give_text_once, &text });
	uint32_t next_clock = 1;

	reading->events = (struct buffer){};
	log_read(stream, &reading->options, &next_clock, &(struct sink){ add_event, reading },
		 &reading->summary);
	stream_free(stream);
	return (char *)buffer_text(&reading->events);
}

static inline void check_log(const char *text, struct reading reading, const char *expected)
{
	char *events = read_log(text, &reading);

	assert_string_equal(events, expected);
	free(events);
}
