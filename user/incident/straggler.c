/*
 * The rank or link that sets a job's pace. In a collective all ranks move alike, so their traffic
 * does not tell them apart. The time that they spend polling does: nobody waits less than the one
 * that all wait for.
 */
#include <sys/param.h>

#include "incident/stages.h"
#include "incident/straggler.h"

#define REPORTS_KEPT 8
#define LOOK_INTERVAL (2 * SEC)
#define LATE_REPORT (8 * SEC)
#define ENDED_AFTER (15 * SEC)
/* One long pause, as for a checkpoint, says nothing about a job's pace. */
#define PAUSES_JUDGED_OVER 4

struct report {
	int64_t end, interval, work;
	int polling_pct, in_flight_pct;
};

struct pace {
	struct process *process;
	struct report reports[REPORTS_KEPT]; /* the latest first */
	struct saved_event *latest, *latest_in_flight;
	double best_rate;

	/* Over the time that is judged. */
	int64_t start;
	double polling, in_flight, rate;
};

typedef VEC(struct pace *) pace_list;

/* What a job's ranks have been found to wait for, each time since ->since. */
struct job_pace {
	enum holdup_kind kind;
	const struct host *host;
	int64_t since, found, longest_pause;
	struct holdup *holdup; /* NULL until that has persisted */
};

static int percentage(const struct event *event, enum field field)
{
	return MIN(MAX(event_number(event, field, 0), 0), 100);
}

static int64_t count_of(const struct event *event, enum field field)
{
	return MIN(MAX(event_number(event, field, 0), 0), INT64_MAX / 64);
}

void paces_take(struct engine *engine, const struct event *traffic, struct process *process)
{
	if (!process || !event_has(traffic, F_POLLING_PCT) || traffic->clock != WALL_CLOCK)
		return;

	struct pace *pace =
		table_insert(&engine->paces, &process, sizeof(process), sizeof(*pace), NULL);

	if (!pace->process)
		pace->process = process_ref(process);
	memmove(pace->reports + 1, pace->reports, sizeof(pace->reports) - sizeof(*pace->reports));
	pace->reports[0] = (struct report){
		traffic->time,
		MIN(count_of(traffic, F_INTERVAL_MS), TIME_LIMIT / MSEC / REPORTS_KEPT) * MSEC,
		count_of(traffic, F_SENDS) + count_of(traffic, F_PACKETS),
		percentage(traffic, F_POLLING_PCT),
		percentage(traffic, F_IN_FLIGHT_PCT),
	};
	free(pace->latest);
	pace->latest = event_save(traffic, engine->model.events - 1);
	if (pace->reports->in_flight_pct) {
		free(pace->latest_in_flight);
		pace->latest_in_flight = event_save(traffic, engine->model.events - 1);
	}
}

/* False if its reports are too few or too old. */
static bool sum_up(struct pace *pace, int64_t now)
{
	int64_t span = 0;

	pace->polling = pace->in_flight = pace->rate = 0;
	for (const struct report *report = pace->reports;
	     report < pace->reports + REPORTS_KEPT && span < JUDGED_OVER; report++) {
		span += report->interval;
		pace->polling += (double)report->polling_pct * report->interval;
		pace->in_flight += (double)report->in_flight_pct * report->interval;
		pace->rate += report->work;
	}
	if (span < JUDGED_OVER || pace->process->exit ||
	    now - pace->reports->end > pace->reports->interval + LATE_REPORT)
		return false;
	pace->start = pace->reports->end - span;
	pace->polling /= span;
	pace->in_flight /= span;
	pace->rate = pace->rate * SEC / span;
	pace->best_rate = MAX(pace->best_rate, pace->rate);
	return true;
}

static double slowdown_of(const struct pace *pace)
{
	return pace->rate > 0 && pace->best_rate >= 1.5 * pace->rate ?
		       pace->best_rate / pace->rate :
		       0;
}

