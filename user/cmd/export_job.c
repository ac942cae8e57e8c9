/* The inputs as an export sees them: matched against the filter, and redacted if need be. */
#include <errno.h>
#include <unistd.h>

#include "cmd/export.h"
#include "util/diag.h"

struct pass {
	struct export_job *job;
	bool takes_all;
	export_taker *take;
	void *context;
};

static int study_event(void *context, struct event *event)
{
	struct export_job *job = context;

	host_take(&job->hosts, event);
	redactor_study(job->redactor, event);
	return 0;
}

int export_job_open(struct export_job *job, bool redacts, int64_t lead_up)
{
	struct time_bound from = job->options->selection.since;

	from.value -= lead_up;
	model_init(&job->hosts, 0);

	int error = inputs_open_from(&job->inputs, job->options, NULL, &from);

	if (error || !redacts)
		return error;
	job->redactor = redactor_new();
	return inputs_read(&job->inputs, &(struct selection){}, NULL, study_event, job);
}

/*
 * Hosts of one name are told apart by their inputs, which a recording does not keep. The name of a
 * log is kept, but after redaction nothing shows that `localhost` may be several machines.
 */
static void number_host(struct export_job *job, struct event *event)
{
	const struct host *host = host_take(&job->hosts, event);

	if (host->number > 1 && (!event_has(event, F_FILE) || (job->redactor && host->name)))
		event_set(event, F_HOST_NUMBER, host->number);
}

/* The filter sees the originals. */
static int pass_on(void *context, struct event *event)
{
	const struct pass *pass = context;
	struct export_job *job = pass->job;
	bool matches = selection_matches(&job->options->selection, event);

	if (job->redactor || !pass->takes_all)
		number_host(job, event);
	if (!matches && !pass->takes_all)
		return 0;
	if (job->redactor)
		redact(job->redactor, event);
	return pass->take(pass->context, event, matches);
}

int export_read_all(struct export_job *job, struct model *model, export_taker *take, void *context)
{
	return inputs_read(&job->inputs, &(struct selection){}, job->redactor ? NULL : model,
			   pass_on, &(struct pass){ job, true, take, context });
}

int export_read_matches(struct export_job *job, export_taker *take, void *context)
{
	const struct selection *wanted = &job->options->selection;

	return inputs_read(&job->inputs, &(struct selection){ NULL, wanted->since, wanted->until },
			   NULL, pass_on, &(struct pass){ job, false, take, context });
}

const struct unread_list *export_unread(struct export_job *job)
{
	/* The real reasons can quote the file, or name a folder. */
	static const char *const reasons[UNREAD_KINDS] = {
		[UNREAD_PASSED_OVER] = "it was not taken for a log or a recording",
		[UNREAD_NOT_OPENED] = "it could not be opened",
		[UNREAD_DAMAGED] = "it is damaged or incomplete",
	};

	vec_for_each(file, &job->inputs.unread.files)
		if (job->redactor)
			*file = (struct unread_file){ file->kind, "a file whose name is withheld",
						      reasons[file->kind] };
	return &job->inputs.unread;
}

int export_finish_file(const char *path, int fd, int error)
{
	if (fd >= 0 && close(fd) && !error)
		error = -errno;
	if (!error || error == -EPIPE)
		return 0;
	diag_print_error("cannot write to %s: %s", path, strerror(-error));
	return error;
}

void export_job_free(struct export_job *job)
{
	if (job->redactor)
		redactor_free(job->redactor);
	model_free(&job->hosts);
	inputs_close(&job->inputs, NULL);
}
