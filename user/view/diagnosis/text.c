/* The report for people. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "util/clock.h"
#include "util/text.h"
#include "view/diagnosis/report.h"
#include "view/text.h"

#define INCIDENTS_IN_FULL 10
#define LINES_OF_A_LIST 8
#define MARGIN 4
#define TIME_WIDTH 10

struct printer {
	struct output *out;
	const struct report *report;
	bool all;
	struct buffer line;
};

/* Events that read the same, apart from their QP. */
struct repeat {
	const struct symptom *first;
	int64_t count; /* with those that were folded before, as the timeline counts */
	size_t symptoms;
};

/* Prints ->line after @label, with its later lines under its first, and empties it. */
static void print_line(struct printer *printer, int margin, const char *label)
{
	int column = margin + strlen(label);

	buffer_printf(&printer->out->text, "%*s%s", margin, "", label);
	output_wrapped(printer->out, buffer_text(&printer->line), column, column);
	printer->line.len = 0;
}

static void print_text(struct printer *printer, int margin, const char *label, const char *text)
{
	buffer_add_text(&printer->line, text);
	print_line(printer, margin, label);
}

static void print_title(struct printer *printer, int margin, const char *title)
{
	buffer_add_char(&printer->out->text, '\n');
	output_style(printer->out, STYLE_BOLD);
	print_text(printer, margin, "", title);
	output_style(printer->out, STYLE_PLAIN);
}

/* On one line, to be copied. */
static void print_verbatim(struct printer *printer, int margin, enum style style)
{
	output_style(printer->out, style);
	buffer_printf(&printer->out->text, "%*s", margin, "");
	text_add_printable(&printer->out->text, buffer_text(&printer->line));
	output_style(printer->out, STYLE_PLAIN);
	buffer_add_char(&printer->out->text, '\n');
	printer->line.len = 0;
}

static void print_rest(struct printer *printer, size_t total, size_t shown)
{
	if (shown >= total)
		return;
	buffer_printf(&printer->line, "... and %zu more; --all shows them.", total - shown);
	print_line(printer, MARGIN, "");
}

static size_t limit_of(const struct printer *printer, size_t count)
{
	return printer->all || count <= LINES_OF_A_LIST + 1 ? count : LINES_OF_A_LIST;
}

static void print_quotation(struct printer *printer, const struct event *event, int margin)
{
	if (!event_has(event, F_FILE))
		return;
	buffer_printf(&printer->line, "%s:%" PRId64 ": %s", event_text(event, F_FILE),
		      event_number(event, F_LINE, 0),
		      event_has(event, F_LOG_TEXT) ? event_text(event, F_LOG_TEXT) : "");
	print_verbatim(printer, margin, STYLE_DIM);
}

static void add_spaced(struct buffer *line, void (*add)(struct buffer *, const struct event *),
		       const struct event *event, const char *before)
{
	size_t start = line->len;

	buffer_add_text(line, before);
	add(line, event);
	if (line->len == start + strlen(before))
		line->len = start;
}

static void print_repeat(struct printer *printer, const struct incident *incident,
			 const struct repeat *repeat)
{
	const struct symptom *symptom = repeat->first, *first = incident->first;
	struct buffer *line = &printer->line;
	char *time = symptom->is_timed && symptom->clock == first->clock ?
			     xasprintf("%+*.3f ", TIME_WIDTH - 1,
				       (double)(symptom->time - first->time) / SEC) :
			     xstrdup("- ");
	struct event event;

	symptom_event(symptom, &event);
	buffer_add_text(line, kinds[event.kind].name);
	if (symptom->host != first->host && symptom->host->name)
		buffer_printf(line, " on %s", symptom->host->name);
	if (symptom->adapter != incident->adapter)
		add_spaced(line, text_add_device, &event, " ");
	if (symptom->qp) {
		buffer_add_char(line, ' ');
		text_add_qpn(line, qp_number(symptom->qp, F_QPN));
	}
	if (!symptom->is_logged)
		add_spaced(line, text_add_owner, &event, " ");
	text_add_particulars(line, &event, DETAIL_BRIEF);
	if (event_has(&event, F_MESSAGE) &&
	    !(event_has(&event, F_FILE) &&
	      (event.kind == EV_LOG_UNKNOWN || event.kind == EV_APP_STATUS)))
		buffer_printf(line, ": %s", event_text(&event, F_MESSAGE));
	if (repeat->count > 1)
		buffer_printf(line, " (and %" PRId64 " more like it)", repeat->count - 1);
	output_style(printer->out, style_of_level(event.level));
	print_line(printer, MARGIN, time);
	output_style(printer->out, STYLE_PLAIN);
	print_quotation(printer, &event, MARGIN + strlen(time));
	free(time);
}

