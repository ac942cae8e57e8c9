/* Makes a diagnosis of the engine's symptoms, stage by stage. */
#include <sys/param.h>

#include "incident/stages.h"
#include "util/progress.h"

static void copy_queue(const struct engine *engine, const struct symptom_queue *queue,
		       symptoms *found)
{
	struct symptom *stored;

	TAILQ_FOREACH(stored, queue, link) {
		struct symptom *copy = vec_push(found);

		*copy = *stored;
		copy->stored = stored;
		copy->host = host_resolve(copy->host);
		symptom_classify(copy, reconsider(engine, stored));
	}
}

/*
 * An error that was found when its process ended came before that end. One that is known to have
 * come after it is only the teardown's.
 */
static void order_around_exit(struct symptom *symptom)
{
	const struct saved_event *exit = symptom->qp ? qp_exit(symptom->qp) : NULL;
	int64_t time = exit ? qp_time(symptom->qp, exit->time) : TIME_LIMIT;

	if (symptom->earliest > time) {
		symptom->class.strength = IGNORED;
	} else if (symptom->time >= time && symptom->event->level >= LEVEL_ERROR) {
		symptom->time = time - 1;
		symptom->earliest = MIN(symptom->earliest, symptom->time);
	}
}

static void drop_ignored(symptoms *found)
{
	size_t kept = 0;

	vec_for_each(symptom, found)
		if (symptom->class.strength != IGNORED)
			found->at[kept++] = *symptom;
	found->len = kept;
	vec_sort(found, symptoms_compare);
}

static void collect_symptoms(struct engine *engine, struct diagnosis *diagnosis)
{
	symptoms *found = &diagnosis->symptoms;
	struct model *model = &engine->model;

	if (!engine->is_past_window)
		holdups_update(engine, engine->now, true);
	model_settle(model);
	copy_queue(engine, &engine->kept, found);
	copy_queue(engine, &engine->waiting, found);
	vec_sort(found, symptoms_compare);
	reconsider_refusals(found);
	identify_hosts(model, found);
	if (model->has_merges)
		model_settle(model);
	vec_for_each(symptom, found) {
		symptom_locate(symptom, model);
		order_around_exit(symptom);
	}
	reconsider_bond_legs(found);

	drop_ignored(found);
	add_exits(model, found);
	add_holdups(engine, diagnosis);
	drop_ignored(found);
	reconcile_copies(found, model);
}

void incident_set_fields(struct event *event, const struct incident *incident)
{
	event_set(event, F_INCIDENT_ID, incident->id);
	event_set_text(event, F_CAUSE, causes[incident->cause].name);
	event_set_text(event, F_CONFIDENCE, confidence_names[incident->confidence]);
	event_set_text(event, F_OUTCOME, outcome_names[incident->outcome]);
	event_set_text(event, F_ACTION, action_names[incident->action]);
}

/* A line of a log may lack names that the report has from other lines. */
static void add_place(struct event *event, const struct incident *incident)
{
	const struct adapter *adapter = incident_adapter(incident);

	event_set_text(event, F_HOST, incident_host_name(incident));
	if (adapter) {
		event_set_text(event, F_DEV, adapter->dev);
		event_set_text(event, F_PCI, adapter->pci);
	}
}

static bool matches_as_part(const struct filter *filter, struct event *event,
			    const struct incident *incident)
{
	incident_set_fields(event, incident);
	return filter_matches(filter, event);
}

static bool is_wanted(const struct incident *incident, const struct filter *filter)
{
	struct event event;

	vec_for_each(member, &incident->members) {
		symptom_event(*member, &event);
		if (matches_as_part(filter, &event, incident))
			return true;
	}
	vec_for_each(victim, &incident->affected) {
		qp_describe_with_last_peer(victim->qp, &event);
		if (matches_as_part(filter, &event, incident))
			return true;
	}
	symptom_event(incident->first, &event);
	add_place(&event, incident);
	event.level = incident->level;
	return matches_as_part(filter, &event, incident);
}

