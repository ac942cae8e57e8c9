/* The incidents, with marks and tracks in place of the events and QPs that they cite. */
#include <inttypes.h>
#include <sys/param.h>

#include "view/html_data.h"
#include "view/json.h"

/* The cause's own event, or else the first of the others that is drawn, or NULL. */
static const struct symptom *first_drawn(const struct page_data *page,
					 const struct incident *incident)
{
	if (drawing_citation(page->drawing, incident->first)->track)
		return incident->first;
	vec_for_each(member, &incident->members)
		if (drawing_citation(page->drawing, *member)->track)
			return *member;
	return NULL;
}

/* Its members may lie on other axes too. */
static void add_extent(struct page_data *page, const struct incident *incident,
		       const struct symptom *anchor)
{
	const struct citation *drawn = drawing_citation(page->drawing, anchor);
	const struct axis *axis = drawn->track->track.group->axis;
	int64_t start = drawn->time, end = start;

	vec_for_each(member, &incident->members) {
		const struct citation *other = drawing_citation(page->drawing, *member);

		if (other->track && other->track->track.group->axis == axis) {
			start = MIN(start, other->time);
			end = MAX(end, other->time);
		}
	}
	if (axis->type == AXIS_UTC && anchor == incident->first) {
		start = MIN(start, incident->start);
		end = MAX(end, incident->end);
	}
	json_number(page->out, "mark", drawn->mark);
	json_number(page->out, "start", page_time(axis, start));
	json_number(page->out, "end", page_time(axis, end));
}

/* Each is a mark, and how many events it stands for here. Returns how many are not drawn. */
static size_t add_citations(struct page_data *page, const char *key, const symptom_list *cited)
{
	struct table counts = {};
	size_t unseen = 0;

	vec_for_each(symptom, cited) {
		const struct citation *drawn = drawing_citation(page->drawing, *symptom);

		if (drawn->track)
			*(int64_t *)table_insert(&counts, &drawn->mark, sizeof(drawn->mark),
						 sizeof(int64_t), NULL) += (*symptom)->count;
		else
			unseen++;
	}
	json_open(page->out, key, '[');
	table_for_each(int64_t, count, &counts) {
		json_open(page->out, NULL, '[');
		json_number(page->out, NULL, *(const size_t *)table_key(count));
		json_number(page->out, NULL, *count);
		json_close(page->out, ']');
	}
	json_close(page->out, ']');
	table_clear(&counts);
	return unseen;
}

/* As `postmortem` has it in an incident's heading. */
static void add_time(struct buffer *out, const struct incident *incident)
{
	struct buffer text = {};
	int64_t start, end;

	if (incident->is_undated)
		buffer_add_text(&text, "at some time since boot");
	else if (incident_times(incident, F_TS, &start, &end))
		clock_add_date(&text, start);
	else if (incident_times(incident, F_UPTIME, &start, &end))
		buffer_printf(&text, "%.1f s after boot", (double)start / SEC);
	json_text(out, "when", buffer_text(&text));
	buffer_free(&text);
}

static void add_affected(struct page_data *page, const struct incident *incident)
{
	json_number(page->out, "qps", incident->affected.len);
	json_open(page->out, "affected", '[');
	vec_for_each(victim, &incident->affected) {
		const struct marked_track *track = drawing_track(victim->qp);

		if (!track)
			continue;
		json_open(page->out, NULL, '{');
		json_number(page->out, "track", track->number);
		json_text(page->out, "word", victim_word(victim));
		json_close(page->out, '}');
	}
	json_close(page->out, ']');
}

/* The versions and settings, and the codes that only the vendor can look up. */
static void add_vendor_facts(struct page_data *page, const struct incident *incident)
{
	static const enum field wanted[] = { F_VENDOR_ERR,    F_COMMAND,    F_CMD_STATUS,
					     F_CMD_SYNDROME,  F_SYND,	    F_EXT_SYND,
					     F_SEVERITY,      F_RFR,	    F_IRISC_INDEX,
					     F_HW_ID,	      F_ASSERT_VAR, F_ASSERT_EXIT_PTR,
					     F_ASSERT_CALLRA, F_FW_TIME,    F_FATAL_SENSOR,
					     F_SENSORS,	      F_AER_STATUS, F_VMK_STATUS,
					     F_KERNEL,	      F_ADAPTER,    F_BOARD_ID,
					     F_FW_VER,	      F_DRIVER,	    F_DRIVER_VERSION,
					     F_ECN_NP,	      F_ECN_RP,	    F_PFC };
	struct event all, facts;

	event_load(&all, incident->facts);
	event_init(&facts, all.kind, all.level);
	if (cause_in(incident->cause, DEVICE_FAILURES) || event_has(&all, F_VENDOR_ERR) ||
	    event_has(&all, F_CMD_SYNDROME))
		for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
			event_copy_field(&facts, &all, wanted[i]);
	json_number(page->out, "facts", field_pool_add(&page->pool, &facts, PART_FACTS));
}

static void add_incident(struct page_data *page, const struct incident_report *report,
			 const struct symptom *anchor)
{
	const struct incident *incident = report->incident;
	struct buffer *out = page->out;

	json_open(out, NULL, '{');
	incident_add_json_words(out, report, json_printable);
	json_bool(out, "gravest", report == page->report->diagnosis->gravest);
	add_time(out, incident);
	page_add_host(page, "firstHost", incident->host);
	if (incident->culprit.host)
		page_add_host(page, "culpritHost", incident->culprit.host);
	if (saved_has(incident->first->event, F_LINE))
		json_number(out, "line", saved_number(incident->first->event, F_LINE, 0));
	add_vendor_facts(page, incident);
	add_extent(page, incident, anchor);
	add_affected(page, incident);
	if (incident->first->holdup)
		html_add_ranks(page, incident->first->holdup,
			       drawing_citation(page->drawing, anchor)->track->track.group->axis);

	size_t unseen = add_citations(page, "evidence", &incident->evidence);

	unseen += add_citations(page, "before", &incident->before);
	unseen += add_citations(page, "consequences", &incident->consequences);
	json_number(out, "unseen", unseen);
	json_close(out, '}');
}

/* Those that report an error are told with their incidents. */
static void add_unknown_lines(struct buffer *out, const symptom_list *lines)
{
	size_t count = 0;

	json_open(out, "unknownLines", '[');
	vec_for_each(line, lines) {
		const struct saved_event *event = (*line)->event;

		if ((*line)->incident || count++ >= LONGEST_LIST)
			continue;

		char *text = xasprintf("%s:%" PRId64 ": %s", (*line)->file ?: "",
				       saved_number(event, F_LINE, 0),
				       saved_text(event, F_LOG_TEXT) ?: "");

		json_printable(out, NULL,
			       (*line)->file		    ? text :
			       saved_text(event, F_MESSAGE) ?:
							      "");
		free(text);
	}
	json_close(out, ']');
	json_number(out, "unknownLinesOmitted", count - MIN(count, LONGEST_LIST));
}

void html_add_diagnosis(struct page_data *page)
{
	const struct report *report = page->report->diagnosis;
	size_t unchosen = 0;

	json_open(page->out, "incidents", '[');
	vec_for_each(each, &report->incidents) {
		const struct symptom *anchor = first_drawn(page, each->incident);

		if (anchor)
			add_incident(page, each, anchor);
		else
			unchosen++;
	}
	json_close(page->out, ']');
	json_number(page->out, "unchosenIncidents", unchosen);
	add_unknown_lines(page->out, &report->diagnosis->unknown_lines);
	report_add_json_words(page->out, report, json_printable);
}
