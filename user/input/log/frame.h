/* What stands before a line's message: times, hosts, tags, quoting and line numbers. */
#pragma once

#include <time.h>

#include "event/kind.h"
#include "util/alloc.h"

#define HOST_SIZE 128

struct date {
	bool known, has_year, has_zone;
	bool is_unreadable; /* there was one, in a form that is not known */
	struct tm civil;
	int64_t fraction; /* in nanoseconds */
	long zone_offset; /* seconds east of UTC */
};

/* A zeroed one says nothing. */
struct frame {
	struct date date;
	bool has_uptime;
	int64_t uptime;
	char host[HOST_SIZE], pod[HOST_SIZE], program[32];
	char relay[64]; /* the "node1: " that a parallel shell put before it */
	int64_t pid, rank;
	bool has_rank, has_torch_rank;
	long file_line; /* of an export's row, since those are parsed in another order */
	bool starts_record;
	enum level level;    /* by the logger's own mark, if it has one */
	bool is_info;	     /* and that mark is of information */
	bool is_system_log;  /* all its records are framed, so a bare line continues one */
	unsigned int family; /* enum log_family, if the framing tells */
};

/* What the lines before began with. A zeroed one is ready. */
struct frame_history {
	int64_t line_number;
	char relay[64]; /* a host, a rank or a file's name */
	bool has_lines, names_hosts, counts_lines;
};

/* Returns the message. */
const char *frame_parse(const char *line, struct frame_history *history, struct frame *frame);
/* As frame_parse() would say of a first line, but sooner. */
bool frame_starts_record(const char *line);
/* Adds what a journal or an export says of the line, in fields of their own. */
void frame_add_outer(struct frame *frame, const struct frame *outer);
/* A time by itself, as in an export's column. */
struct date frame_parse_time(const char *text);
/* For sources that give microseconds since 1970. */
void frame_set_epoch(struct frame *frame, int64_t microseconds);