static int compare_incidents(const void *a, const void *b)
{
	return symptoms_compare((*(struct incident *const *)a)->first,
				(*(struct incident *const *)b)->first);
}

/* What still needs doing comes before what is over, and an adapter before one connection. */
static int gravity_of(const struct incident *incident)
{
	return (incident->level >= LEVEL_ERROR) * 32 +
	       (incident->outcome != OUTCOME_RECOVERED) * 16 + !incident->is_undated * 8 +
	       (LAYER_WEAK - causes[incident->cause].layer) * 2 +
	       (incident->cause != CAUSE_UNEXPLAINED);
}

/* On a live machine the latest matters most, and in a file the one that came first. */
static const struct incident *gravest_of(const struct diagnosis *diagnosis, bool even_if_over)
{
	const struct incident *gravest = NULL;

	vec_for_each(incident, &diagnosis->incidents)
		if ((even_if_over || (*incident)->outcome != OUTCOME_RECOVERED) &&
		    (!gravest || gravity_of(*incident) + diagnosis->coverage->is_this_machine >
					 gravity_of(gravest)))
			gravest = *incident;
	return gravest;
}

static void assess_incidents(struct diagnosis *diagnosis, const struct filter *filter)
{
	size_t kept = 0;

	vec_for_each(slot, &diagnosis->incidents) {
		struct incident *incident = *slot;

		progress_show("explaining incidents", NULL, slot - diagnosis->incidents.at,
			      diagnosis->incidents.len);
		sort_members(incident);
		find_suspect(incident);
		find_details(incident);
		find_affected(incident);
		find_culprit(incident);
		find_confidence(incident);
		find_outcome(diagnosis, incident);
		if (is_wanted(incident, filter)) {
			diagnosis->incidents.at[kept++] = incident;
		} else {
			vec_append(&diagnosis->others, incident);
			diagnosis->filtered_out++;
		}
	}
	diagnosis->incidents.len = kept;
	vec_sort(&diagnosis->incidents, compare_incidents);
}

void engine_diagnose(struct engine *engine, const struct coverage *coverage,
		     struct diagnosis *diagnosis)
{
	static const struct coverage unknown;

	*diagnosis = (struct diagnosis){
		.model = &engine->model,
		.coverage = coverage ?: &unknown,
		.lost_events = engine->lost_events,
		.has_uncounted_loss = engine->has_uncounted_loss,
		.events_in_window = engine->events_in_window,
		.errors_just_before_window = engine->errors_just_before_window,
	};
	collect_symptoms(engine, diagnosis);
	group_symptoms(engine, diagnosis);
	assess_incidents(diagnosis, engine->setup.wanted.filter);
	notes_collect(engine, diagnosis);
	table_for_each(struct saved_event *, gap, &engine->gaps)
		vec_append(&diagnosis->gaps, *gap);
	diagnosis->gravest = gravest_of(diagnosis, true);
	if (diagnosis->gravest)
		diagnosis->action = (gravest_of(diagnosis, false) ?: diagnosis->gravest)->action;
}

static void incident_free(struct incident *incident)
{
	vec_free(&incident->members);
	vec_free(&incident->recovery.functions);
	vec_free(&incident->recovery.first_misses);
	vec_free(&incident->evidence);
	vec_free(&incident->before);
	vec_free(&incident->consequences);
	vec_free(&incident->elsewhere);
	vec_free(&incident->affected);
	episodes_free(&incident->congestion);
	free(incident->facts);
	free(incident);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	vec_for_each(incident, &diagnosis->incidents)
		incident_free(*incident);
	vec_for_each(incident, &diagnosis->others)
		incident_free(*incident);
	vec_free(&diagnosis->incidents);
	vec_free(&diagnosis->others);
	vec_free(&diagnosis->symptoms);
	vec_free(&diagnosis->notes);
	vec_free(&diagnosis->undecided_holdups);
	vec_free(&diagnosis->unknown_lines);
	vec_free(&diagnosis->gaps);
}