static struct repeat *repeat_for(struct table *repeats, const struct event *event,
				 const void *apart)
{
	static const enum field telling[] = { F_WC_STATUS, F_TYPE,    F_COMMAND,
					      F_STATUS,	   F_OUTCOME, F_VERB };
	struct buffer key = {};

	buffer_printf(&key, "%d %d %p", event->kind, event->level, apart);
	for (size_t i = 0; i < ARRAY_SIZE(telling); i++)
		buffer_printf(&key, " %s", event_text(event, telling[i]) ?: "");

	struct repeat *repeat = table_insert(repeats, key.data, key.len, sizeof(*repeat), NULL);

	buffer_free(&key);
	return repeat;
}

static void print_events(struct printer *printer, const struct incident *incident,
			 const char *title, const symptom_list *list)
{
	struct table repeats = {};
	size_t shown = 0, printed = 0;
	struct event event;

	if (!list->len)
		return;
	vec_for_each(symptom, list) {
		symptom_event(*symptom, &event);

		struct repeat *repeat =
			repeat_for(&repeats, &event, printer->all ? *symptom : NULL);

		if (!repeat->count)
			repeat->first = *symptom;
		repeat->count += (*symptom)->count;
		repeat->symptoms++;
	}
	print_title(printer, 2, title);
	table_for_each(struct repeat, repeat, &repeats) {
		if (!printer->all && printed++ == 2 * LINES_OF_A_LIST)
			break;
		print_repeat(printer, incident, repeat);
		shown += repeat->symptoms;
	}
	print_rest(printer, list->len, shown);
	table_clear(&repeats);
}

static void print_victims(struct printer *printer, const struct incident *incident)
{
	size_t count = incident->affected.len, shown = limit_of(printer, count);
	struct buffer *line = &printer->line;
	struct table owners = {}, peers = {};
	struct event identity;

	if (!count)
		return;
	vec_for_each(victim, &incident->affected) {
		const char *peer = qp_text(victim->qp, F_PEER);

		table_insert(&owners, &victim->qp->owner, sizeof(victim->qp->owner), 0, NULL);
		if (peer)
			table_insert(&peers, &peer, sizeof(peer), 0, NULL);
	}

	char *title = shown == count ?
			      xstrdup("Hit") :
			      xasprintf("Hit: %zu QPs of %zu owner%s, with %zu peer%s", count,
					table_size(&owners), plural(table_size(&owners)),
					table_size(&peers), plural(table_size(&peers)));

	print_title(printer, 2, title);
	for (const struct victim *victim = incident->affected.at;
	     victim < incident->affected.at + shown; victim++) {
		char label[16];

		qp_describe_with_last_peer(victim->qp, &identity);
		text_add_qpn(line, qp_number(victim->qp, F_QPN));
		add_spaced(line, text_add_device, &identity, " on ");
		if (victim->qp->host != incident->first->host && victim->qp->host->name)
			buffer_printf(line, " of %s", victim->qp->host->name);
		if (victim->qp->is_traced || !strstr(event_text(&identity, F_COMM) ?: "", "mlx"))
			add_spaced(line, text_add_owner, &identity, ", ");
		if (event_has(&identity, F_CONTAINER))
			buffer_printf(line, " in container %s", event_text(&identity, F_CONTAINER));
		add_spaced(line, text_add_peer, &identity, " -> ");
		snprintf(label, sizeof(label), "%-10s", victim_word(victim));
		print_line(printer, MARGIN, label);
	}
	print_rest(printer, count, shown);
	table_clear(&owners);
	table_clear(&peers);
	free(title);
}

