/* Turns the logs of kernels and programs into events, as docs/reference/logs.md says. */
#pragma once

#include "event/list.h"
#include "input/file/stream.h"

/*
 * A system log's OOM kills, crashes and GPU faults count only for processes that use RDMA, which
 * another of the inputs may show. A zeroed one is empty.
 */
struct log_jobs {
	struct table processes;
	struct event_list doubtful;
};

/* After the last log: delivers the events that count, unless @sink is NULL, and empties @jobs. */
void log_jobs_finish(struct log_jobs *jobs, const struct sink *sink);

/* What the user says of logs that do not say it themselves. Assumptions set `ts_guessed`. */
struct log_options {
	const char *zone; /* a zoneinfo name or "+01:00"; NULL assumes the local zone */
	int year;	  /* of the first date; 0 assumes the latest that the file's age allows */
	struct log_jobs *jobs; /* with NULL, those events are dropped */
};

bool log_zone_valid(const char *zone);

enum log_family {
	LOG_FAMILY_KERNEL = 1 << 0,
	LOG_FAMILY_ESXI = 1 << 1,
	LOG_FAMILY_DEVLINK = 1 << 2,
	LOG_FAMILY_APPLICATION = 1 << 3,
};

struct log_summary {
	long lines;	       /* or an export's rows */
	long recognised;       /* records that a pattern knew, harmless ones included */
	long unknown;	       /* log.unknown events */
	unsigned int families; /* a kernel's log counts even if it says nothing of RDMA */
};

/* Whether the name is that of source code, documentation or settings, which quote messages. */
bool log_name_is_unlikely(const char *name);

/*
 * Delivers the stream's events in the order of their first lines, but that of excerpt.h last, and
 * overwrites *@summary. Logs without dates take their clocks from *@next_clock.
 */
void log_read(struct stream *stream, const struct log_options *options, uint32_t *next_clock,
	      const struct sink *sink, struct log_summary *summary);

/* The `message` of a devlink health reporter's state. The caller frees it. */
char *describe_reporter(bool is_healthy, long long errors, long long recoveries);

/* For lines that arrive one by one. It copies @name, @options and @sink. */
struct log_parser *log_parser_new(const char *name, const struct log_options *options,
				  uint32_t *next_clock, const struct sink *sink);
/* Takes a line, or what one read of /dev/kmsg gave. Events may wait for the lines that follow. */
void log_parser_line(struct log_parser *parser, const char *line);
/* Delivers all that waits, even half a dump; so call it when the log has gone quiet. */
void log_parser_flush(struct log_parser *parser);
/* Drops what has not been flushed. */
void log_parser_free(struct log_parser *parser);
