/* The timeline as text: a summary, the lanes worth reading, and the rest summed up. */
#include <inttypes.h>
#include <sys/param.h>

#include "util/clock.h"
#include "util/progress.h"
#include "util/text.h"
#include "view/lane_names.h"
#include "view/timeline.h"

#define NAMES_SHOWN 4
#define DIGEST_LINES 12
#define TIME_WIDTH 11

struct named_count {
	char *name;
	size_t count;
};

static bool is_of_qps(const struct lane_group *group)
{
	return group->lanes.at[0]->type == LANE_QP;
}

static enum fate fate_of(const struct lane_group *group)
{
	return group->lanes.at[0]->fate;
}

static void print_summary(struct output *out, const struct timeline *timeline)
{
	size_t qps = 0, fates[FATES] = {};
	struct buffer text = {};
	struct event first;

	vec_for_each(group, &timeline->groups.all) {
		qps += is_of_qps(*group) ? group_size(*group) : 0;
		fates[fate_of(*group)] += is_of_qps(*group) ? group_size(*group) : 0;
	}
	event_load(&first, timeline->first_event);
	if (timeline->named_hosts > 1)
		buffer_printf(&text, "%zu hosts: ", timeline->named_hosts);
	else if (event_has(&first, F_HOST))
		buffer_printf(&text, "%s: ", event_text(&first, F_HOST));
	if (qps)
		buffer_printf(&text, "%zu %sQP%s, %zu failed", qps,
			      timeline->filter ? "matching " : "", plural(qps), fates[FATE_FAILED]);
	else
		buffer_printf(&text, "%so %sevent names a QP", text.len ? "n" : "N",
			      timeline->filter ? "matching " : "");
	if (fates[FATE_HIT])
		buffer_printf(&text, ", %zu hit by an error of the device or process",
			      fates[FATE_HIT]);
	if (fates[FATE_TROUBLED])
		buffer_printf(&text, ", %zu with warnings", fates[FATE_TROUBLED]);
	buffer_add_char(&text, '.');
	if (event_has(&first, F_TS) && event_has(&first, F_T)) {
		buffer_add_text(&text, " Times are seconds since ");
		clock_add_date(&text, first.values[F_TS].number - first.values[F_T].number);
		buffer_add_char(&text, '.');
	}
	if (timeline->has_uncounted_loss)
		buffer_add_text(&text, " Some events were lost, so this may be incomplete.");
	else if (timeline->lost_events)
		buffer_printf(&text, " %zu event%s lost, so this may be incomplete.",
			      timeline->lost_events,
			      timeline->lost_events == 1 ? " was" : "s were");
	timeline_print_prose(out, buffer_text(&text), 0, 0);
	buffer_free(&text);
}

static void add_error_time(struct buffer *text, const struct lane *lane, int width)
{
	if (saved_has(lane->first_error, F_T))
		buffer_printf(text, "%+*.3f", width,
			      (double)saved_number(lane->first_error, F_T, 0) / SEC);
	else
		buffer_printf(text, "%*s", width, "-");
}

static void print_digest_line(struct output *out, const struct lane_group *group)
{
	struct buffer text = {};
	struct event error;

	event_load(&error, group->lanes.at[0]->first_error);
	add_error_time(&out->text, group->lanes.at[0], TIME_WIDTH);
	buffer_add_text(&out->text, "  ");
	buffer_printf(&text, "%zu QP%s %s", group_size(group), plural(group_size(group)),
		      fate_names[fate_of(group)]);
	timeline_add_cause(&text, &error);
	timeline_print_prose(out, buffer_text(&text), TIME_WIDTH + 2, TIME_WIDTH + 4);
	buffer_free(&text);
}

static int compare_first_errors(const void *left, const void *right)
{
	const struct lane *a = (*(const struct lane_group *const *)left)->lanes.at[0];
	const struct lane *b = (*(const struct lane_group *const *)right)->lanes.at[0];

	return moments_compare(moment_of(a->first_error), moment_of(b->first_error)) ?:
		       COMPARE(a->fate, b->fate);
}

