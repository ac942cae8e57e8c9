#include "trace/losses.h"

#include "trace/silent_hooks.h"
#include "util/clock.h"

#define INTERVAL SEC
/* The kernel prints a line for each probe, which would be most of what an idle trace costs. */
#define QUIET_INTERVAL (10 * SEC)

static void report(const struct loss_account *account, struct traced_host *host, uint64_t count,
		   const char *probe, const char *message)
{
	struct event event;

	if (!count)
		return;
	event_init(&event, EV_TRACE_LOST, LEVEL_WARN);
	event_set_text(&event, F_PROBE, probe);
	event_set(&event, F_COUNT, count);
	event_set_text(&event, F_MESSAGE, message);
	host_emit_late(host, &event, account->checked, uptime_now());
}

void losses_report(struct loss_account *account, struct probes *probes, struct traced_host *host)
{
	int64_t began = uptime_now();
	struct losses now = probes_losses(probes), *before = &account->reported;

	/* That read can be slow, and what came meanwhile would get the time of our report. */
	probes_drain(probes);
	report(account, host, now.records - before->records, NULL,
	       "events came faster than they could be read");
	report(account, host, now.map_entries - before->map_entries, NULL,
	       "a table of the probes was full, so calls or objects went untracked");
	if (now.records != before->records)
		host->last_loss = began;
	before->records = now.records;
	before->map_entries = now.map_entries;
	for (enum trace_signal signal = 0; signal < SIGNAL_COUNT; signal++) {
		/* They read as 0 while tracefs is out of reach. */
		if (now.probe_hits[signal] <= before->probe_hits[signal])
			continue;
		report(account, host, now.probe_hits[signal] - before->probe_hits[signal],
		       signals[signal].name,
		       "the kernel skipped a probe, as it does when one interrupts another");
		before->probe_hits[signal] = now.probe_hits[signal];
	}
	report_silent_hooks(&account->settled_hooks, probes, &now, host);
	account->checked = began;
}

void losses_step(struct loss_account *account, struct probes *probes, struct traced_host *host)
{
	bool is_quiet = host->last_uptime < account->checked;

	if (uptime_now() - account->checked >= (is_quiet ? QUIET_INTERVAL : INTERVAL))
		losses_report(account, probes, host);
}
