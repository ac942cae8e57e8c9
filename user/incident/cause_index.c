#include "incident/cause_index.h"

#include <sys/param.h>

#include "incident/rules.h"
#include "incident/stages.h"

/* Of the entries under one key, only the latest so many are tried. */
#define ENTRIES_TRIED 64
#define MOST_KEYS 3
/* An error that was found late can have a window of hours, which says little of what else was in
 * it. */
#define WIDEST_MOMENT (10 * SEC)
#define ON_ANY_CLOCK UINT32_MAX

struct key {
	uint64_t index, layer, clock, first, second;
};

/* An incident's symptoms of one sort, from @start to @end. */
struct entry {
	const struct symptom *latest;
	int64_t start, earliest, end;
};

typedef VEC(struct entry) entries;

static enum layer rule_layer(enum cause cause)
{
	return MIN(causes[cause].layer, LAYER_QP);
}

/* The ranks of a job often each write a file, with no times in it. */
static bool is_on_any_clock(enum index index, const struct symptom *symptom)
{
	return (index == BY_PEER || index == BY_RUN) && !symptom->is_timed;
}

static size_t keys_of(enum index index, enum layer layer, const struct symptom *symptom,
		      struct key keys[MOST_KEYS])
{
	uintptr_t host = (uintptr_t)symptom->host->may_be, comm = (uintptr_t)symptom->comm;
	uintptr_t file = (uintptr_t)symptom->file;
	const struct {
		enum index index;
		bool applies;
		uint64_t first, second;
	} all[] = {
		{ BY_QP, symptom->qp, (uintptr_t)symptom->qp },
		{ BY_HOST, true, host },
		{ BY_PROCESS, symptom->pid != UNSET, host, symptom->pid },
		{ BY_PROGRAM, true, host, comm },
		{ BY_PEER, symptom->peer, (uintptr_t)symptom->peer },
		{ BY_PEER, symptom->peer_oob, (uintptr_t)symptom->peer_oob },
		{ BY_PEER, symptom->peer_lid != UNSET, 0, symptom->peer_lid },
		{ BY_JOB, file && symptom->pid != UNSET, file, comm },
		{ BY_LOG, file, file },
		{ BY_RUN,
		  file && (saved_has(symptom->event, F_RANK) || symptom_is(symptom, JOB_ENDINGS)) },
		{ BY_CLOCK, true },
	};
	uint32_t clock = is_on_any_clock(index, symptom) ? ON_ANY_CLOCK : symptom->clock;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i].index == index && all[i].applies)
			keys[count++] =
				(struct key){ index, layer, clock, all[i].first, all[i].second };
	return count;
}

