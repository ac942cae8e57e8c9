#include "input/log/frame.h"

#include "input/log/family.h"
#include "input/log/months.h"
#include "util/clock.h"

#define MAX_LAYERS 16
/* An "uptime" of over 30 years is a time since 1970. */
#define FIRST_EPOCH_SECOND 1000000000

#define MONTH "(?<month_name> Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec )"
/* In any language: see months.h. */
#define ANY_MONTH "(?<month_name> [A-Za-z\\x80-\\xff]{3,12} \\.? | \\d\\d? [\\x80-\\xff]{3} )"
#define WEEKDAY "(?: Mon|Tue|Wed|Thu|Fri|Sat|Sun )"
#define TIME \
	"(?<hour>\\d\\d?) : (?<minute>\\d\\d) : (?<second>\\d\\d) (?: [.,] (?<fraction>\\d+) )?"
#define ZONE "(?: \\s? (?<zone> Z\\b | UTC | GMT | [+-]\\d\\d:?\\d\\d ) )?"
#define HOST "(?<host> (?!\\d+\\s) [A-Za-z0-9][\\w.-]* )"
#define NO_LEVEL \
	"(?! (?i: info | debug | warn (?:ing)? | error | fatal | critical | fail (?:ed|ure) ) \\b [^.-] )"
#define TAG "(?<program> [A-Za-z/(][\\w./@()-]* ) (?: \\[ (?<pid>\\d+) \\] )? : (?:\\s|$)"

/* "rdma.c:120:" is part of a message, unlike "messages.log:120:". */
#define NO_SOURCE_FILE "(?! [\\w./-]+ \\. (?: c | cc | cu | cpp | h | inl ) : )"

enum layer_flag {
	STARTS = 1 << 0,     /* only the first line of a record has it */
	SYSTEM = 1 << 1,     /* see is_system_log */
	AFTER_TIME = 1 << 2, /* counts only straight after a time, and not if a message starts so */
	DOUBTFUL = 1 << 3,   /* could be the message's own text: see frame_parse() */
	FIRST_PROCESS = 1 << 4, /* counts only if no layer has named a process */
};

struct layer {
	const char *pattern;
	unsigned int flags;
	enum log_family family;
};

