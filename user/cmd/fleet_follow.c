/* Reads the inputs again and again, and gives one live engine what each host has added. */
#include "cmd/fleet_follow.h"

#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "cmd/inputs.h"
#include "cmd/stop_signal.h"
#include "util/diag.h"
#include "util/text.h"
#include "view/diagnosis/change.h"
#include "view/output.h"

#define ROUND SEC
#define RETRY_PAUSE (10 * SEC)

/* How far a host's events, or those of its log, have been given to the engine. */
struct mark {
	int64_t time;
	size_t taken, seen; /* of that time: in all rounds, and in this one */
};

struct follower {
	struct options *options;
	struct engine *engine;
	struct table marks;
	struct followed followed;
	struct output out;
	int64_t now;
};

static bool is_new(struct follower *follower, const struct event *event)
{
	char *key = xasprintf("%s %s", event_text(event, F_HOST) ?: "",
			      event_text(event, F_FILE) ?: "");
	struct mark *mark = table_insert(&follower->marks, key, strlen(key), sizeof(*mark), NULL);

	free(key);
	if (event->time > mark->time)
		*mark = (struct mark){ event->time };
	if (event->time < mark->time || ++mark->seen <= mark->taken)
		return false;
	mark->taken++;
	return true;
}

static void take_event(struct follower *follower, const struct event *event)
{
	const char *name = event_text(event, F_HOST) ?: "";
	struct followed_host *host = table_find(&follower->followed.hosts, name, strlen(name));

	if (event->clock != WALL_CLOCK || !is_new(follower, event))
		return;
	if (host)
		host->read_until = event_number(event, F_TS, event->time);
	engine_take(follower->engine, event);
}

static int read_news(struct follower *follower, int64_t since)
{
	struct options *options = follower->options;
	struct inputs inputs;

	options->selection.since = (struct time_bound){ true, F_TS, since };
	table_for_each(struct mark, mark, &follower->marks)
		mark->seen = 0;

	int error = inputs_open_from(&inputs, options, NULL,
				     &(struct time_bound){ true, F_TS, since - CASCADE });

	for (struct event *event;
	     !error && (event = merge_next(&inputs.merge, &(struct selection){}));)
		take_event(follower, event);
	inputs_close(&inputs, NULL);
	return error;
}

static void print_change(void *context, const struct incident_change *change)
{
	struct follower *follower = context;
	struct buffer *out = &follower->out.text, line = {};

	if (follower->options->json) {
		incident_change_add_json(out, change);
	} else {
		clock_add_date(out, follower->now);
		buffer_add_char(out, ' ');
		incident_change_add_line(&line, change);
		text_add_printable(out, buffer_text(&line));
		buffer_free(&line);
	}
	buffer_add_char(out, '\n');
}

/* False once nobody is reading. */
static bool tell_changes(struct follower *follower)
{
	struct output *out = &follower->out;

	follower->now = clock_now(CLOCK_REALTIME);
	engine_tick(follower->engine, follower->now, print_change, follower);
	out->error = write_all(STDOUT_FILENO, out->text.data, out->text.len);
	out->text.len = 0;
	return !out->error;
}

int follow_fleet(struct options *options)
{
	struct selection *wanted = &options->selection;
	struct follower follower = { options };

	if (wanted->until.set || (wanted->since.set && wanted->since.field != F_TS)) {
		diag_print_error("--follow takes no --until, and --since as a time or a time ago");
		return STATUS_FAILED;
	}
	if (!wanted->since.set)
		wanted->since =
			(struct time_bound){ true, F_TS, clock_now(CLOCK_REALTIME) - QUIET };
	follower.engine = engine_new(&(struct engine_setup){
		.wanted = *wanted, .is_live = true, .ended_qps_kept = ENDED_QPS_IN_FILES });
	options->fetch = (struct fetch_request){ FETCH_NEWS, &follower.followed };
	output_init(&follower.out);
	catch_stop_signals();

	int64_t last_read = clock_now(CLOCK_REALTIME), pause = ROUND;
	int first_error = read_news(&follower, wanted->since.value), error = 0;

	if (!first_error)
		diag_note("following; Ctrl-C ends it");
	/* The damage of a file has been told of. */
	diag_mutes_warnings = true;
	/* While nothing can be read, no incident may close for lack of news. */
	while (!first_error && !stop_signal && (error || tell_changes(&follower))) {
		poll(NULL, 0, pause / MSEC);

		int64_t began = clock_now(CLOCK_REALTIME);

		if (stop_signal)
			break;
		error = read_news(&follower, last_read - QUIET);
		last_read = error ? last_read : began;
		/* The server, or the disk, rests for as long as it worked. */
		pause = error ? RETRY_PAUSE :
				MIN(MAX(clock_now(CLOCK_REALTIME) - began, ROUND), RETRY_PAUSE);
	}
	engine_free(follower.engine);
	table_clear(&follower.marks);
	table_clear(&follower.followed.hosts);
	return output_close(&follower.out) || first_error ? STATUS_FAILED : STATUS_OK;
}