static void print_support_facts(struct printer *printer, const struct incident *incident)
{
	static const struct {
		const char *label;
		enum field first, second;
		const char *joint;
	} rows[] = {
		{ "Adapter     ", F_ADAPTER, F_BOARD_ID, ", board " },
		{ "Firmware    ", F_FW_VER, F_NONE },
		{ "Driver      ", F_DRIVER, F_DRIVER_VERSION, " " },
		{ "Kernel      ", F_KERNEL, F_NONE },
		{ "ECN sends   ", F_ECN_NP, F_NONE },
		{ "ECN reacts  ", F_ECN_RP, F_NONE },
		{ "PFC         ", F_PFC, F_NONE },
	};
	const struct saved_event *facts = incident->facts;
	struct buffer missing = {};
	bool was_congested = false;

	print_title(printer, 2, "For the vendor");
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const char *value = saved_text(facts, rows[i].first);
		bool is_priorities = rows[i].first >= F_ECN_NP && !text_equal(value, "off");

		if (!value) {
			buffer_printf(&missing, "%s%s", missing.len ? ", " : "",
				      fields[rows[i].first].name);
			continue;
		}
		buffer_printf(&printer->line, "%s%s", is_priorities ? "on for priority " : "",
			      value);
		if (rows[i].second != F_NONE && saved_has(facts, rows[i].second))
			buffer_printf(&printer->line, "%s%s", rows[i].joint,
				      saved_text(facts, rows[i].second));
		print_line(printer, MARGIN, rows[i].label);
	}
	vec_for_each(episode, &incident->congestion)
		was_congested |= episode->kind == EV_CONGESTION;
	if (was_congested || incident->first->host->is_recorded)
		print_text(printer, MARGIN, "Congestion  ",
			   was_congested ? "yes, as told above" :
					   "none was recorded in the two minutes before");
	else
		buffer_printf(&missing, "%scongestion", missing.len ? ", " : "");
	if (missing.len)
		print_text(printer, MARGIN, "Not known   ", buffer_text(&missing));
	buffer_free(&missing);
}

static void print_advice(struct printer *printer, const struct incident_report *incident)
{
	if (incident->next_steps.len)
		print_title(printer, 2, "Next steps");
	vec_for_each(step, &incident->next_steps) {
		char *number = xasprintf("%td. ", step - incident->next_steps.at + 1);

		print_text(printer, MARGIN, number, step->message);
		if (step->shell) {
			buffer_add_text(&printer->line, step->shell);
			print_verbatim(printer, MARGIN + strlen(number) + 2, STYLE_GOOD);
		}
		free(number);
	}
}

/* Hosts that have no name of their own are told apart by their log or their boot. */
static void add_host(struct buffer *line, const struct incident *incident,
		     const struct model *model)
{
	const struct host *host = incident->host;
	const char *name = incident_host_name(incident);
	bool is_unclear = host->is_anonymous && model->hosts.len > 1;

	if (is_unclear && host->file)
		buffer_printf(line, ", %s of %s", name ?: "the host", host->file);
	else if (is_unclear && host->boot_id)
		buffer_printf(line, ", %s with boot id %s", name ?: "the host", host->boot_id);
	else if (name)
		buffer_printf(line, ", %s", name);
}

static void print_heading(struct printer *printer, const struct incident *incident, size_t number)
{
	struct buffer *line = &printer->line;
	int64_t start, end;

	buffer_printf(line, "Incident %zu: %s (%s)", number, causes[incident->cause].name,
		      confidence_names[incident->confidence]);
	add_host(line, incident, printer->report->diagnosis->model);
	if (incident_adapter(incident))
		buffer_printf(line, ", %s", adapter_name(incident_adapter(incident)));
	if (incident->is_undated) {
		buffer_add_text(line, ", at some time since boot");
	} else if (incident_times(incident, F_TS, &start, &end)) {
		buffer_add_text(line, ", ");
		clock_add_date(line, start);
	} else if (incident_times(incident, F_UPTIME, &start, &end)) {
		buffer_printf(line, ", %.1f s after boot", (double)start / SEC);
	}
	if (incident->outcome != OUTCOME_UNKNOWN)
		buffer_printf(line, ", %s", outcome_names[incident->outcome]);
	buffer_add_char(&printer->out->text, '\n');
	output_style(printer->out, style_of_level(incident->level));
	output_wrapped(printer->out, buffer_text(line), 0, 2);
	output_style(printer->out, STYLE_PLAIN);
	line->len = 0;
}

static void print_incident(struct printer *printer, const struct incident_report *report)
{
	const struct incident *incident = report->incident;

	print_events(printer, incident, "First cause", &incident->evidence);
	print_events(printer, incident, "Before it", &incident->before);
	print_events(printer, incident, "What followed", &incident->consequences);
	print_victims(printer, incident);
	if (report->findings.len)
		print_title(printer, 2, "Findings");
	vec_for_each(finding, &report->findings)
		print_text(printer, MARGIN, finding->is_certain ? "Known   " : "Likely  ",
			   finding->text);
	if (cause_in(incident->cause, DEVICE_FAILURES))
		print_support_facts(printer, incident);
	print_advice(printer, report);
}

