/* What the files of the engine share: its state, and the stages of a diagnosis in their order. */
#pragma once

#include "incident/engine.h"

TAILQ_HEAD(symptom_queue, symptom);

/* The symptom that further events of one sort are added to. */
struct repeats {
	struct symptom *latest;
	size_t seen;
};

struct repeats_key {
	const void *of; /* a QP, a process, an adapter or a host */
	const void *where;
	uint64_t sort, detail;
};

struct engine {
	struct model model;
	struct engine_setup setup;

	struct symptom_queue kept, waiting; /* those that wait go if no failure comes near them */
	size_t kept_count, waiting_count;
	struct table repeats, notes, gaps;
	uint64_t recoveries; /* repeats are not folded across one */
	int64_t last_failure, lost_events;
	bool has_uncounted_loss;

	/* The QPs that a failure may have hit, kept after their end, and when adapters failed. */
	VEC(struct qp *) held_qps;
	struct table failure_times;

	/* retries.c: how many runs have become symptoms since that time. */
	size_t context_runs;
	int64_t context_since;

	/* link.c */
	struct table link_errors;

	/* holdup.c and straggler.c */
	VEC(struct holdup *) holdups;
	struct table paces, job_paces;
	int64_t now; /* of the latest event in the window, or tick */
	int64_t next_holdup_look, next_pace_look;
	bool is_past_window;

	/* since.c */
	struct table errors_before_window;
	size_t events_in_window, errors_just_before_window;

	/* live.c */
	struct table open_incidents;
	bool has_news;
	int64_t undecided_until, last_diagnosis;
};

/* engine.c. The symptom gets a copy of @event, and holds its QP and process. */
struct symptom *engine_add(struct engine *engine, const struct event *event,
			   const struct subject *subject, struct classification class);
void engine_keep(struct engine *engine, struct symptom *symptom);
void engine_drop(struct engine *engine, struct symptom *symptom);
/* The entry of @key, which lasts for as long as its ->latest does. */
struct repeats *repeats_find(struct engine *engine, struct repeats_key key);
struct repeats *repeats_set(struct engine *engine, struct repeats_key key, struct symptom *latest);

/* notes.c */
void note_symptom(struct engine *engine, const struct symptom *symptom);
void note_retries(struct engine *engine, const struct event *event, const struct subject *subject,
		  int64_t count);
void notes_collect(const struct engine *engine, struct diagnosis *diagnosis);
void notes_free(struct engine *engine);

/* since.c: false for an event outside --since and --until. */
bool window_takes(struct engine *engine, const struct event *event, const struct host *host);
/* Those of a sample's causes that only repeat errors from before --since. */
cause_set causes_before_window(const struct engine *engine, const struct event *sample,
			       const struct host *host);

/* retries.c */
void retries_take(struct engine *engine, const struct event *event, const struct subject *subject);
void retries_add_before(struct engine *engine, const struct event *failure,
			const struct subject *subject);
bool retries_are_a_stall(const struct symptom *run);

/* holdup.c */
void holdups_update(struct engine *engine, int64_t now, bool at_once);
/* These take over ->waits of @found, and copy or hold what it borrows. */
struct holdup *holdup_add(struct engine *engine, struct holdup *found);
void holdup_set(struct engine *engine, struct holdup *holdup, struct holdup *found);
/* Adds the symptoms of those that are incidents, and lists the others that are worth a note. */
void add_holdups(struct engine *engine, struct diagnosis *diagnosis);
void holdups_free(struct engine *engine);

/* holdup_verdict.c */
bool holdup_is_incident(const struct engine *engine, const struct holdup *holdup);
bool holdup_deserves_note(const struct holdup *holdup);
enum confidence holdup_confidence(const struct holdup *holdup);
enum outcome holdup_outcome(const struct holdup *holdup);
enum action holdup_action(const struct holdup *holdup);
struct culprit holdup_culprit(const struct symptom *cause);

/* straggler.c */
void paces_take(struct engine *engine, const struct event *traffic, struct process *process);
void look_for_stragglers(struct engine *engine, int64_t now);
void paces_free(struct engine *engine);

/* congestion.c */
void samples_take(struct engine *engine, const struct event *sample, const struct subject *subject,
		  struct classification class);
/* Gives episodes to the incidents that they came before. */
void attach_congestion(struct diagnosis *diagnosis);
void incident_add_episode(struct incident *incident, const struct symptom *samples);

/* link.c: takes a sample of counters, and says whether its link has too many errors by now. */
bool link_is_decaying(struct engine *engine, const struct event *event,
		      const struct subject *subject);
void reconsider_bond_legs(symptoms *found);

/* affected.c */
void note_adapter_failure(struct engine *engine, const struct symptom *symptom);
void hold_if_affected(void *engine, struct qp *qp);
void release_affected(struct engine *engine);

/* harm.c: what a symptom amounts to, now that more is known of what came of it. */
struct classification reconsider(const struct engine *engine, const struct symptom *symptom);
bool is_unconnected_abort(const struct process *process);
/* Before the grouping, and after it. */
void reconsider_refusals(symptoms *found);
bool is_harmless(const struct engine *engine, const struct diagnosis *diagnosis,
		 const struct incident *incident, enum note_reason *reason);

/* same_host.c: merges the hosts of logs that show the same lines, and guesses at the rest. */
void identify_hosts(struct model *model, const symptoms *found);
/* copies.c: puts logs that have only uptimes on the wall clock, and marks what is told twice. */
void reconcile_copies(symptoms *found, const struct model *model);
bool same_words(const struct symptom *a, const struct symptom *b);
bool same_uptime(const struct symptom *a, const struct symptom *b);
/* By how many whole zones their times differ, or TIME_LIMIT if zones do not explain it. */
int64_t zone_error(const struct symptom *guessed, const struct symptom *other);
/* exits.c: adds the exits and disconnects that a failure at the other end followed. */
void add_exits(struct model *model, symptoms *found);

/* group.c */
void group_symptoms(const struct engine *engine, struct diagnosis *diagnosis);

/* recovery.c */
void recovery_take_failure(struct incident *incident, const struct symptom *failure);
/* Returns whether @news says something new of the incident's card or port. */
bool recovery_take_news(struct incident *incident, const struct symptom *news);
/* @effect may be seen from its peer's side. */
bool came_after_recovery(const struct incident *incident, const struct symptom *effect);
bool function_is_back(const struct incident *incident, const struct adapter *function);

/* Each of these fills in its part of one incident. */
void sort_members(struct incident *incident);
void find_suspect(struct incident *incident);
void find_details(struct incident *incident);
void find_affected(struct incident *incident);
void find_culprit(struct incident *incident);
void find_confidence(struct incident *incident);
void find_outcome(const struct diagnosis *diagnosis, struct incident *incident);