/* A line may have any of these, in any order. At each step the first that fits is taken off. */
static const struct layer layers[] = {
	/* dmesg, pstore and consoles, with the delta of -d and the caller's id. */
	{ "\\[ \\s* (?<seconds>\\d{10}) \\. (?<fraction>\\d+) \\]", STARTS },
	{ "\\[ \\s* (?<seconds>\\d+) \\. (?<fraction>\\d{3,9}) \\s* (?: <[\\s\\d.]+> )? \\]"
	  "(?: \\s? \\[ \\s* [TC]\\d+ \\] )?",
	  STARTS | SYSTEM, LOG_FAMILY_KERNEL },
	/* /dev/kmsg */
	{ "\\d{1,4} , \\d+ , (?<microseconds>\\d+) , [-c+] [^;]* ;", STARTS | SYSTEM,
	  LOG_FAMILY_KERNEL },
	/* dmesg -T, -H, -x and -r. */
	{ "\\[ \\S{1,8} \\s+" ANY_MONTH "\\s+ (?<day>\\d+) \\s" TIME
	  "\\s (?<year>\\d{4}) (?: \\s* <[\\s\\d.]+> )? \\]",
	  STARTS | SYSTEM, LOG_FAMILY_KERNEL },
	{ "\\[ (?:" MONTH "\\s? (?<day>\\d+) \\s (?<hour>\\d\\d) : (?<minute>\\d\\d)"
	  "| \\s* \\+ \\d+\\.\\d+ ) \\]",
	  STARTS | SYSTEM, LOG_FAMILY_KERNEL },
	{ "kern \\s* : [a-z]+ \\s* : \\s", STARTS | SYSTEM, LOG_FAMILY_KERNEL },
	{ "< \\d{1,3} > (?: 1\\s (?=\\d{4}-) )? (?= [\\[\\w] )", STARTS },
	/* nfs-ganesha, which puts the day first. */
	{ "(?<day>\\d\\d) / (?<month>\\d\\d) / (?<year>\\d{4}) \\s" TIME ZONE
	  "(?: \\s:\\s (?: epoch\\s\\w+\\s:\\s )?" HOST "\\s (?: :\\s [\\w.]+- )? (?<pid>\\d+)"
	  "\\[ [^]]* \\] )?",
	  STARTS },
	/* ISO times; journalctl -o short-full adds the weekday and the zone's abbreviation. */
	{ WEEKDAY "\\s (?<year>\\d{4}) - (?<month>\\d\\d) - (?<day>\\d\\d) \\s" TIME ZONE
		  "(?: \\s [A-Z]{3,5} (?=\\s) )?",
	  STARTS },
	{ "\\[? (?<year>\\d{4}) [-/] (?<month>\\d\\d) [-/] (?<day>\\d\\d) [T_\\s]" TIME ZONE
	  "\\]? :? (?: \\s std(?:out|err) \\s [FP] \\s )?",
	  STARTS },
	/* OpenSM, whose microseconds follow a blank. */
	{ MONTH "\\s+ (?<day>\\d\\d?) \\s (?<hour>\\d\\d) : (?<minute>\\d\\d) : (?<second>\\d\\d)"
		"\\s (?<fraction>\\d{6}) \\s (?= \\[ )",
	  STARTS },
	/* Kibana */
	{ ANY_MONTH "\\s (?<day>\\d\\d?) , \\s (?<year>\\d{4}) \\s (?: @ \\s )?" TIME
		    "(?! [\\d.]* \\s? [AP]M )",
	  STARTS },
	/* Syslog, journalctl and GPFS; journalctl -o short-unix; Grafana's text. */
	{ "(?:" WEEKDAY "\\s )?" MONTH "\\s+ (?<day>\\d\\d?) \\s (?: (?<year>\\d{4}) \\s )?" TIME
	  "(?: \\s (?<year>20\\d\\d) :? (?=\\s) )?",
	  STARTS },
	{ ANY_MONTH "\\s+ (?<day>\\d\\d) \\s" TIME "(?= \\s \\S+ \\s \\S+ : )", STARTS },
	{ "\\d{13} (?: \\d{6} )? \\s+ (?= \\d{4}-\\d\\d- )", STARTS },
	{ "(?<seconds>\\d{10}) \\. (?<fraction>\\d{6}) \\s", STARTS },
	{ "(?:" HOST "\\s )? (?: kern\\.[a-z]+ \\s )? kernel (?: : | (?:\\s-){3} ) (?:\\s|$)",
	  STARTS | SYSTEM, LOG_FAMILY_KERNEL },
	/* ESXi */
	{ "(?:" HOST "\\s )? (?: [A-Z][a-z] \\(\\d+\\) \\+? \\s )? vmk(?:ernel|warning|alert) :",
	  STARTS | SYSTEM, LOG_FAMILY_ESXI },
	{ "cpu\\d+ : \\d+ (?: \\s opID=\\w+ )? \\) (?: (?:WARNING|ALERT) : )?", STARTS | SYSTEM,
	  LOG_FAMILY_ESXI },
	/* A time of day alone, as build servers add. It places nothing. */
	{ "\\[? [012]\\d : [0-5]\\d : [0-5]\\d (?: \\.\\d+ )? \\]? \\s" },
	/* Job launchers: mpirun, Horovod, torchrun, Ray, docker compose and kubectl. */
	{ "\\[ (?: \\d+, )? (?<rank>\\d{1,7}) \\] <std(?:out|err)> :?"
	  "| \\[ (?<torch>rank) (?<rank>\\d{1,7}) \\] : | \\[ default \\d+ \\] :",
	  0, LOG_FAMILY_APPLICATION },
	{ "\\( \\w+ \\s pid=\\d+ [^)]* \\) | [a-z][\\w.-]* [-_]\\d+ \\s+ \\| \\s"
	  "| \\[ pod/ (?<pod> [\\w.-]+ ) / [\\w.-]+ \\]" },
	/* PyTorch leaves out the month's zero. */
	{ "\\[ (?: (?<info>I) | (?<warning>W) | (?<error>[EF]) ) (?: (?<month>\\d\\d?) (?<day>\\d\\d) \\s" TIME
	  ")? \\s (?= \\w+ \\.[ch]pp : )",
	  STARTS },
	/* NCCL, UCX and glog. */
	{ HOST ": (?<pid>\\d+) : \\d+ \\s (?: \\[ -?\\d+ \\] | $ )", STARTS },
	{ "\\[ (?! [0-9a-f]{4}:[0-9a-f]{4}\\] ) (?<host> [A-Za-z0-9.-]+ ) \\s* : (?<pid>\\d+) \\s* (?: : \\s* \\w+ \\s* ){0,2} \\]",
	  STARTS },
	{ "(?: (?<info>I) | (?<warning>W) | (?<error>[EF]) ) (?<year>\\d{4})? (?<month>\\d\\d) (?<day>\\d\\d) \\s" TIME
	  "(?: \\s+ \\d+ \\s )?",
	  STARTS },
	/* PSM puts no blank between its "host.pid" and the message. Hydra's rank may come first. */
	{ "(?: \\[ (?<rank>\\d{1,7}) \\] \\s )? (?<host> [A-Za-z][\\w.-]* ) \\. (?<pid>\\d{3,7})"
	  "(?= PSM | [A-Z][a-z]+ \\s | (?: hf[ip] | ips | psm\\w? ) _ )",
	  STARTS },
	{ NO_LEVEL "(?! ibv_ | rdma_ | fi_ )" HOST "\\s" NO_LEVEL TAG,
	  STARTS | SYSTEM | AFTER_TIME },
	/* Line numbers, from an editor, cat -n or grep -n; srun's ranks look the same. */
	{ NO_SOURCE_FILE
	  "(?: [\\w./-]* [./] [\\w.-]+ : )? (?! \\d{4}-\\d\\d- | \\d+:\\(pid ) (?<line_number> 0 | [1-9]\\d{0,8} )"
	  "(?: (?<tab>\\t) | [.)]? \\s | [:|-] | $ )",
	  DOUBTFUL },
	/* grep's file name, and a parallel shell's host. */
	{ NO_SOURCE_FILE "(?! pci/ | NET/ ) [\\w.-]* / [\\w./-]+ : | [\\w.-]+ \\.(?:log|txt|out) :",
	  DOUBTFUL },
	{ "(?<host> [A-Za-z0-9][A-Za-z0-9.-]* ) : (?:\\s|$)", DOUBTFUL },
	/* NCCL in the middle of another's line, or with its numbers blanked out. */
	{ "(?! \\{ ) (?= .* (?: NCCL\\s[WI] | \\]\\s [\\w/]+ \\.c[cu]? :\\d ) ) .*? (?<![\\w.-])" HOST
	  ": (?: (?<pid>\\d+) : \\d+ | [\\w:]+ ) \\s \\[ -?\\d+ \\]",
	  STARTS | FIRST_PROCESS },
};

