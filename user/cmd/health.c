#include "view/diagnosis/health.h"

#include <errno.h>
#include <unistd.h>

#include "cmd/stop_signal.h"
#include "cmd/this_machine.h"
#include "store/flight.h"
#include "trace/probe/requirements.h"
#include "trace/tracer.h"
#include "util/diag.h"

/* A fault that holds keeps showing. The kernel's log has what is older. */
#define RECORDING_READ (600 * SEC)
/* The driver looks every 2 to 3 s. One look shows a miss, and two show that it advances. */
#define TWO_HEARTBEAT_POLLS (6500 * MSEC)

/* The verdict points into the diagnosis, which holds until the engine's next event. */
struct judgement {
	struct engine *engine;
	struct coverage coverage;
	bool is_recorded;
	struct diagnosis diagnosis;
	struct health health;
};

static void judge(struct judgement *judgement, int64_t now)
{
	engine_diagnose(judgement->engine, &judgement->coverage, &judgement->diagnosis);
	judgement->health = judge_health(&judgement->diagnosis, now, judgement->is_recorded);
}

static void withdraw(struct judgement *judgement)
{
	vec_free(&judgement->health.reasons);
	diagnosis_free(&judgement->diagnosis);
}

static bool awaits_heartbeat(const struct health *health)
{
	return health->verdict == HEALTH_UNKNOWN && health->has_unseen_heartbeat;
}

static void take_health_event(void *context, struct event *event)
{
	struct judgement *judgement = context;

	if ((event->kind != EV_HEALTH_MISS && event->kind != EV_HEALTH_HEARTBEAT) ||
	    !awaits_heartbeat(&judgement->health))
		return;
	withdraw(judgement);
	engine_take(judgement->engine, event);
	judge(judgement, clock_now(CLOCK_REALTIME));
}

/* The driver logs that a heartbeat has stopped, but never that it has resumed. */
static void watch_heartbeats(struct judgement *judgement)
{
	struct trace_options options = {};

	if (geteuid() || tracing_obstacle())
		return;
	for (enum trace_signal signal = 0; signal < SIGNAL_COUNT; signal++)
		options.of[signal] = signal == SIGNAL_HEALTH ? CHOICE_DEFAULT : CHOICE_DISABLED;
	catch_stop_signals();

	struct tracer *tracer =
		tracer_open(&options, SEC, &(struct sink){ take_health_event, judgement });

	if (!tracer)
		return;

	int64_t end = uptime_now() + TWO_HEARTBEAT_POLLS;

	tracer_start(tracer, &stop_signal);
	while (uptime_now() < end && awaits_heartbeat(&judgement->health) && !stop_signal)
		tracer_step(tracer);
	tracer_stop(tracer);
	tracer_close(tracer);
}

static enum recorder_state find_recorder(void)
{
	int running = flight_is_running(FLIGHT_RECORDER_FOLDER);

	if (running > 0)
		return RECORDER_RUNNING;
	return running < 0 && running != -ENOENT ? RECORDER_NOT_READABLE : RECORDER_NOT_RUNNING;
}

static int run_health(struct options *options)
{
	static const int statuses[] = { [HEALTH_OK] = STATUS_OK,
					[HEALTH_DRAIN] = STATUS_FOUND,
					[HEALTH_UNKNOWN] = STATUS_FAILED };
	int64_t now = clock_now(CLOCK_REALTIME);
	enum recorder_state recorder = find_recorder();
	struct judgement judgement = { engine_new_live(NULL),
				       .is_recorded = recorder == RECORDER_RUNNING };
	struct output out;

	/* With nothing to read it finds no adapter, and that is the answer. */
	this_machine_read(judgement.engine, 0,
			  &(struct time_bound){ true, F_TS, now - RECORDING_READ },
			  &judgement.coverage);
	judge(&judgement, now);
	if (awaits_heartbeat(&judgement.health))
		watch_heartbeats(&judgement);
	output_init(&out);
	health_print(&out, &judgement.health, recorder, options->json);

	int status = output_close(&out) ? STATUS_FAILED : statuses[judgement.health.verdict];

	withdraw(&judgement);
	coverage_free(&judgement.coverage);
	engine_free(judgement.engine);
	return status;
}

const struct command health_command = {
	.name = "health",
	.synopsis = "[--json]",
	.summary = "Say whether this node should take work now",
	.examples = "  sudo rdmatrace health\n"
		    "  sudo rdmatrace health --json | jq -r .verdict\n",
	.groups = OPT_JSON,
	.run = run_health,
};
