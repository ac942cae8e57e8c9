#include <sys/param.h>

#include "cmd/fleet_follow.h"
#include "cmd/reading.h"
#include "fleet/row.h"
#include "util/diag.h"
#include "view/fleet/fleet.h"

static bool follows, shows_all;

struct pass {
	const struct selection *wanted;
	struct engine *engine;
	struct host_states states;
};

static int take_event(void *context, struct event *event)
{
	struct pass *pass = context;
	const struct selection since = { .since = pass->wanted->since };
	const struct selection until = { .until = pass->wanted->until };

	/* A card or port that failed earlier may still be broken, and has said nothing since. */
	if (category_of(event) == CATEGORY_HOST || selection_in_window(&since, event))
		engine_take(pass->engine, event);
	else
		model_take(engine_model(pass->engine), event);
	if (selection_in_window(&until, event))
		host_states_take(&pass->states, event, pass->wanted->filter);
	return 0;
}

/* Files may have been copied long ago, but a store whose agents are all silent is bad news. */
static int64_t present_of(const struct pass *pass, bool has_store)
{
	const struct time_bound *until = &pass->wanted->until;
	int64_t now = clock_now(CLOCK_REALTIME);

	if (until->set)
		return MIN(now, until->field == F_TS ? until->value : pass->states.newest);
	return has_store ? now : MIN(now, pass->states.newest);
}

static int print_summary(struct pass *pass, const struct coverage *coverage, int64_t now,
			 const struct options *options)
{
	struct fleet_summary summary;
	struct diagnosis diagnosis;
	struct output out;

	engine_diagnose(pass->engine, coverage, &diagnosis);
	drop_bygone_incidents(&diagnosis, &pass->wanted->since, now);
	fleet_summarize(&summary, &diagnosis, &pass->states, now);
	output_init(&out);
	if (options->json) {
		fleet_add_json(&out.text, &summary);
		buffer_add_char(&out.text, '\n');
	} else {
		fleet_print_text(&out, &summary, shows_all);
	}

	int status = output_close(&out)			       ? STATUS_FAILED :
		     summary.confirmed || summary.silent.len   ? STATUS_FOUND :
		     coverage->unread.total[UNREAD_NOT_OPENED] ? STATUS_FAILED :
								 STATUS_OK;

	fleet_summary_free(&summary);
	diagnosis_free(&diagnosis);
	return status;
}

static int run_fleet(struct options *options)
{
	if (!*options->operands) {
		diag_print_error(
			"fleet needs an input: the store's URL, or a folder of recordings");
		return STATUS_FAILED;
	}
	if (follows)
		return follow_fleet(options);

	struct pass pass = { &options->selection,
			     engine_new(&(struct engine_setup){
				     .wanted = { .filter = options->selection.filter,
						 .until = options->selection.until },
				     .ended_qps_kept = ENDED_QPS_IN_FILES }) };
	struct time_bound from = options->selection.since;
	struct coverage coverage = {};
	struct inputs inputs;

	from.value -= CASCADE;
	options->fetch.scope = FETCH_FLEET;

	int error = inputs_open_from(&inputs, options, NULL, &from) ?:
			    inputs_read(&inputs, &(struct selection){}, engine_model(pass.engine),
					take_event, &pass);
	int64_t now = present_of(&pass, inputs.has_store);

	inputs_close(&inputs, &coverage);

	int status = error ? STATUS_FAILED : print_summary(&pass, &coverage, now, options);

	engine_free(pass.engine);
	table_clear(&pass.states.hosts);
	coverage_free(&coverage);
	return status;
}

const struct command fleet_command = {
	.name = "fleet",
	.synopsis = "[--json] [--follow] [OPTIONS] INPUT...",
	.summary =
		"Show what is broken on many hosts, what fails again and again, and who is silent",
	.examples = "  rdmatrace fleet --since -7d clickhouse://ch1:8123/rdmatrace\n"
		    "  rdmatrace fleet --follow clickhouse://ch1:8123/rdmatrace\n"
		    "  rdmatrace fleet --json recordings/ | jq .by_firmware\n",
	.groups = OPT_JSON | OPT_READING,
	.own_options =
		(const struct option_row[]){
			{ 0, "follow", NULL, "tell incidents as they open, change and close", NULL,
			  &follows },
			{ 0, "all", NULL, "cut no list short", NULL, &shows_all },
			{},
		},
	.run = run_fleet,
};
