/* Which QPs are stalled and what their owners are doing, as events. */
#include <sys/param.h>

#include "trace/progress/state.h"

/* An RNR wait is 655 ms at most, and the counters are read once a second. */
#define RECENT_RNR (5 * SEC / 2)

/* False until it is time to say so again: when it has lasted twice as long, or a minute more. */
static bool is_due(struct reported *reported, int64_t now)
{
	if (now < reported->due)
		return false;
	reported->due =
		now + MIN(now - reported->since, RESTATED_SECONDS * SEC) - SAMPLE_INTERVAL / 2;
	return true;
}

/* The counters are the port's, so where they count both, only the QP's own state can tell. */
static bool is_held_by_rnr(const struct watcher *watcher, const struct qp_watch *watch)
{
	const struct port_watch *port = port_of(watcher, watch->qp);
	const struct query_reply *reply = &watch->sample.reply;

	if (watch->sample.is_rxe && probes_signal_live(watcher->probes, SIGNAL_RXE))
		return watch->qp->folds &&
		       watcher->sampled - watch->qp->folds[FOLD_RNRS].last <= RECENT_RNR;
	if (!port || watcher->sampled - port->last_rnr > RECENT_RNR)
		return false;
	/* An RNR NAK takes the QP back to its oldest request, which is then not in flight. */
	return port->last_timeout < watch->moved || watch->stall == STALL_RNR ||
	       (watch->unanswered_replies && !reply->has_unacknowledged);
}

static bool has_unanswered_sends(const struct watcher *watcher, const struct qp_watch *watch)
{
	if (watch->sends == SENDS_OUTSTANDING)
		return watch->inspected > watch->moved + SAMPLE_INTERVAL * 3 / 2;
	return watch->unanswered_replies >= 2 && port_has_retried(watcher, watch);
}

static bool is_paused(const struct watcher *watcher, const struct owner_watch *owner)
{
	return watcher->sampled - owner->moved >= STALL_AFTER;
}

/* What the QP's own queues show. */
static enum stall stall_of(const struct watcher *watcher, const struct qp_watch *watch)
{
	const struct owner_watch *owner = watch->owner;
	bool rank_is_paused = is_rank(owner) && is_paused(watcher, owner);

	if (watcher->sampled - watch->moved < STALL_AFTER)
		return STALL_NONE;
	if (has_unanswered_sends(watcher, watch))
		return is_held_by_rnr(watcher, watch) ? STALL_RNR : STALL_UNACKNOWLEDGED;
	/* Many programs collect the completions of sends only when they need the room. */
	if (watch->unpolled_since && watcher->sampled - watch->unpolled_since >= STALL_AFTER &&
	    (watch->has_unpolled_receive || (rank_is_paused && !owner->is_polling)))
		return STALL_UNPOLLED;
	/* An idle server has receives posted too, so only a rank is said to wait. */
	return rank_is_paused && watch->awaited_receives ? STALL_WAITING : STALL_NONE;
}

static void emit_stall(struct watcher *watcher, struct qp_watch *watch, enum kind kind)
{
	bool is_routine = kind == EV_QP_RESUME || watch->stall >= STALL_UNPOLLED;
	struct event event;

	qp_event_init(&event, watch->qp, kind, is_routine ? LEVEL_INFO : LEVEL_WARN);
	event_set_text(&event, F_STALL, code_name(stall_kinds, watch->stall));
	event_set(&event, F_DURATION_US, (watcher->sampled - watch->reported.since) / USEC);
	if (kind == EV_QP_STALL && watch->stall == STALL_WAITING)
		event_set_nonzero(&event, F_OUTSTANDING, watch->awaited_receives);
	if (!is_readable(watcher, watch))
		event_set_text(&event, F_VIA, "counter");
	qp_emit(watcher->host, watch->qp, &event, watcher->sampled);
}

static void set_stall(struct watcher *watcher, struct qp_watch *watch, enum stall stall)
{
	if (watch->stall && !stall)
		emit_stall(watcher, watch, EV_QP_RESUME);
	if (stall != watch->stall)
		watch->reported.due = 0;
	if (!watch->stall)
		watch->reported.since = stall == STALL_WAITING	? watch->owner->moved :
					stall == STALL_UNPOLLED ? watch->unpolled_since :
								  watch->moved;
	watch->stall = stall;
	if (stall && is_due(&watch->reported, watcher->sampled))
		emit_stall(watcher, watch, EV_QP_STALL);
}

/* Those that are reported already stay so, and the likeliest of the others fill the room left. */
static void set_stalls(struct watcher *watcher, watch_list *found, enum stall stall)
{
	size_t room = QPS_CHOSEN;

	vec_for_each(watch, found)
		room -= room && (*watch)->stall == stall;
	if (room && found->len > QPS_CHOSEN)
		prefer_recent(found);
	vec_for_each(watch, found) {
		bool stays = (*watch)->stall == stall;

		set_stall(watcher, *watch, stays || room ? stall : STALL_NONE);
		room -= room && !stays;
	}
}