/* The start of the latest reports that all show the slower pace. */
static int64_t slow_since(const struct pace *pace)
{
	int64_t since = pace->reports->end - pace->reports->interval;

	if (!slowdown_of(pace))
		return pace->start;
	for (const struct report *report = pace->reports;
	     report < pace->reports + REPORTS_KEPT && report->interval &&
	     1.5 * report->work * SEC / report->interval <= pace->best_rate;
	     report++)
		since = report->end - report->interval;
	return since;
}

static struct holdup of_pace(const struct pace *pace, enum holdup_kind kind, size_t ranks)
{
	return (struct holdup){ kind,
				pace->latest,
				{ pace->process->host, NULL, pace->process },
				.began = slow_since(pace),
				.since = slow_since(pace),
				.last = pace->reports->end,
				.ranks = ranks,
				.slowdown = slowdown_of(pace) };
}

static int compare_polling(const void *a, const void *b)
{
	return COMPARE((*(struct pace *const *)a)->polling, (*(struct pace *const *)b)->polling);
}

/* @job is in order of polling. */
static struct holdup find_slow_rank(const pace_list *job)
{
	const struct pace *slowest = job->at[0];
	size_t slow = 1;

	for (; slow < job->len && job->at[slow]->polling <= slowest->polling + ALIKE; slow++)
		if (job->at[slow]->process->host != slowest->process->host)
			return (struct holdup){};
	if (slow * 2 > job->len)
		return (struct holdup){};

	const struct pace *typical = job->at[(slow + job->len) / 2];

	/* A rank with another share of the traffic has another role, and may well poll less. */
	if (slowest->polling > SLOW_RANK_POLLS || typical->polling < OTHERS_POLL ||
	    job->at[slow]->polling < slowest->polling + CLEARLY_MORE ||
	    100 - slowest->polling < 2 * (100 - typical->polling) ||
	    slowest->rate * 3 < typical->rate || slowest->rate > typical->rate * 3)
		return (struct holdup){};

	struct holdup found = of_pace(slowest, HOLDUP_SLOW_RANK, job->len);
	const struct code *activity =
		code_by_name(proc_activities, saved_text(slowest->latest, F_ACTIVITY));

	found.culprit = slowest->process;
	found.activity = activity ? activity->number : PROC_COMMUNICATING;
	found.rivals = slow - 1;
	found.own_pct = slowest->polling;
	found.others_pct = typical->polling;
	return found;
}

static const struct host *slowest_peer(struct model *model, const struct pace *pace)
{
	const struct saved_event *event = pace->latest_in_flight;

	return model_owner_of(model, model_intern(model, saved_text(event, F_PEER)),
			      saved_number(event, F_PEER_LID, UNSET))
		.host;
}

/* All ranks wait, the job has slowed down, and sends linger only on the paths of one host. */
static struct holdup find_slow_link(struct model *model, const pace_list *job)
{
	const struct pace *worst = job->at[0];
	double others = -1;

	vec_for_each(pace, job) {
		if ((*pace)->polling < OTHERS_POLL || slowdown_of(*pace) < 2)
			return (struct holdup){};
		if ((*pace)->in_flight > worst->in_flight)
			worst = *pace;
	}
	if (worst->in_flight < SLOW_LINK_IN_FLIGHT)
		return (struct holdup){};

	const struct host *ends[] = { worst->process->host, slowest_peer(model, worst) };

	vec_for_each(pace, job) {
		bool is_slow = (*pace)->in_flight * 3 > worst->in_flight;

		if (!is_slow)
			others = MAX(others, (*pace)->in_flight);
		for (size_t i = 0; is_slow && i < ARRAY_SIZE(ends); i++)
			if (ends[i] != (*pace)->process->host &&
			    ends[i] != slowest_peer(model, *pace))
				ends[i] = NULL;
	}
	if (others < 0 || (!ends[0] && !ends[1]))
		return (struct holdup){};

	struct holdup found = of_pace(worst, HOLDUP_SLOW_LINK, job->len);

	found.event = worst->latest_in_flight;
	found.common_host = ends[0] && ends[1] ? NULL : ends[0] ?: ends[1];
	found.far_host = slowest_peer(model, worst);
	if (!found.far_host)
		found.common_host = NULL;
	found.own_pct = worst->in_flight;
	found.others_pct = others;
	return found;
}

