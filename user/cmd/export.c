#include "cmd/export.h"

#include <unistd.h>

#include "cmd/destination.h"
#include "incident/symptom.h"
#include "store/writer.h"
#include "util/diag.h"
#include "util/text.h"
#include "view/json.h"

static bool wants_redaction;
static const char *clock_name, *names_path;

struct recording_export {
	struct export_job *job;
	struct writer *writer;
	struct event loss; /* with the times of the latest event */
	struct buffer host;
};

static int write_event(void *context, const struct event *event, bool matches)
{
	struct recording_export *export = context;

	export->job->written += matches;
	export->loss.clock = event->clock;
	export->loss.time = event->time;
	export->loss.source = event->source;
	for (enum field field = F_TS; field <= F_UPTIME; field++) {
		event_unset(&export->loss, field);
		event_copy_field(&export->loss, event, field);
	}
	export->host.len = 0;
	buffer_add_text(&export->host, event_text(event, F_HOST) ?: "");
	return writer_add(export->writer, event,
			  merge_origin(&export->job->inputs.merge, event->clock));
}

/* The export is intact whatever its inputs were, and must not pass for the whole of them. */
static void write_loss(struct recording_export *export)
{
	const size_t *unread = export->job->inputs.unread.total;
	struct event *loss = &export->loss;

	if (!unread[UNREAD_NOT_OPENED] && !unread[UNREAD_DAMAGED])
		return;
	event_set_text(loss, F_HOST, buffer_text(&export->host));
	event_set_text(loss, F_PROBE, "export");
	event_set_text(loss, F_MESSAGE, "an input of the export could not be read in full");
	writer_add(export->writer, loss, merge_origin(&export->job->inputs.merge, loss->clock));
}

static int write_recording(struct export_job *job)
{
	int fd = destination_open(job->options->output);

	if (fd < 0)
		return fd;

	struct recording_export export = { job, writer_new(fd) };

	event_init(&export.loss, EV_TRACE_LOST, LEVEL_WARN);
	export_read_matches(job, write_event, &export);
	write_loss(&export);
	buffer_free(&export.host);
	return export_finish_file(job->options->output, -1, writer_close(export.writer));
}

static void add_name(void *out, enum field field, const char *original, const char *pseudonym)
{
	json_open(out, NULL, '{');
	json_text(out, "field", fields[field].name);
	json_text(out, "redacted", pseudonym);
	json_text(out, "original", original);
	buffer_add_text(out, "}\n");
}

static int write_names(struct export_job *job)
{
	struct table export = {};
	struct buffer out = {};

	destination_protect_path(&export, job->options->output);

	bool is_export = destination_would_lose(names_path, &export);

	table_clear(&export);
	if (is_export)
		return diag_error("--names %s is the export itself, which must not hold them",
				  names_path);

	int fd = destination_open(names_path);

	if (fd < 0)
		return fd;
	redactor_visit(job->redactor, &out, add_name);

	int error = write_all(fd, out.data, out.len);

	buffer_free(&out);
	return export_finish_file(names_path, fd, error);
}

static const struct format {
	const char *name;
	int (*write)(struct export_job *job);
	int64_t lead_up; /* how much is read before --since */
} formats[] = {
	{ "html", export_html, CASCADE },
	{ "perfetto", export_perfetto },
	{ "rdt", write_recording },
};

static int check_options(const struct options *options, const struct format **format)
{
	if (!options->format)
		return diag_error("export needs a format: --format html, perfetto or rdt");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (text_equal(options->format, formats[i].name))
			*format = &formats[i];
	if (!*format)
		return diag_error("there is no format '%s'; export writes: html, perfetto, rdt",
				  options->format);
	if (clock_name && (*format)->write != export_perfetto)
		return diag_error("--clock is only for --format perfetto");
	if (!export_clock_is_valid(clock_name))
		return diag_error("--clock takes unix, boot or nanoseconds since 1970, not '%s'",
				  clock_name);
	if (names_path && !wants_redaction)
		return diag_error("--names needs --redact");
	if (!options->output)
		return diag_error("export needs a file to write: -o FILE");
	return *options->operands ? 0 : diag_error("export needs an input");
}

static int run_export(struct options *options)
{
	struct export_job job = { options, .clock = clock_name };
	const struct format *format = NULL;

	if (check_options(options, &format))
		return STATUS_FAILED;

	int error = export_job_open(&job, wants_redaction, format->lead_up) ||
		    destination_check(options->output, &job.inputs.files) ||
		    (names_path && destination_check(names_path, &job.inputs.files)) ||
		    format->write(&job) || (names_path && write_names(&job));

	if (!error)
		diag_note("wrote %zu event%s to %s", job.written, plural(job.written),
			  options->output);
	export_job_free(&job);
	return error ? STATUS_FAILED : STATUS_OK;
}

static const struct option_row export_options[] = {
	{ 0, "redact", NULL, "replace names, addresses and GUIDs, and drop quoted log text",
	  .variable = &wants_redaction },
	{ 0, "names", "FILE", "with --redact: also write which name became which, for you to keep",
	  .variable = &names_path },
	{ 0, "clock", "CLOCK", "Perfetto's time 0: unix (default), boot, or nanoseconds since 1970",
	  .variable = &clock_name },
	{},
};

const struct command export_command = {
	.name = "export",
	.synopsis = "--format html|perfetto|rdt [--redact] -o FILE [OPTIONS] INPUT...",
	.summary = "Write any inputs as a report, a Perfetto trace or one recording",
	.examples = "  rdmatrace export --format html --redact -o report.html node1.rdt node2.rdt\n"
		    "  rdmatrace export --format perfetto -o rdma.json rdmatrace.rdt\n"
		    "  rdmatrace export --format rdt -o small.rdt --since 60 --until 90 big.rdt\n",
	.groups = OPT_FORMAT | OPT_OUTPUT | OPT_READING,
	.own_options = export_options,
	.run = run_export,
};
