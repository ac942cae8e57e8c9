#include "fleet/summary.h"

#include <sys/param.h>

#include "util/text.h"

const char *incident_place(const struct incident *incident)
{
	const struct host *culprit = incident->culprit.host;

	return culprit && culprit != incident->host ? culprit->name : incident_host_name(incident);
}

static const char *job_of(const struct qp *qp)
{
	return qp->owner && qp->owner->identity ? saved_text(qp->owner->identity, F_JOB) : NULL;
}

static const char *job_at_fault(const struct incident *incident)
{
	return saved_text(incident->culprit.owner ?: incident->first->event, F_JOB);
}

const char *incident_job(const struct incident *incident)
{
	const char *job = job_at_fault(incident);

	vec_for_each(victim, &incident->affected)
		job = job ?: job_of(victim->qp);
	return job;
}

static void add_name(struct table *names, const char *name)
{
	if (name)
		table_intern(names, name);
}

static void add_hosts_hit(struct table *names, const struct incident *incident)
{
	add_name(names, incident_host_name(incident));
	vec_for_each(victim, &incident->affected)
		add_name(names, victim->qp->host->name);
}

size_t count_hosts_hit(const struct diagnosis *diagnosis)
{
	struct table names = {};

	vec_for_each(incident, &diagnosis->incidents)
		add_hosts_hit(&names, *incident);

	size_t count = table_size(&names);

	table_clear(&names);
	return count;
}

static void add_to_group(struct table *groups, const struct incident *incident, const char *name,
			 const char *device)
{
	if (!name)
		return;

	char *key = xasprintf("%s %s", device ?: "", name);
	struct incident_group *group = table_insert(groups, key, strlen(key), sizeof(*group), NULL);

	free(key);
	if (group->latest == incident)
		return;
	group->name = name;
	group->device = device;
	group->incidents++;
	group->causes |= 1ULL << incident->cause;
	group->first = group->first ?: incident;
	group->latest = incident;
	add_name(&group->hosts, incident_place(incident));
}

static void add_incident(struct table *groups, enum grouping grouping,
			 const struct incident *incident)
{
	const struct adapter *adapter = incident_adapter(incident);
	enum layer layer = causes[incident->cause].layer;

	if (grouping == BY_CAUSE) {
		add_to_group(groups, incident, causes[incident->cause].name, NULL);
	} else if (grouping == BY_HOST && incident->culprit.host) {
		add_to_group(groups, incident, incident_place(incident), NULL);
	} else if (grouping == BY_PORT && layer == LAYER_PORT && adapter) {
		add_to_group(groups, incident, incident_host_name(incident), adapter_name(adapter));
	} else if (grouping == BY_FIRMWARE && layer == LAYER_CARD) {
		add_to_group(groups, incident, saved_text(incident->facts, F_FW_VER), NULL);
	} else if (grouping == BY_JOB) {
		add_to_group(groups, incident, job_at_fault(incident), NULL);
		vec_for_each(victim, &incident->affected)
			add_to_group(groups, incident, job_of(victim->qp), NULL);
	}
}

/* Ten failures of a version say little without the number of adapters that run it. */
static void count_adapters(incident_groups *groups, const struct host *host,
			   const struct host_states *states)
{
	const struct host_state *state =
		host->name ? table_find(&states->hosts, host->name, strlen(host->name)) : NULL;
	union value version;

	if (host->same_as || (state && !state->is_wanted))
		return;
	vec_for_each(adapter, &host->adapters)
		if (!(*adapter)->same_as &&
		    host_setting(host, *adapter, F_FW_VER, WALL_CLOCK, TIME_LIMIT, &version))
			vec_for_each(group, groups)
				group->adapters += text_equal(group->name, version.text);
}

static int compare_groups(const void *left, const void *right)
{
	const struct incident_group *a = left, *b = right;

	return COMPARE(b->incidents, a->incidents)  ?:
		       strverscmp(a->name, b->name) ?:
						      strverscmp(a->device ?: "", b->device ?: "");
}