/* Where much went wrong, a line for each kind of harm, in order of time. */
static void print_digest(struct output *out, const struct timeline *timeline)
{
	VEC(const struct lane_group *) harmed = {};
	size_t qps = 0;

	vec_for_each(group, &timeline->groups.all) {
		if (is_of_qps(*group) && fate_of(*group) <= FATE_HIT) {
			vec_append(&harmed, *group);
			qps += group_size(*group);
		}
	}
	vec_sort(&harmed, compare_first_errors);
	if (qps > FEW_ALIKE) {
		buffer_add_char(&out->text, '\n');
		for (size_t i = 0; i < MIN(harmed.len, DIGEST_LINES); i++)
			print_digest_line(out, harmed.at[i]);
		if (harmed.len > DIGEST_LINES)
			buffer_printf(&out->text, "%*s  and %zu more\n", TIME_WIDTH, "...",
				      harmed.len - DIGEST_LINES);
	}
	vec_free(&harmed);
}

static int compare_counts(const void *left, const void *right)
{
	const struct named_count *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: strverscmp(a->name, b->name);
}

/* " Owners: train (90), rping (2)." Nothing if none of the lanes has such a name. */
static void add_tally(struct buffer *text, const struct lane_group *group, enum tally tally)
{
	static const char *const labels[TALLIES] = { "Owner", "Peer", "Device", "Host" };
	VEC(struct named_count) sorted = {};

	table_for_each(size_t, count, &group->tallies[tally]) {
		const void *key = *(const void *const *)table_key(count);
		struct buffer name = {};

		if (tally != BY_HOST)
			buffer_add_text(&name, key);
		else
			text_add_host(&name, key);
		if (name.len)
			*vec_push(&sorted) =
				(struct named_count){ (char *)buffer_text(&name), *count };
	}
	vec_sort(&sorted, compare_counts);
	if (sorted.len)
		buffer_printf(text, " %s%s:", labels[tally], plural(sorted.len));
	for (size_t i = 0; i < MIN(sorted.len, NAMES_SHOWN); i++)
		buffer_printf(text, "%s %.100s (%zu)", i ? "," : "", sorted.at[i].name,
			      sorted.at[i].count);
	if (sorted.len > NAMES_SHOWN)
		buffer_printf(text, " and %zu more", sorted.len - NAMES_SHOWN);
	if (sorted.len)
		buffer_add_char(text, '.');
	vec_for_each(each, &sorted)
		free(each->name);
	vec_free(&sorted);
}

static void print_counted(struct output *out, const struct timeline *timeline,
			  const struct lane_group *group)
{
	static const char *const fates[] = { "failed in the same way", "were hit in the same way",
					     "had the same warnings", "had no errors" };
	static const char *const nouns[] = { "QP", "device", "host" };
	const struct lane *last = group->lanes.at[group->lanes.len - 1];
	struct buffer text = {};

	buffer_printf(&text, "%zu %s%s%s %s", group->counted,
		      last->fate == FATE_HEALTHY ? "" : "more ", nouns[last->type],
		      plural(group->counted), fates[last->fate]);
	if (last->fate <= FATE_HIT) {
		buffer_add_text(&text, ", the last at ");
		add_error_time(&text, last, 0);
	}
	buffer_printf(&text, "; --all shows %s.", group->counted == 1 ? "it" : "them");
	add_tally(&text, group, BY_OWNER);
	if (last->fate != FATE_HEALTHY) {
		add_tally(&text, group, BY_PEER);
		add_tally(&text, group, timeline->named_hosts > 1 ? BY_HOST : BY_DEVICE);
	}
	buffer_add_char(&out->text, '\n');
	timeline_print_prose(out, buffer_text(&text), 0, 2);
	buffer_free(&text);
}

static void print_lane(struct output *out, const struct timeline *timeline, const struct lane *lane)
{
	event_indices rows = {};

	lane_rows(timeline, lane, &rows);
	if (rows.len) {
		timeline_print_heading(out, timeline, lane);
		timeline_print_rows(out, timeline, lane, &rows);
	}
	vec_free(&rows);
}

void timeline_print_text(struct output *out, const struct timeline *timeline)
{
	print_summary(out, timeline);
	print_digest(out, timeline);
	if (timeline->shows_all) {
		for (size_t i = 0; i < timeline->lanes.len && output_keep_up(out); i++) {
			print_lane(out, timeline, timeline->lanes.at[i]);
			progress_show("writing", NULL, i, timeline->lanes.len);
		}
		return;
	}
	vec_for_each(group, &timeline->groups.all) {
		for (size_t i = 0; i < (*group)->shown && output_keep_up(out); i++)
			print_lane(out, timeline, (*group)->lanes.at[i]);
		if ((*group)->counted)
			print_counted(out, timeline, *group);
	}
}
