#include <inttypes.h>
#include <sys/param.h>

#include "util/text.h"
#include "view/diagnosis/report.h"
#include "view/fleet/fleet.h"
#include "view/grid.h"

#define MANY_HOSTS 5
#define LINES_OF_A_LIST 10
#define NAMES_IN_A_CELL 3

struct printer {
	struct output *out;
	bool all;
	struct buffer line;
};

static void print_line(struct printer *printer, enum style style, int margin, int indent)
{
	output_style(printer->out, style);
	buffer_printf(&printer->out->text, "%*s", margin, "");
	output_wrapped(printer->out, buffer_text(&printer->line), margin, indent);
	output_style(printer->out, STYLE_PLAIN);
	printer->line.len = 0;
}

static void print_title(struct printer *printer, const char *title)
{
	buffer_add_char(&printer->out->text, '\n');
	buffer_add_text(&printer->line, title);
	print_line(printer, STYLE_BOLD, 0, 0);
}

static size_t limit_of(const struct printer *printer, size_t count)
{
	return printer->all || count <= LINES_OF_A_LIST + 1 ? count : LINES_OF_A_LIST;
}

static void print_rest(struct printer *printer, size_t count)
{
	if (limit_of(printer, count) == count)
		return;
	buffer_printf(&printer->line, "... and %zu more; --all shows them.",
		      count - limit_of(printer, count));
	print_line(printer, STYLE_PLAIN, 0, 0);
}

static void add_start(struct buffer *out, const struct incident *incident)
{
	int64_t start, end;

	if (incident_times(incident, F_TS, &start, &end))
		clock_add_date(out, start);
}

static void print_fault(struct printer *printer, const struct open_fault *fault)
{
	const struct incident *incident = fault->incident;
	const struct adapter *adapter = incident->culprit.adapter;
	struct buffer *line = &printer->line;
	struct incident_report report;
	int64_t start, end;

	buffer_printf(line, "%s: %s on %s", action_names[incident->action],
		      causes[incident->cause].name, incident_place(incident) ?: "an unnamed host");
	if (adapter_name(adapter))
		buffer_printf(line, ", %s", adapter->dev ?: adapter_name(adapter));
	if (incident_job(incident))
		buffer_printf(line, ", job %s", incident_job(incident));
	if (incident_times(incident, F_TS, &start, &end)) {
		buffer_add_text(line, ", since ");
		clock_add_date(line, start);
	}
	buffer_printf(line, " (%s)", confidence_names[incident->confidence]);
	print_line(printer, style_of_level(incident->level), 2, 4);
	incident_report_build(&report, incident);
	buffer_add_text(line, report.message);
	print_line(printer, STYLE_PLAIN, 4, 4);
	incident_report_free(&report);
}

enum fault_list {
	BROKEN,
	HELD_UP,
	UNCONFIRMED,
	FAULT_LISTS
};

static enum fault_list list_of(const struct open_fault *fault)
{
	return fault->is_unconfirmed		      ? UNCONFIRMED :
	       incident_holds_up_job(fault->incident) ? HELD_UP :
							BROKEN;
}

static void print_faults(struct printer *printer, const struct fleet_summary *summary)
{
	static const char *const titles[FAULT_LISTS] = {
		"Broken now", "Jobs that are stalled or slow",
		"Not seen to recover, but the trace was restarted: run `rdmatrace health` there"
	};

	for (enum fault_list list = 0; list < FAULT_LISTS; list++) {
		size_t count = 0, shown = 0;

		vec_for_each(fault, &summary->open)
			count += list_of(fault) == list;
		if (count)
			print_title(printer, titles[list]);
		vec_for_each(fault, &summary->open)
			if (list_of(fault) == list && shown++ < limit_of(printer, count))
				print_fault(printer, fault);
		print_rest(printer, count);
	}
}