static int64_t fraction_of(const struct match *match)
{
	const struct group *digits = match_group(match, "fraction");
	int64_t fraction = 0, unit = SEC / 10;

	for (size_t i = 0; digits && i < digits->len; i++, unit /= 10)
		fraction += (digits->text[i] - '0') * unit;
	return fraction;
}

void frame_set_epoch(struct frame *frame, int64_t microseconds)
{
	time_t second = microseconds / 1000000;

	if (microseconds <= 0 || second >= TIME_LIMIT / SEC)
		return;
	frame->date = (struct date){ true, true, true, .fraction = microseconds % 1000000 * USEC };
	gmtime_r(&second, &frame->date.civil);
}

static void take_seconds(const struct match *match, struct frame *frame)
{
	int64_t seconds = match_number(match, "seconds", -1);
	int64_t microseconds = match_number(match, "microseconds", -1);

	if (seconds >= 0 && seconds < TIME_LIMIT / SEC)
		microseconds = seconds * 1000000 + fraction_of(match) / USEC;
	if (microseconds / 1000000 >= FIRST_EPOCH_SECOND) {
		frame_set_epoch(frame, microseconds);
	} else if (microseconds >= 0) {
		frame->has_uptime = true;
		frame->uptime = microseconds * USEC;
	}
}

