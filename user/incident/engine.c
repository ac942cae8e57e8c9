/* Takes events in, and decides which to keep as symptoms and for how long. */
#include <sys/param.h>

#include "incident/stages.h"

/* For each host. Beyond that, the oldest stop waiting early. */
#define MOST_WAITING 2048
#define GAPS_KEPT 5

struct engine *engine_new(const struct engine_setup *setup)
{
	struct engine *engine = xcalloc(1, sizeof(*engine));

	engine->setup = *setup;
	engine->last_failure = engine->undecided_until = engine->last_diagnosis = -TIME_LIMIT;
	model_init(&engine->model, setup->ended_qps_kept);
	engine->model.is_one_host = setup->is_one_host;
	engine->model.on_forget = hold_if_affected;
	engine->model.context = engine;
	TAILQ_INIT(&engine->kept);
	TAILQ_INIT(&engine->waiting);
	return engine;
}

struct engine *engine_new_live(struct filter *filter)
{
	return engine_new(&(struct engine_setup){ .wanted.filter = filter,
						  .is_live = true,
						  .ended_qps_kept = ENDED_QPS_LIVE,
						  .is_one_host = true });
}

struct model *engine_model(struct engine *engine)
{
	return &engine->model;
}

struct repeats *repeats_find(struct engine *engine, struct repeats_key key)
{
	return table_find(&engine->repeats, &key, sizeof(key));
}

struct repeats *repeats_set(struct engine *engine, struct repeats_key key, struct symptom *latest)
{
	struct repeats *repeats =
		table_insert(&engine->repeats, &key, sizeof(key), sizeof(*repeats), NULL);

	if (repeats->latest)
		repeats->latest->repeats = NULL;
	repeats->latest = latest;
	repeats->seen++;
	latest->repeats = repeats;
	return repeats;
}

static void leave_queue(struct engine *engine, struct symptom *symptom)
{
	TAILQ_REMOVE(symptom->is_kept ? &engine->kept : &engine->waiting, symptom, link);
	--*(symptom->is_kept ? &engine->kept_count : &engine->waiting_count);
}

static void join_queue(struct engine *engine, struct symptom *symptom, bool is_kept)
{
	symptom->is_kept = is_kept;
	TAILQ_INSERT_TAIL(is_kept ? &engine->kept : &engine->waiting, symptom, link);
	++*(is_kept ? &engine->kept_count : &engine->waiting_count);
}

void engine_keep(struct engine *engine, struct symptom *symptom)
{
	leave_queue(engine, symptom);
	join_queue(engine, symptom, true);
	if (symptom->class.strength < ECHO)
		return;
	symptom->host->last_failure = MAX(symptom->host->last_failure, symptom->last);
	engine->last_failure = MAX(engine->last_failure, symptom->last);
	engine->has_news = true;
}

void engine_drop(struct engine *engine, struct symptom *symptom)
{
	leave_queue(engine, symptom);
	if (symptom->repeats)
		table_remove(&engine->repeats, symptom->repeats);
	if (symptom->episode)
		episode_free(symptom->episode);
	process_unref(symptom->process);
	qp_unref(&engine->model, symptom->qp);
	free(symptom->episode);
	free(symptom->event);
	free(symptom);
}

struct symptom *engine_add(struct engine *engine, const struct event *event,
			   const struct subject *subject, struct classification class)
{
	struct symptom *symptom = xcalloc(1, sizeof(*symptom));

	symptom_init(symptom, &engine->model, event_save(event, engine->model.events - 1), subject,
		     class);
	qp_ref(symptom->qp);
	/* Whether a refusal did harm depends on what becomes of its process. */
	if (!symptom->process && symptom_is(symptom, REFUSALS))
		symptom->process = process_get(&engine->model, symptom->host, event);
	else
		process_ref(symptom->process);
	join_queue(engine, symptom, false);
	engine->has_news |= table_size(&engine->open_incidents) > 0;
	return symptom;
}

static bool is_near_failure(const struct engine *engine, const struct symptom *symptom)
{
	const struct host *peer =
		model_owner_of(&engine->model, symptom->peer, symptom->peer_lid).host;
	bool is_recovery = !symptom->class.cause && symptom->layer != LAYER_WEAK;

	/* A repair can take days. */
	return symptom->host->last_failure > (is_recovery ? -TIME_LIMIT : symptom->time - QUIET) ||
	       (peer && peer->last_failure > symptom->time - QUIET);
}

static void stop_waiting(struct engine *engine, struct symptom *symptom)
{
	symptom_classify(symptom, reconsider(engine, symptom));
	if (symptom->class.strength >= ECHO || is_near_failure(engine, symptom)) {
		engine_keep(engine, symptom);
		return;
	}
	note_symptom(engine, symptom);
	engine_drop(engine, symptom);
}

static void expire(struct engine *engine, const struct event *now)
{
	size_t most = MOST_WAITING * engine->model.hosts.len;

	for (size_t left = engine->waiting_count; left; left--) {
		struct symptom *oldest = TAILQ_FIRST(&engine->waiting);

		if (engine->waiting_count > most || oldest->clock != now->clock ||
		    now->time - oldest->last > QUIET) {
			stop_waiting(engine, oldest);
		} else if (oldest->repeats && now->time - oldest->time > QUIET) {
			/* It is still growing, and must not hold up the others. */
			leave_queue(engine, oldest);
			join_queue(engine, oldest, false);
		} else {
			break;
		}
	}
}