static void add_hosts(struct buffer *out, const struct incident_group *group)
{
	size_t shown = 0;

	table_for_each(char, host, &group->hosts)
		if (shown < NAMES_IN_A_CELL)
			buffer_printf(out, "%s%s", shown++ ? " " : "",
				      (const char *)table_key(host));
	if (shown < table_size(&group->hosts))
		buffer_printf(out, " and %zu more", table_size(&group->hosts) - shown);
}

static void add_causes(struct buffer *out, cause_set set)
{
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (cause_in(cause, set))
			buffer_printf(out, "%s%s", out->len ? " " : "", causes[cause].name);
}

static void print_groups(struct printer *printer, const char *title, const incident_groups *groups,
			 enum grouping grouping, size_t least)
{
	static const char *const names[GROUPINGS] = { "CAUSE", "HOST", "HOST", "FIRMWARE", "JOB" };
	const struct column columns[] = {
		{ names[grouping] },
		{ "DEVICE", .if_used = true },
		{ "INCIDENTS", true },
		{ "ADAPTERS", true, .if_used = true },
		{ grouping == BY_CAUSE ? "FIRST" : "LATEST", .expendable = 2 },
		{ "CAUSES", .expendable = 1, .if_used = true },
		{ "WHERE", .expendable = 1, .if_used = true },
		{},
	};
	struct buffer *cell = &printer->line;
	struct grid grid = { columns };
	size_t count = 0;

	while (count < groups->len && groups->at[count].incidents >= least)
		count++;
	if (!count)
		return;
	if (title)
		print_title(printer, title);
	for (size_t i = 0; i < limit_of(printer, count); i++) {
		const struct incident_group *group = &groups->at[i];

		grid_add(&grid, STYLE_PLAIN, "%s", group->name);
		grid_add(&grid, STYLE_PLAIN, "%s", group->device ?: "");
		grid_add(&grid, STYLE_PLAIN, "%zu", group->incidents);
		if (grouping == BY_FIRMWARE)
			buffer_printf(cell, "%zu", group->adapters);
		grid_take(&grid, STYLE_PLAIN, cell);
		add_start(cell, grouping == BY_CAUSE ? group->first : group->latest);
		grid_take(&grid, STYLE_PLAIN, cell);
		add_causes(cell, grouping == BY_CAUSE ? 0 : group->causes);
		grid_take(&grid, STYLE_PLAIN, cell);
		if (grouping != BY_HOST && grouping != BY_PORT)
			add_hosts(cell, group);
		grid_take(&grid, STYLE_PLAIN, cell);
	}
	grid_print(&grid, printer->out->width, printer->out);
	print_rest(printer, count);
}

static void print_silent(struct printer *printer, const struct fleet_summary *summary)
{
	static const struct column columns[] = { { "HOST" }, { "LAST HEARD" }, { "AGENT" }, {} };
	struct grid grid = { columns };

	if (!summary->silent.len)
		return;
	print_title(printer, "Agents that went silent");
	for (size_t i = 0; i < limit_of(printer, summary->silent.len); i++) {
		const struct host_state *host = summary->silent.at[i];

		grid_add(&grid, STYLE_PLAIN, "%s", host->name);
		clock_add_date(&printer->line, host->last_heard);
		grid_take(&grid, STYLE_PLAIN, &printer->line);
		grid_add(&grid, STYLE_PLAIN, host->has_stopped ? "was stopped" : "gave no notice");
	}
	grid_print(&grid, printer->out->width, printer->out);
	print_rest(printer, summary->silent.len);
}

void fleet_add_headline(struct buffer *out, const struct fleet_summary *summary)
{
	size_t all = summary->diagnosis->incidents.len, open = summary->confirmed;

	buffer_printf(out, "%zu host%s", summary->hosts, plural(summary->hosts));
	if (summary->now) {
		buffer_add_text(out, ", as of ");
		clock_add_date(out, summary->now);
	}
	if (all)
		buffer_printf(out, ": %zu incident%s, of which %zu %s open.", all, plural(all),
			      open, open == 1 ? "is" : "are");
	else
		buffer_add_text(out, ": no incident was found.");
	if (summary->agents)
		buffer_printf(out, " %zu of %zu agent%s went silent.", summary->silent.len,
			      summary->agents, plural(summary->agents));
}