/* The program's own time beats a collector's, unless it would need more guessing. */
static bool is_as_good(const struct date *inner, const struct date *outer)
{
	return inner->known && inner->has_year >= outer->has_year &&
	       inner->has_zone >= outer->has_zone;
}

static void take_date(const struct match *match, struct frame *frame)
{
	int month = match_number(match, "month", 0), day = match_number(match, "day", 0) % 100;
	struct date date = { true, match_group(match, "year"), .fraction = fraction_of(match) };
	char text[16];

	if (match_copy(match, "month_name", text, sizeof(text)) && !(month = month_by_name(text)))
		frame->date.is_unreadable = !frame->date.known;
	date.civil = (struct tm){
		.tm_year = match_number(match, "year", 1900) - 1900,
		.tm_mon = month - 1,
		.tm_mday = day,
		.tm_hour = match_number(match, "hour", 0),
		.tm_min = match_number(match, "minute", 0),
		.tm_sec = match_number(match, "second", 0),
	};
	if (month < 1 || month > 12 || day < 1 || day > 31 || date.civil.tm_hour > 23 ||
	    date.civil.tm_min > 59 || date.civil.tm_sec > 60)
		return;
	if (match_copy(match, "zone", text, sizeof(text))) {
		struct tm zone = {};

		date.has_zone = (*text != '+' && *text != '-') || strptime(text, "%z", &zone);
		date.zone_offset = zone.tm_gmtoff;
	}
	if (is_as_good(&date, &frame->date))
		frame->date = date;
}

static void take_layer(const struct layer *layer, const struct match *match, struct frame *frame)
{
	take_seconds(match, frame);
	if (match_group(match, "day"))
		take_date(match, frame);
	match_copy(match, "host", frame->host, sizeof(frame->host));
	match_copy(match, "program", frame->program, sizeof(frame->program));
	match_copy(match, "pod", frame->pod, sizeof(frame->pod));
	frame->rank = match_number(match, "rank", frame->rank);
	frame->has_rank |= !!match_group(match, "rank");
	frame->has_torch_rank |= !!match_group(match, "torch");
	frame->pid = match_number(match, "pid", frame->pid);
	frame->is_info |= !!match_group(match, "info");
	if (match_group(match, "warning"))
		frame->level = LEVEL_WARN;
	if (match_group(match, "error"))
		frame->level = LEVEL_ERROR;
	frame->starts_record |= !!(layer->flags & STARTS);
	frame->is_system_log |= !!(layer->flags & SYSTEM);
	if (layer->family && !frame->family)
		frame->family = layer->family;
}

static const struct layer *find_layer(const char *text, const struct frame *frame, bool after_time,
				      struct match *match)
{
	size_t len = strlen(text);

	for (const struct layer *layer = layers; layer < layers + ARRAY_SIZE(layers); layer++) {
		if ((layer->flags & AFTER_TIME) && !after_time)
			continue;
		if ((layer->flags & FIRST_PROCESS) && frame->pid && !frame->is_system_log)
			continue;
		if ((layer->flags & DOUBTFUL) && frame->is_system_log)
			continue;
		if (!pattern_find(layer->pattern, text, len, 0, match))
			continue;
		/* After the kernel's time, "block sda:" is no host and tag; "node sshd[7]:" is. */
		if ((layer->flags & AFTER_TIME) && frame->is_system_log &&
		    (*frame->host || !match_group(match, "pid")))
			continue;
		if ((layer->flags & (AFTER_TIME | DOUBTFUL)) && family_speaks_first(text))
			return NULL;
		return layer;
	}
	return NULL;
}

/* Whether a doubtful layer goes on from the lines before: the next number, or the same words. */
static bool follows_history(const struct match *match, const struct frame_history *before,
			    struct frame_history *now)
{
	int64_t number = match_number(match, "line_number", -1);
	struct group whole = { .text = match->start, .len = match->end - match->start };
	bool is_first = !*now->relay;