static void print_skipped_incidents(struct printer *printer, size_t counts[CAUSE_COUNT])
{
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
		if (counts[cause])
			buffer_printf(&printer->line, "%s%zu of %s", printer->line.len ? ", " : "",
				      counts[cause], causes[cause].name);
		counts[cause] = 0;
	}
	if (!printer->line.len)
		return;
	buffer_add_char(&printer->out->text, '\n');
	print_line(printer, 0, "... and in between: ");
}

/* Those that report an error are told with their incidents. */
static void print_unknown_lines(struct printer *printer)
{
	symptom_list lines = {};
	struct event event;

	vec_for_each(line, &printer->report->diagnosis->unknown_lines)
		if (!(*line)->incident)
			vec_append(&lines, *line);

	size_t shown = limit_of(printer, lines.len);

	if (lines.len)
		print_title(printer, 0,
			    "RDMA lines that no pattern knows, and that report no error");
	for (size_t i = 0; i < shown; i++) {
		symptom_event(lines.at[i], &event);
		if (event_has(&event, F_FILE))
			print_quotation(printer, &event, 2);
		else
			print_text(printer, 2, "", event_text(&event, F_MESSAGE) ?: "");
	}
	print_rest(printer, lines.len, shown);
	vec_free(&lines);
}

static void print_sentences(struct printer *printer, const char *title, const sentences *list)
{
	if (list->len)
		print_title(printer, 0, title);
	vec_for_each(sentence, list)
		print_text(printer, 2, "- ", *sentence);
}

static void print_unread_files(struct printer *printer)
{
	const struct unread_list *unread = &printer->report->diagnosis->coverage->unread;
	size_t total = 0, shown = 0, passed_over = 0;

	for (enum unread_kind kind = 0; kind < UNREAD_KINDS; kind++)
		total += unread->total[kind];
	if (total)
		print_title(printer, 0, "Files that were not read in full");
	for (enum unread_kind kind = UNREAD_KINDS; kind-- > 0;) {
		vec_for_each(file, &unread->files) {
			if (file->kind != kind || (kind == UNREAD_PASSED_OVER && !printer->all &&
						   passed_over++ >= 2 * LINES_OF_A_LIST))
				continue;
			buffer_printf(&printer->line, "%s: %s", file->name, file->reason);
			print_line(printer, 2, "- ");
			shown++;
		}
	}
	if (shown == total)
		return;
	buffer_printf(&printer->line, "... and %zu more.", total - shown);
	print_line(printer, MARGIN, "");
}

static void print_incidents(struct printer *printer)
{
	const struct report *report = printer->report;
	size_t count = report->incidents.len, skipped[CAUSE_COUNT] = {};
	bool in_brief = !printer->all && count > INCIDENTS_IN_FULL;

	if (count > 1) {
		buffer_printf(
			&printer->line, "That is incident %td of %zu.%s",
			report->gravest - report->incidents.at + 1, count,
			in_brief ?
				" The others are in brief; --all, --since or a filter shows them in full." :
				"");
		print_line(printer, 0, "");
	}
	for (size_t i = 0; i < count && output_keep_up(printer->out); i++) {
		const struct incident_report *each = &report->incidents.at[i];

		if (in_brief && each != report->gravest && i >= INCIDENTS_IN_FULL &&
		    i < count - INCIDENTS_IN_FULL) {
			skipped[each->incident->cause]++;
			continue;
		}
		print_skipped_incidents(printer, skipped);
		print_heading(printer, each->incident, i + 1);
		if (count > 1)
			print_text(printer, 2, "", each->message);
		if (!in_brief || each == report->gravest)
			print_incident(printer, each);
	}
}

void report_print_text(struct output *out, const struct report *report, bool all)
{
	struct printer printer = { out, report, all };

	output_style(out, STYLE_BOLD);
	print_text(&printer, 0, "", report->summary);
	output_style(out, STYLE_PLAIN);
	print_incidents(&printer);
	print_unknown_lines(&printer);
	print_unread_files(&printer);
	print_sentences(&printer, "Also seen", &report->notes);
	print_sentences(&printer, "What these inputs could not have shown", &report->blind_spots);
	buffer_free(&printer.line);
}