static bool shares_receive_queue(const struct watcher *watcher, const struct owner_watch *owner)
{
	vec_for_each(watch, &owner->qps)
		if (is_readable(watcher, *watch) && !(*watch)->sample.receive_slots)
			return true;
	return false;
}

/* With a shared receive queue, nothing says for whom a rank polls: it may be any of its peers. */
static bool waits_for_any_peer(const struct watcher *watcher, const struct owner_watch *owner,
			       const watch_list *found)
{
	if (!is_rank(owner) || !is_paused(watcher, owner) || found[STALL_WAITING].len ||
	    found[STALL_UNACKNOWLEDGED].len || found[STALL_RNR].len)
		return false;
	/*
	 * A thread that yields is nearly always found in libc, whoever called that. It may be
	 * waiting for its GPU, which is the likelier if the rank's own receive queues await
	 * nothing.
	 */
	return owner->is_polling &&
	       (shares_receive_queue(watcher, owner) || threads_poll_in_library(&owner->threads));
}

/* UCX and NCCL connect a QP to itself. */
static bool is_loopback(const struct traced_qp *qp)
{
	return qp->peer_qpn == qp->qpn && *qp->peer && !strcmp(qp->peer, qp->local);
}

static void find_stalls(struct watcher *watcher, struct owner_watch *owner)
{
	watch_list found[STALL_KINDS] = {};

	vec_for_each(watch, &owner->qps) {
		enum stall stall = stall_of(watcher, *watch);

		if (stall || (*watch)->stall || is_paused(watcher, owner))
			vec_append(&found[stall], *watch);
	}

	bool waits = waits_for_any_peer(watcher, owner, found);

	vec_for_each(slot, &found[STALL_NONE]) {
		struct qp_watch *watch = *slot;
		/* To be stopped ends no wait. */
		bool was_halted = watch->stall == STALL_WAITING && owner->threads.halt &&
				  is_paused(watcher, owner);

		if ((waits || was_halted) && !is_loopback(watch->qp) &&
		    watcher->sampled - watch->moved >= STALL_AFTER)
			vec_append(&found[STALL_WAITING], watch);
		else
			set_stall(watcher, watch, STALL_NONE);
	}
	owner->has_stalls = false;
	for (enum stall stall = STALL_NONE + 1; stall < STALL_KINDS; stall++) {
		set_stalls(watcher, &found[stall], stall);
		owner->has_stalls |= found[stall].len > 0;
		vec_free(&found[stall]);
	}
	vec_free(&found[STALL_NONE]);
}

static void emit_activity(struct watcher *watcher, const struct owner_watch *owner)
{
	const struct blocked_thread *blocked =
		threads_blocked(&owner->threads, owner->moved, watcher->sampled);
	struct kernel_wait wait = {};
	struct event event;

	if (owner->activity == PROC_BLOCKED && blocked) {
		probes_print_stack(watcher->probes, blocked->tid, &watcher->samples);
		kernel_wait_parse(&wait, buffer_text(&watcher->samples));
	}
	owner_event_init(&event, owner, EV_PROC_STATE,
			 activity_is_stuck(owner->activity) ? LEVEL_WARN : LEVEL_INFO);
	event_set_text(&event, F_ACTIVITY, code_name(proc_activities, owner->activity));
	event_set_text(&event, F_WCHAN, wait.function);
	event_set_text(&event, F_KERNEL_MODULE, wait.module);
	if (owner->activity)
		event_set(&event, F_DURATION_US, (watcher->sampled - owner->reported.since) / USEC);
	host_emit(watcher->host, &event, watcher->sampled);
}

/* A process at work goes back and forth between these, which is not worth an event each time. */
static bool is_at_work(enum proc_activity activity)
{
	return activity >= PROC_RUNNING && activity <= PROC_THROTTLED;
}

static int64_t start_of(const struct watcher *watcher, const struct owner_watch *owner,
			enum proc_activity activity)
{
	const struct blocked_thread *blocked =
		threads_blocked(&owner->threads, owner->moved, watcher->sampled);

	if (activity_is_halted(activity))
		return owner->threads.halted_since;
	if (activity == PROC_BLOCKED && blocked)
		return blocked->since;
	return owner->activity ? watcher->sampled : owner->moved;
}

static void find_activity(struct watcher *watcher, struct owner_watch *owner)
{
	enum proc_activity activity = PROC_COMMUNICATING;

	if (is_paused(watcher, owner) && wants_threads(owner))
		activity = threads_activity(&owner->threads, owner->is_polling, owner->moved,
					    watcher->sampled);

	bool is_news = activity != owner->activity &&
		       !(is_at_work(activity) && is_at_work(owner->activity));

	if (is_news)
		owner->reported = (struct reported){ start_of(watcher, owner, activity) };
	owner->activity = activity;
	if ((activity || is_news) && is_due(&owner->reported, watcher->sampled))
		emit_activity(watcher, owner);
}

void report_stalls(struct watcher *watcher, struct owner_watch *owner)
{
	if (owner->moved == watcher->sampled)
		threads_restart(&owner->threads);
	owner->is_polling = threads_are_polling(&owner->threads, owner->is_polling);
	find_stalls(watcher, owner);
	find_activity(watcher, owner);
}