/* A storm, or a fault that lasts for days, says nothing new after the first few hundred times. */
static bool fold_repeat(struct engine *engine, struct symptom *symptom)
{
	const void *owner = symptom->qp ?: (const void *)symptom->process ?: symptom->host;
	struct repeats_key key = { owner, symptom->file ?: (const void *)symptom->adapter,
				   symptom->signature + symptom->variety,
				   engine->recoveries << 16 | symptom->class.cause << 8 |
					   symptom->event->level };
	struct repeats *repeats = repeats_find(engine, key);
	struct symptom *latest = repeats ? repeats->latest : NULL;

	if (latest && (latest->clock != symptom->clock || symptom->time - latest->last > QUIET))
		repeats->seen = 0;
	if (!latest || repeats->seen < LONGEST_LIST || engine->setup.keeps_repeats ||
	    latest->peer != symptom->peer || latest->peer_oob != symptom->peer_oob) {
		repeats_set(engine, key, symptom);
		return false;
	}
	latest->count += symptom->count;
	latest->last = symptom->last;
	if (latest->is_kept)
		engine_keep(engine, latest);
	engine_drop(engine, symptom);
	return true;
}

static void take_symptom(struct engine *engine, const struct event *event,
			 const struct subject *subject, struct classification class)
{
	if (class.strength >= ECHO && subject->qp)
		retries_add_before(engine, event, subject);

	struct symptom *symptom = engine_add(engine, event, subject, class);
	bool is_killed = event->kind == EV_PROC_EXIT && event->level >= LEVEL_ERROR;
	bool is_undecided = symptom_is(symptom, REFUSALS) ||
			    (class.strength == HINT && symptom->layer == LAYER_CARD);

	engine->recoveries += !class.cause && symptom->layer != LAYER_WEAK;
	note_adapter_failure(engine, symptom);
	if (fold_repeat(engine, symptom))
		return;
	if (is_undecided || event->kind == EV_PROC_EXIT)
		engine->undecided_until = event->time + (is_undecided ? LEAD_UP : 0) + 2 * MOMENT;
	/* A log's lines can be copies of others, and its times need not fit the stream's. */
	if (symptom->file || is_killed || (class.strength >= ECHO && !is_undecided))
		engine_keep(engine, symptom);
}

static void take_gap(struct engine *engine, const struct event *gap)
{
	const char *key[] = { model_intern(&engine->model, event_text(gap, F_PROBE)),
			      event_text(gap, F_MESSAGE) };

	if (!key[0] || !key[1] || table_size(&engine->gaps) == GAPS_KEPT)
		return;
	key[1] = model_intern(&engine->model, key[1]);

	struct saved_event **saved =
		table_insert(&engine->gaps, key, sizeof(key), sizeof(*saved), NULL);

	*saved = *saved ?: event_save(gap, 0);
}

/* Most events are these. */
static bool is_routine(const struct event *event)
{
	return event->level == LEVEL_INFO && kinds[event->kind].scope == SCOPE_QP &&
	       event->kind != EV_CQ_ERROR && !event_has(event, F_FILE);
}

/* Before the model takes an event, which may end what has held until then. */
static void advance_to(struct engine *engine, const struct event *event)
{
	if (event->clock != WALL_CLOCK || event_has(event, F_FILE))
		return;
	if (!selection_in_window(&engine->setup.wanted, event)) {
		if (engine->now && !engine->is_past_window)
			holdups_update(engine, engine->now, true);
		engine->is_past_window = engine->now;
		return;
	}
	engine->now = MAX(engine->now, event->time);
	holdups_update(engine, engine->now, false);
}

void engine_take(struct engine *engine, const struct event *event)
{
	advance_to(engine, event);

	struct subject subject = model_take(&engine->model, event);

	if (event->kind == EV_TRAFFIC)
		paces_take(engine, event, subject.process);
	if (event->kind == EV_TRACE_GAP)
		take_gap(engine, event);
	if (event->kind == EV_TRACE_LOST) {
		engine->lost_events += event_number(event, F_COUNT, 0) & INT32_MAX;
		engine->has_uncounted_loss |= !event_has(event, F_COUNT);
	}
	if (!window_takes(engine, event, subject.host) || is_routine(event))
		return;
	if (is_retry(event->kind, event->level) && subject.qp) {
		retries_take(engine, event, &subject);
		return;
	}

	struct classification class = classify(event);
	cause_set counted = counted_causes(event);

	if (event->kind == EV_PROC_EXIT && is_unconnected_abort(subject.process))
		class = (struct classification){ CAUSE_PROCESS_EXIT, INFERRED };
	if (event->kind == EV_COUNTERS && link_is_decaying(engine, event, &subject))
		take_symptom(engine, event, &subject,
			     (struct classification){ CAUSE_LINK_ERRORS, INFERRED });
	if (counted) {
		counted &= ~causes_before_window(engine, event, subject.host);
		for (; counted; counted &= counted - 1) {
			class.cause = __builtin_ctzll(counted);
			take_symptom(engine, event, &subject, class);
		}
	} else if (class.strength && event_has(event, F_COUNTERS)) {
		samples_take(engine, event, &subject, class);
	} else if (class.strength) {
		take_symptom(engine, event, &subject, class);
	}
	expire(engine, event);
}

void engine_free(struct engine *engine)
{
	while (engine->kept_count)
		engine_drop(engine, TAILQ_FIRST(&engine->kept));
	while (engine->waiting_count)
		engine_drop(engine, TAILQ_FIRST(&engine->waiting));
	holdups_free(engine);
	release_affected(engine);
	notes_free(engine);
	table_for_each(struct saved_event *, gap, &engine->gaps)
		free(*gap);
	table_clear(&engine->gaps);
	table_clear(&engine->errors_before_window);
	table_clear(&engine->link_errors);
	table_clear(&engine->open_incidents);
	model_free(&engine->model);
	free(engine);
}
