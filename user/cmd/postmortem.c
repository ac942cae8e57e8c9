#include <unistd.h>

#include "cmd/reading.h"
#include "cmd/this_machine.h"
#include "util/clock.h"
#include "util/diag.h"
#include "view/diagnosis/report.h"
#include "view/fleet/fleet.h"

#define OLDEST_BOOT (-10000)

static struct {
	bool given;
	int number;
} boot;

static int take_boot(struct options *options, const char *text)
{
	char *end;
	long number = strtol(text, &end, 10);

	(void)options;
	if (end == text || *end || number > 0 || number < OLDEST_BOOT)
		return diag_error("--boot takes 0 for this boot or -1 for the one before, not '%s'",
				  text);
	boot.given = true;
	boot.number = number;
	return 0;
}

static int take_event(void *engine, struct event *event)
{
	engine_take(engine, event);
	return 0;
}

static int refuse_this_machine(void)
{
	if (boot.number)
		return diag_error("neither the journal nor the flight recorder has boot %d%s",
				  boot.number, geteuid() ? "; try as root" : "");
	return diag_error(
		"there is no RDMA device here, and no kernel log to be read: name a file%s",
		geteuid() ? ", or try as root" : "");
}

/* Events outside --since and --until still tell who owned each QP, and what was cut off. */
static int read_inputs(struct engine *engine, const struct options *options,
		       struct coverage *coverage)
{
	struct time_bound from = options->selection.since;
	struct inputs inputs;

	from.value -= CASCADE;
	if (!*options->operands)
		return this_machine_read(engine, boot.number, &from, coverage) ?
			       0 :
			       refuse_this_machine();

	int error = inputs_open_from(&inputs, options, NULL, &from);

	if (!error)
		inputs_read(&inputs, &(struct selection){}, engine_model(engine), take_event,
			    engine);
	inputs_close(&inputs, coverage);
	return error;
}

static int print_report(struct engine *engine, const struct coverage *coverage,
			const struct options *options)
{
	struct diagnosis diagnosis;
	struct report report;
	struct output out;

	engine_diagnose(engine, coverage, &diagnosis);
	report_build(&report, &diagnosis);
	output_init(&out);
	if (options->json) {
		report_add_json(&out.text, &report, options->all);
		buffer_add_char(&out.text, '\n');
	} else {
		print_many_hosts(&out, &diagnosis);
		report_print_text(&out, &report, options->all);
	}

	int status = output_close(&out)			       ? STATUS_FAILED :
		     diagnosis.incidents.len		       ? STATUS_FOUND :
		     coverage->unread.total[UNREAD_NOT_OPENED] ? STATUS_FAILED :
								 STATUS_OK;

	report_free(&report);
	diagnosis_free(&diagnosis);
	return status;
}

static int run_postmortem(struct options *options)
{
	bool is_this_machine = !*options->operands;

	if (boot.given && !is_this_machine) {
		diag_print_error(
			"--boot examines this machine, and takes no input; --since and --until bound one");
		return STATUS_FAILED;
	}

	options->fetch.scope = FETCH_DIAGNOSIS;

	struct coverage coverage = {};
	struct engine *engine = engine_new(&(struct engine_setup){
		.wanted = options->selection,
		.is_live = is_this_machine && !boot.number,
		.keeps_repeats = options->all,
		.ended_qps_kept = ENDED_QPS_IN_FILES,
		.is_one_host = is_this_machine,
	});
	int status = read_inputs(engine, options, &coverage) ?
			     STATUS_FAILED :
			     print_report(engine, &coverage, options);

	engine_free(engine);
	coverage_free(&coverage);
	return status;
}

const struct command postmortem_command = {
	.name = "postmortem",
	.synopsis = "[--json] [--boot N] [OPTIONS] [INPUT...]",
	.summary = "Name the first cause of each failure, from recordings, logs or this machine",
	.examples = "  sudo rdmatrace postmortem\n"
		    "  dmesg | rdmatrace postmortem -\n"
		    "  rdmatrace postmortem node1.rdt node2.rdt train.log sosreport.tar.xz\n",
	.groups = OPT_JSON | OPT_ALL | OPT_READING,
	.own_options =
		(const struct option_row[]){
			{ 0, "boot", "N", "with no input: -1 examines the boot before this one",
			  take_boot },
			{},
		},
	.run = run_postmortem,
};