sentences fleet_blind_spots(const struct fleet_summary *summary)
{
	const struct diagnosis *diagnosis = summary->diagnosis;
	const struct unread_list *unread = &diagnosis->coverage->unread;
	size_t unnamed = unread->total[UNREAD_NOT_OPENED] + unread->total[UNREAD_DAMAGED];
	sentences list = {};

	vec_for_each(limit, &diagnosis->coverage->limits)
		vec_append(&list, xstrdup(*limit));
	if (diagnosis->lost_events)
		vec_append(&list,
			   xasprintf("The recorders lost %" PRId64 " event%s.",
				     diagnosis->lost_events, plural(diagnosis->lost_events)));
	if (diagnosis->has_uncounted_loss)
		vec_append(&list, xstrdup(UNCOUNTED_LOSS));
	if (unread->total[UNREAD_PASSED_OVER])
		vec_append(&list,
			   xasprintf("Files that are no log or recording were passed over: %zu.",
				     unread->total[UNREAD_PASSED_OVER]));
	vec_for_each(file, &unread->files) {
		if (file->kind != UNREAD_PASSED_OVER) {
			vec_append(&list, xasprintf("%s: %s.", file->name, file->reason));
			unnamed--;
		}
	}
	if (unnamed)
		vec_append(&list, xasprintf("%zu more could not be read in full.", unnamed));
	return list;
}

void fleet_print_text(struct output *out, const struct fleet_summary *summary, bool all)
{
	const incident_groups *groups = summary->groups;
	sentences blind_spots = fleet_blind_spots(summary);
	struct printer printer = { out, all };

	fleet_add_headline(&printer.line, summary);
	print_line(&printer, STYLE_BOLD, 0, 0);
	print_faults(&printer, summary);
	print_silent(&printer, summary);
	print_groups(&printer, "Hosts at fault more than once", &groups[BY_HOST], BY_HOST, 2);
	print_groups(&printer, "Links and cables that failed more than once", &groups[BY_PORT],
		     BY_PORT, 2);
	print_groups(&printer, "Failures of cards, by firmware", &groups[BY_FIRMWARE], BY_FIRMWARE,
		     1);
	print_groups(&printer, "Jobs that were hit", &groups[BY_JOB], BY_JOB, 1);
	print_groups(&printer, "All incidents", &groups[BY_CAUSE], BY_CAUSE, 1);
	if (blind_spots.len)
		print_title(&printer, "Not examined");
	for (size_t i = 0; i < limit_of(&printer, blind_spots.len); i++) {
		buffer_printf(&printer.line, "- %s", blind_spots.at[i]);
		print_line(&printer, STYLE_PLAIN, 2, 4);
	}
	print_rest(&printer, blind_spots.len);
	sentences_free(&blind_spots);
	buffer_free(&printer.line);
}

void print_many_hosts(struct output *out, const struct diagnosis *diagnosis)
{
	size_t count = diagnosis->incidents.len, hosts = count_hosts_hit(diagnosis);
	struct printer printer = { out, true };

	if (count < 2 || hosts < MANY_HOSTS)
		return;

	incident_groups by_cause = group_incidents(diagnosis, BY_CAUSE);

	buffer_printf(&printer.line, "%zu incidents hit %zu hosts. The gravest follows the table.",
		      count, hosts);
	print_line(&printer, STYLE_BOLD, 0, 0);
	print_groups(&printer, NULL, &by_cause, BY_CAUSE, 1);
	buffer_add_char(&out->text, '\n');
	incident_groups_free(&by_cause);
	buffer_free(&printer.line);
}