static size_t count_started_by(const entries *list, int64_t time)
{
	size_t low = 0, high = list ? list->len : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (list->at[middle].start <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool extends(const struct entry *entry, const struct symptom *cause, int64_t reach)
{
	const struct symptom *latest = entry->latest;

	return latest->incident == cause->incident && latest->adapter == cause->adapter &&
	       latest->class.cause == cause->class.cause &&
	       latest->class.strength == cause->class.strength && cause->time - entry->end <= reach;
}

/* @reach is the shortest time for which a rule of this index holds after a cause. */
static void add_entry(entries *list, const struct symptom *cause, int64_t reach)
{
	size_t position = count_started_by(list, cause->time);

	for (size_t back = 1; back <= MIN(position, ENTRIES_TRIED); back++) {
		struct entry *entry = &list->at[position - back];

		if (extends(entry, cause, reach)) {
			entry->latest = cause;
			entry->end = MAX(entry->end, cause->last);
			return;
		}
	}
	vec_push(list);
	memmove(&list->at[position + 1], &list->at[position],
		(list->len - 1 - position) * sizeof(*list->at));
	list->at[position] = (struct entry){ cause, cause->time, cause->earliest, cause->last };
}

void index_add(struct table *index, const struct symptom *cause)
{
	enum layer layer = rule_layer(cause->class.cause);
	int64_t reach[INDICES] = {};
	struct key keys[MOST_KEYS];

	for (const struct rule *rule = rules; rule < rules + rule_count; rule++) {
		int64_t *shortest = &reach[relations[rule->relation].index];

		if (rule->layer == layer && symptom_is(cause, rule->causes))
			*shortest = *shortest ? MIN(*shortest, rule->after) : rule->after;
	}
	for (enum index each = 0; each < INDICES; each++)
		for (size_t i = reach[each] ? keys_of(each, layer, cause, keys) : 0; i-- > 0;)
			add_entry(
				table_insert(index, &keys[i], sizeof(*keys), sizeof(entries), NULL),
				cause, reach[each]);
}

/* A probe knows how late it can be. For a log, only the worst case is known. */
static int64_t window_start(const struct rule *rule, const struct entry *entry)
{
	int64_t worst = causes[entry->latest->class.cause].lateness_s * SEC;

	if (rule->relation == SAME_MOMENT)
		return MAX(entry->earliest, entry->start - WIDEST_MOMENT) - rule->before;
	if (rule->before != ITS_LATENESS)
		return entry->start - (rule->before ? MAX(rule->before, worst) : 0);
	if (entry->latest->file || entry->latest->layer > LAYER_PORT)
		return entry->start - worst;
	return MAX(entry->start - worst, entry->earliest - MOMENT);
}

static bool is_in_window(const struct rule *rule, const struct entry *entry,
			 const struct symptom *effect)
{
	/* A watchdog reports a stall many minutes after it began. */
	int64_t from = effect->layer == LAYER_WEAK || symptom_is(effect, ONLY(STALL)) ?
			       effect->earliest :
			       effect->time;
	/* A run of retries belongs to a failure that it lasted into. */
	int64_t until =
		is_retry(effect->event->kind, effect->event->level) ? effect->last : effect->time;

	return is_on_any_clock(relations[rule->relation].index, effect) ||
	       (until >= window_start(rule, entry) && from - entry->end <= rule->after);
}

static bool explains(const struct rule *rule, const struct symptom *cause,
		     const struct symptom *effect)
{
	cause_set reach = causes[cause->class.cause].explains;

	/* A job that hangs is killed, and its ranks lose each other. */
	if (cause->holdup)
		reach |= causes[CAUSE_PEER_EXITED].explains;
	/* A missed heartbeat may yet become a hang, and until then it breaks nothing. */
	if (cause->class.strength == HINT)
		reach &= DEVICE_FAILURES;
	if (cause->class.cause == effect->class.cause)
		return rule->effects & REPEATS || symptom_is(effect, rule->effects);
	return symptom_is(effect, rule->effects & (reach | CONTEXT_EVENTS | UNREAD_ERRORS));
}

/* Or the later one is the cause, and came to light late. */
static bool is_late_cause(const struct rule *rule, const struct symptom *earlier,
			  const struct symptom *later)
{
	const struct cause_info *info = &causes[later->class.cause];

	return later->class.cause && earlier->layer == later->layer &&
	       (rule->relation == PEER_QP || !relations[rule->relation].is_from_peer) &&
	       info->depth <= causes[earlier->class.cause].depth &&
	       symptom_is(later, rule->causes) &&
	       later->time - earlier->time <= info->lateness_s * SEC &&
	       explains(rule, later, earlier);
}

static bool fits(const struct rule *rule, const struct entry *entry, const struct symptom *effect)
{
	const struct relation_info *relation = &relations[rule->relation];
	const struct symptom *cause = entry->latest;

	/* A dismissed incident has let go of its members. */
	if (!cause->incident || cause->incident->is_dismissed || !is_in_window(rule, entry, effect))
		return false;
	/* Any process of the host could have ended for reasons of its own. */
	if (!effect->class.cause && effect->event->kind == EV_PROC_EXIT &&
	    relation->index != BY_PROCESS)
		return false;
	return ((symptom_is(cause, rule->causes) && explains(rule, cause, effect)) ||
		is_late_cause(rule, cause, effect)) &&
	       (!relation->holds || relation->holds(cause, effect)) &&
	       (relation->index == BY_QP || !came_after_recovery(cause->incident, effect));
}

static const struct symptom *find_under(const struct table *index, const struct key *key,
					const struct rule *rule, const struct symptom *effect)
{
	const entries *list = table_find(index, key, sizeof(*key));
	size_t end = count_started_by(list, key->clock == ON_ANY_CLOCK ? TIME_LIMIT :
									 effect->last + CASCADE);
	size_t begun = MIN(count_started_by(list, effect->time), end);

	/* An incident that had begun comes before one that may have. */
	for (size_t back = 1; back <= MIN(begun, ENTRIES_TRIED); back++)
		if (fits(rule, &list->at[begun - back], effect))
			return list->at[begun - back].latest;
	for (size_t next = begun; next < MIN(end, begun + ENTRIES_TRIED); next++)
		if (fits(rule, &list->at[next], effect))
			return list->at[next].latest;
	return NULL;
}

/* Its host is NULL if the inputs do not show where the peer is. */
static struct symptom seen_from_peer(const struct symptom *effect)
{
	struct symptom far = *effect;

	far.qp = effect->peer_qp;
	far.host = effect->peer_owner.host;
	far.adapter = effect->peer_owner.adapter;
	far.pid = far.qp && far.qp->owner != effect->process ? qp_pid(far.qp) : UNSET;
	far.port = UNSET;
	return far;
}

const struct symptom *index_find_cause(const struct table *index, const struct symptom *effect)
{
	const struct symptom far = seen_from_peer(effect);
	struct key keys[MOST_KEYS];

	for (const struct rule *rule = rules; rule < rules + rule_count; rule++) {
		const struct relation_info *relation = &relations[rule->relation];
		const struct symptom *side = relation->is_from_peer ? &far : effect;

		if (!side->host || (!effect->class.cause && !(rule->effects & CONTEXT_EVENTS)))
			continue;
		for (size_t i = 0, count = keys_of(relation->index, rule->layer, side, keys);
		     i < count; i++) {
			const struct symptom *cause = find_under(index, &keys[i], rule, side);

			if (cause)
				return cause;
		}
	}
	return NULL;
}

void index_visit_failures(const struct table *index, struct symptom *news,
			  void (*visit)(struct incident *incident, struct symptom *news))
{
	struct key key[MOST_KEYS];

	for (enum layer layer = LAYER_CARD; layer <= LAYER_PORT; layer++) {
		keys_of(BY_HOST, layer, news, key);

		const entries *list = table_find(index, key, sizeof(*key));
		size_t end = count_started_by(list, news->time);

		for (size_t back = 1; back <= MIN(end, ENTRIES_TRIED); back++) {
			const struct symptom *failure = list->at[end - back].latest;

			if (failure->incident->first->time <= news->time &&
			    relations[layer == LAYER_CARD ? SAME_CARD : SAME_PORT].holds(failure,
											 news))
				visit(failure->incident, news);
		}
	}
}

void index_free(struct table *index)
{
	table_for_each(entries, list, index)
		vec_free(list);
	table_clear(index);
}