static int64_t longest_pause_since(const struct process *process, int64_t since, int64_t now)
{
	return MAX(process->resumed > since ? process->latest_pause : 0,
		   process->pause && process->pause->activity ? now - process->pause->since : 0);
}

/* It becomes a holdup once it has gone on for several times as long as any pause in it. */
static bool has_persisted(struct job_pace *job, const struct holdup *found, int64_t now)
{
	const struct process *process = found->subject.process;

	if (job->kind != found->kind || (found->culprit && job->host != process->host) ||
	    now - job->found > MAX(ENDED_AFTER, 2 * job->longest_pause))
		*job = (struct job_pace){ found->kind, process->host, found->since };
	job->found = now;
	job->longest_pause =
		MAX(job->longest_pause,
		    longest_pause_since(process, now - JUDGED_OVER - LATE_REPORT, now));
	return MAX(found->last - job->since, JUDGED_OVER) >=
	       PAUSES_JUDGED_OVER * job->longest_pause;
}

static void judge(struct engine *engine, struct job_pace *job, pace_list *ranks, int64_t now)
{
	vec_sort(ranks, compare_polling);

	struct holdup found = find_slow_rank(ranks);

	if (!found.kind)
		found = find_slow_link(&engine->model, ranks);
	if (!found.kind || !has_persisted(job, &found, now))
		return;
	if (job->holdup) {
		job->holdup->last = found.last;
		job->holdup->slowdown = MAX(job->holdup->slowdown, found.slowdown);
	} else {
		found.since = found.began = job->since;
		job->holdup = holdup_add(engine, &found);
	}
}

static void free_pace(struct engine *engine, struct pace *pace)
{
	process_unref(pace->process);
	free(pace->latest);
	free(pace->latest_in_flight);
	table_remove(&engine->paces, pace);
}

static void close_ended(struct engine *engine, int64_t now)
{
	vec_for_each(slot, &engine->holdups) {
		struct holdup *holdup = *slot;
		const struct process *process = holdup->subject.process;
		const struct pace *pace = table_find(&engine->paces, &process, sizeof(process));
		bool is_current = false;

		if (!is_straggler(holdup) || !holdup->is_open)
			continue;
		table_for_each(struct job_pace, job, &engine->job_paces)
			is_current |= job->holdup == holdup &&
				      now - job->found <= MAX(ENDED_AFTER, 2 * job->longest_pause);
		holdup->is_open = is_current && !process->exit;
		holdup->has_resumed = !holdup->is_open && !process->exit && pace &&
				      pace->reports->end > holdup->last + LATE_REPORT;
	}
	table_for_each(struct job_pace, job, &engine->job_paces)
		if (job->holdup ? !job->holdup->is_open : now - job->found > QUIET)
			table_remove(&engine->job_paces, job);
}

void look_for_stragglers(struct engine *engine, int64_t now)
{
	struct table jobs = {};
	struct buffer key = {};

	if (now < engine->next_pace_look)
		return;
	engine->next_pace_look = now + LOOK_INTERVAL;
	table_for_each(struct pace, pace, &engine->paces) {
		if (pace->process->exit || now - pace->reports->end > QUIET) {
			free_pace(engine, pace);
		} else if (sum_up(pace, now) && process_job_key(pace->process, &key)) {
			pace_list *ranks =
				table_insert(&jobs, key.data, key.len, sizeof(*ranks), NULL);

			vec_append(ranks, pace);
		}
	}
	table_for_each(pace_list, ranks, &jobs) {
		const char *name = table_key(ranks);

		if (ranks->len > 1)
			judge(engine,
			      table_insert(&engine->job_paces, name, strlen(name),
					   sizeof(struct job_pace), NULL),
			      ranks, now);
		vec_free(ranks);
	}
	close_ended(engine, now);
	table_clear(&jobs);
	buffer_free(&key);
}

void paces_free(struct engine *engine)
{
	table_for_each(struct pace, pace, &engine->paces)
		free_pace(engine, pace);
	table_clear(&engine->paces);
	table_clear(&engine->job_paces);
}
