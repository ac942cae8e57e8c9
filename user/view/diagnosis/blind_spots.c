/* What the inputs could not have shown. */
#include <inttypes.h>

#include "input/log/log.h"
#include "util/text.h"
#include "view/diagnosis/report.h"

struct seen {
	bool recording, guessed_times, undated_logs;
	unsigned int families;
};

static void say(sentences *list, const char *text)
{
	vec_append(list, xstrdup(text));
}

/* For logs that were exported, of which only the events are left. */
static enum log_family family_of(const struct saved_event *event)
{
	const char *comm = saved_text(event, F_COMM);

	if (text_starts_with(comm, "nmlx"))
		return LOG_FAMILY_ESXI;
	if (text_equal(comm, "devlink"))
		return LOG_FAMILY_DEVLINK;
	return saved_has(event, F_UPTIME) || saved_has(event, F_PCI) ? LOG_FAMILY_KERNEL : 0;
}

static struct seen look_at_inputs(const struct diagnosis *diagnosis)
{
	uint32_t clock = diagnosis->symptoms.len ? diagnosis->symptoms.at->clock : WALL_CLOCK;
	struct seen seen = { .families = diagnosis->coverage->log_families };

	vec_for_each(host, &diagnosis->model->hosts)
		seen.recording |= (*host)->is_recorded;
	vec_for_each(symptom, &diagnosis->symptoms) {
		if (!symptom->file)
			continue;
		seen.families |= family_of(symptom->event);
		seen.guessed_times |= saved_has(symptom->event, F_TS_GUESSED);
		seen.undated_logs |= symptom->clock != clock;
	}
	seen.undated_logs |= seen.recording && clock != WALL_CLOCK;
	return seen;
}

static bool lacks_a_peer(const struct diagnosis *diagnosis)
{
	cause_set of_two_ends =
		(PEER_LOST | REMOTE_ERRORS) & ~ONLY(PEER_EXITED) & ~ONLY(PROCESS_EXIT);

	vec_for_each(incident, &diagnosis->incidents) {
		const struct symptom *first = (*incident)->first;

		/* A process that holds a job up is no connection. */
		if (cause_in((*incident)->cause, of_two_ends) && !first->peer_qp &&
		    (first->qp || !first->holdup))
			return true;
	}
	return false;
}

void write_blind_spots(struct report *report)
{
	const struct diagnosis *diagnosis = report->diagnosis;
	struct seen seen = look_at_inputs(diagnosis);
	sentences *spots = &report->blind_spots;
	unsigned int families = seen.families;

	vec_for_each(sentence, &diagnosis->coverage->limits)
		say(spots, *sentence);
	vec_for_each(gap, &diagnosis->gaps)
		vec_append(spots,
			   xasprintf("The recording lacks some or all of the signal '%s': %s.",
				     saved_text(*gap, F_PROBE), saved_text(*gap, F_MESSAGE)));
	if (diagnosis->lost_events)
		vec_append(spots,
			   xasprintf("The recorder lost %" PRId64
				     " event%s, and a first cause could be lost too.",
				     diagnosis->lost_events, plural(diagnosis->lost_events)));
	if (diagnosis->has_uncounted_loss)
		say(spots, UNCOUNTED_LOSS);
	if (diagnosis->errors_just_before_window)
		vec_append(
			spots,
			xasprintf(
				"--since leaves out %zu error%s of the two minutes before it, and the first cause may be there.",
				diagnosis->errors_just_before_window,
				plural(diagnosis->errors_just_before_window)));
	if (!seen.recording && families & LOG_FAMILY_KERNEL) {
		say(spots,
		    "The kernel's log says nothing of retry-exceeded or any other completion error of a program on a hardware adapter. A quiet log does not mean that no job failed.");
		say(spots,
		    "The driver logs only the third missed heartbeat in a row, and not its return.");
	}
	if (!seen.recording && families & LOG_FAMILY_ESXI)
		say(spots,
		    "vmkernel.log says nothing of the connections of virtual machines, and the wording of many nmlx5 messages is not public.");
	if (!seen.recording && families & LOG_FAMILY_DEVLINK)
		say(spots,
		    "devlink health counts failures of the adapter since the driver was loaded. It does not date them, and knows nothing of QPs or peers.");
	if (!seen.recording && families & LOG_FAMILY_APPLICATION &&
	    !(families & (LOG_FAMILY_KERNEL | LOG_FAMILY_ESXI)))
		say(spots,
		    "A program's output says nothing of the adapter's health or its link. Add the kernel logs of both ends.");
	if (!seen.recording)
		say(spots,
		    "Without a recording, nothing shows which QPs were open, who owned them, or whether the fabric was congested.");
	else
		say(spots,
		    "A recording shows nothing from before it began or after it ended, and nothing of the switches. Congestion is sampled, not traced.");
	if (lacks_a_peer(diagnosis))
		say(spots,
		    "The other end of the failed connection is not in these inputs. From one end, a dead peer, a peer's failed QP and a broken path look the same.");
	if (seen.guessed_times)
		say(spots,
		    "A log names no time zone or no year, so these were assumed. --tz and --year set them.");
	if (seen.undated_logs)
		say(spots,
		    "Some inputs or boots share no clock, so the order between their incidents is not known.");
}
