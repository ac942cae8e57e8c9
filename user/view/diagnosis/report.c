#include "view/diagnosis/report.h"

#include <inttypes.h>

#include "util/text.h"
#include "view/diagnosis/template.h"

void incident_report_build(struct incident_report *report, const struct incident *incident)
{
	*report = (struct incident_report){ incident };
	if (incident->suspect)
		report->suspect = expand(incident, incident->suspect, "{peer}");
	write_headline(report);
	write_findings(report);
	write_advice(report);
}

void incident_report_free(struct incident_report *report)
{
	vec_for_each(finding, &report->findings)
		free(finding->text);
	vec_for_each(step, &report->next_steps) {
		free(step->message);
		free(step->shell);
	}
	vec_free(&report->findings);
	vec_free(&report->next_steps);
	free(report->what);
	free(report->message);
	free(report->suspect);
}

const char *victim_word(const struct victim *victim)
{
	if (!victim->failed)
		return "was open";
	return victim->qp->has_stalled && !victim->qp->first_error ? "stalled" : "failed";
}

/* Why the lack of an incident may mean nothing, or NULL. */
static char *summary_of_doubt(const struct diagnosis *diagnosis)
{
	const size_t *unread = diagnosis->coverage->unread.total;
	size_t missed = unread[UNREAD_NOT_OPENED] + unread[UNREAD_DAMAGED];
	size_t skipped = unread[UNREAD_PASSED_OVER];

	if (diagnosis->filtered_out)
		return xstrdup("No incident matches the filter.");
	if (!diagnosis->events_in_window && diagnosis->model->events)
		return xstrdup("None of the inputs' events falls within --since and --until.");
	if (missed)
		return xasprintf(
			"No RDMA failure was found in what could be read, but %zu file%s could not be read in full.",
			missed, plural(missed));
	if (diagnosis->lost_events)
		return xasprintf("No RDMA failure was found, but the recorder lost %" PRId64
				 " event%s.",
				 diagnosis->lost_events, plural(diagnosis->lost_events));
	if (diagnosis->has_uncounted_loss)
		return xstrdup("No RDMA failure was found, but some events are missing.");
	/* A binary journal or a link may be the very log that has the failure. */
	if (skipped)
		return xasprintf(
			"No RDMA failure was found in the logs and recordings. %zu other file%s passed over.",
			skipped, skipped == 1 ? " was" : "s were");
	return NULL;
}

void report_build(struct report *report, const struct diagnosis *diagnosis)
{
	*report = (struct report){ diagnosis };
	vec_for_each(incident, &diagnosis->incidents)
		incident_report_build(vec_push(&report->incidents), *incident);
	vec_for_each(each, &report->incidents)
		if (each->incident == diagnosis->gravest)
			report->gravest = each;
	report->summary =
		report->gravest ? xstrdup(report->gravest->message) : summary_of_doubt(diagnosis);
	report->is_all_clear = !report->summary;
	if (report->is_all_clear)
		report->summary = xstrdup("No RDMA failure was found in these inputs.");
	write_notes(report);
	write_blind_spots(report);
}

void report_free(struct report *report)
{
	vec_for_each(incident, &report->incidents)
		incident_report_free(incident);
	vec_free(&report->incidents);
	sentences_free(&report->notes);
	sentences_free(&report->blind_spots);
	free(report->summary);
}

void incident_change_deliver(const struct incident_change *change, const struct sink *sink)
{
	struct incident_report report = {};
	struct event event;

	event_init(&event, change->kind,
		   change->kind == EV_INCIDENT_CLOSE ? LEVEL_INFO : change->level);
	event_set_text(&event, F_HOST, change->host->name);
	if (change->adapter) {
		event_set_text(&event, F_DEV, change->adapter->dev);
		event_set_text(&event, F_PCI, change->adapter->pci);
	}
	event_set(&event, F_INCIDENT_ID, change->id);
	event_set_text(&event, F_CAUSE, causes[change->cause].name);
	event_set_text(&event, F_ACTION, action_names[change->action]);
	if (change->incident) {
		incident_set_fields(&event, change->incident);
		incident_report_build(&report, change->incident);
	}
	event_set_text(&event, F_MESSAGE,
		       report.message ?: "It has ended by itself, or is part of another incident.");
	sink_deliver(sink, &event);
	incident_report_free(&report);
}