	if (number >= 0 && !now->line_number) {
		now->line_number = number;
		if ((before->line_number && number == before->line_number + 1) ||
		    match_group(match, "tab"))
			return true;
	}
	if (!is_first)
		return false;
	group_copy(&whole, now->relay, sizeof(now->relay));
	now->names_hosts = match_group(match, "host");
	if (now->names_hosts && !pattern_occurs("^ (?! 0x | mlx ) .* \\d", now->relay))
		return false;
	if (now->names_hosts && before->names_hosts)
		return !strncmp(now->relay, before->relay,
				1 + strcspn(now->relay + 1, "0123456789"));
	/* The first line cannot be the rest of another. */
	return !before->has_lines || !strcmp(now->relay, before->relay);
}

static const char *skip_quoting(const char *text)
{
	return text + strspn(text, " \t>|");
}

/*
 * A doubtful layer counts if a sure one or a known message follows it, or if it goes on from the
 * lines before. Otherwise it stays in the message.
 */
static const char *parse(const char *line, struct frame_history *history, struct frame *frame,
			 bool stops_at_start)
{
	const char *text = skip_quoting(line), *message = text;
	struct frame_history now = {};
	struct frame tried = {};
	bool after_time = false;
	struct match match;

	*frame = tried;
	for (int depth = 0; depth < MAX_LAYERS && *text; depth++) {
		const struct layer *layer = find_layer(text, &tried, after_time, &match);

		if (!layer)
			break;

		bool sure = !(layer->flags & DOUBTFUL) ||
			    (follows_history(&match, history, &now) && text == message);

		take_layer(layer, &match, &tried);
		if (now.names_hosts)
			memcpy(tried.relay, now.relay, sizeof(tried.relay));
		after_time = match_group(&match, "hour") || match_group(&match, "seconds");
		text = tried.starts_record ? match.end + strspn(match.end, " \t") :
					     skip_quoting(match.end);
		if (sure) {
			*frame = tried;
			message = text;
			now.counts_lines = now.line_number;
		}
		if (stops_at_start && frame->starts_record)
			break;
	}
	if (text != message && family_speaks_first(text)) {
		*frame = tried;
		message = text;
		now.counts_lines = now.line_number;
	}
	/* A line that was wrapped after the prefixes were added has none, and must not end them. */
	now.names_hosts = *frame->relay;
	if (history->counts_lines && !now.line_number) {
		now.line_number = history->line_number;
		now.counts_lines = true;
	}
	if (now.names_hosts || !history->names_hosts)
		*history = now;
	history->has_lines = true;
	return message;
}

const char *frame_parse(const char *line, struct frame_history *history, struct frame *frame)
{
	return parse(line, history, frame, false);
}

bool frame_starts_record(const char *line)
{
	struct frame frame;

	parse(line, &(struct frame_history){}, &frame, true);
	return frame.starts_record;
}

void frame_add_outer(struct frame *frame, const struct frame *outer)
{
	if (!is_as_good(&frame->date, &outer->date))
		frame->date = outer->date;
	if (outer->has_uptime) {
		frame->has_uptime = true;
		frame->uptime = outer->uptime;
	}
	/* A syslog line names its host better than the collector does, and a container worse. */
	if (*outer->host && !(frame->is_system_log && *frame->host))
		memcpy(frame->host, outer->host, sizeof(frame->host));
	if (*outer->pod)
		memcpy(frame->pod, outer->pod, sizeof(frame->pod));
	if (*outer->program)
		memcpy(frame->program, outer->program, sizeof(frame->program));
	frame->pid = outer->pid ? outer->pid : frame->pid;
	frame->family = outer->family ? outer->family : frame->family;
	frame->is_system_log |= outer->is_system_log;
	frame->file_line = outer->file_line;
	frame->starts_record = true;
}

struct date frame_parse_time(const char *text)
{
	struct frame frame = {};
	struct match match;

	/* Seconds since 1970, or any of their thousandths. */
	if (pattern_find("(?<seconds>\\d{10}) \\.? (?<fraction>\\d*) $", text, strlen(text), 0,
			 &match)) {
		take_seconds(&match, &frame);
		return frame.date;
	}
	/* A spreadsheet's 10/02/2026 could be either of two days. */
	if (pattern_occurs("^ \\d\\d? [/.] \\d\\d? [/.] | [AP]M $", text))
		return frame.date;
	frame_parse(text, &(struct frame_history){}, &frame);
	return frame.date;
}