incident_groups group_incidents(const struct diagnosis *diagnosis, enum grouping grouping)
{
	incident_groups groups = {};
	struct table by_key = {};

	vec_for_each(incident, &diagnosis->incidents)
		add_incident(&by_key, grouping, *incident);
	table_for_each(struct incident_group, group, &by_key)
		vec_append(&groups, *group);
	table_clear(&by_key);
	vec_sort(&groups, compare_groups);
	return groups;
}

void incident_groups_free(incident_groups *groups)
{
	vec_for_each(group, groups)
		table_clear(&group->hosts);
	vec_free(groups);
}

void host_states_take(struct host_states *states, const struct event *event,
		      const struct filter *filter)
{
	const char *name = event_text(event, F_HOST);

	if (!name)
		return;

	struct host_state *host =
		table_insert(&states->hosts, name, strlen(name), sizeof(*host), NULL);
	int64_t ts = event_number(event, F_TS, 0);

	host->name = table_key(host);
	host->is_wanted = host->is_wanted || filter_may_match_in_incident(filter, event);
	host->has_agent |= event->kind == EV_TRACE_HEARTBEAT;
	states->newest = MAX(states->newest, ts);
	/* A log that goes on says nothing of the agent. */
	if (event_has(event, F_FILE) || ts < host->last_heard)
		return;
	host->last_heard = ts;
	/* The agent's last diagnosis follows the end of its trace. */
	if (event->kind < EV_INCIDENT_OPEN || event->kind > EV_INCIDENT_CLOSE)
		host->has_stopped = event->kind == EV_TRACE_END;
}

static int compare_silent(const void *left, const void *right)
{
	const struct host_state *a = *(struct host_state *const *)left;
	const struct host_state *b = *(struct host_state *const *)right;

	return COMPARE(b->last_heard, a->last_heard) ?: strverscmp(a->name, b->name);
}

static bool was_traced_anew(const struct incident *incident)
{
	vec_for_each(start, &incident->host->trace_starts)
		if (*start - incident->host->clock_offset > incident->end)
			return true;
	return false;
}

static bool is_open(const struct incident *incident, int64_t now)
{
	return incident->outcome != OUTCOME_RECOVERED && !incident_is_over(incident, now);
}

void drop_bygone_incidents(struct diagnosis *diagnosis, const struct time_bound *since, int64_t now)
{
	size_t kept = 0;

	vec_for_each(incident, &diagnosis->incidents) {
		int64_t start, end;

		if (!since->set || is_open(*incident, now) ||
		    (incident_times(*incident, since->field, &start, &end) && end >= since->value))
			diagnosis->incidents.at[kept++] = *incident;
		else
			vec_append(&diagnosis->others, *incident);
	}
	diagnosis->incidents.len = kept;
}

void fleet_summarize(struct fleet_summary *summary, const struct diagnosis *diagnosis,
		     const struct host_states *states, int64_t now)
{
	*summary = (struct fleet_summary){ diagnosis, now };
	for (size_t i = diagnosis->incidents.len; i--;) {
		const struct incident *incident = diagnosis->incidents.at[i];
		struct open_fault fault = { incident, was_traced_anew(incident) };

		if (!is_open(incident, now))
			continue;
		vec_append(&summary->open, fault);
		summary->confirmed += !fault.is_unconfirmed;
	}
	for (enum grouping grouping = 0; grouping < GROUPINGS; grouping++)
		summary->groups[grouping] = group_incidents(diagnosis, grouping);
	vec_for_each(host, &diagnosis->model->hosts)
		count_adapters(&summary->groups[BY_FIRMWARE], *host, states);
	table_for_each(struct host_state, host, &states->hosts) {
		summary->hosts += host->is_wanted;
		summary->agents += host->is_wanted && host->has_agent;
		if (host->is_wanted && host->has_agent && now - host->last_heard > SILENT_AFTER)
			vec_append(&summary->silent, host);
	}
	vec_sort(&summary->silent, compare_silent);
}

void fleet_summary_free(struct fleet_summary *summary)
{
	for (enum grouping grouping = 0; grouping < GROUPINGS; grouping++)
		incident_groups_free(&summary->groups[grouping]);
	vec_free(&summary->open);
	vec_free(&summary->silent);
}
