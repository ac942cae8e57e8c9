#include "cmd/inputs.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cmd/destination.h"
#include "fleet/fetch.h"
#include "input/file/lines.h"
#include "input/file/walk.h"
#include "input/json.h"
#include "util/diag.h"
#include "util/progress.h"

static void add_event(void *context, struct event *event)
{
	struct inputs *inputs = context;

	event->source = inputs->streams_read;
	merge_add_event(&inputs->merge, event);
}

struct sink inputs_sink(struct inputs *inputs)
{
	return (struct sink){ add_event, inputs };
}

/* Among many inputs, as from a wildcard, one that is no log costs only itself. */
static int pass_over(struct inputs *inputs, struct stream *stream, const char *reason)
{
	if (stream->origin.named_by_user && inputs->has_one_path) {
		diag_print_error("%s: %s", stream->origin.name, reason);
		return -EINVAL;
	}
	if (stream->origin.named_by_user)
		diag_warn("%s: %s", stream->origin.name, reason);
	stream_report(stream, UNREAD_PASSED_OVER, "%s", reason);
	return 0;
}

/* The reader seeks, so a recording from a pipe, a bundle or a compressed file is copied first. */
static int spool_recording(struct inputs *inputs, struct stream *stream,
			   struct recording_source *source)
{
	source->start = inputs->spool.size;

	int error = spool_add(&inputs->spool, stream);

	source->fd = inputs->spool.fd;
	source->size = inputs->spool.size - source->start;
	if (error)
		stream_report(stream, UNREAD_NOT_OPENED,
			      "it cannot be copied to %s: %s; unpack it first, or set TMPDIR",
			      spool_folder(), strerror(-error));
	return error;
}

static int add_recording(struct inputs *inputs, struct stream *stream)
{
	const struct stream_origin *origin = &stream->origin;
	struct recording_source source = { origin->name, origin->fd,
					   .is_required = origin->named_by_user };
	int error = 0;

	if (origin->fd >= 0 && origin->file) {
		source.path = origin->fd == STDIN_FILENO ? NULL : origin->name;
		source.size = origin->file->st_size;
	} else if ((error = spool_recording(inputs, stream, &source)) && source.is_required) {
		diag_print_error("cannot read %s", origin->name);
	}
	if (!error)
		error = reader_add_and_remember(&inputs->reader, &source, &inputs->recordings);
	inputs->streams_read += !error;
	return source.is_required ? error : 0;
}

static int add_json(struct inputs *inputs, struct stream *stream)
{
	struct sink sink = inputs_sink(inputs);

	if (!json_read(stream, &inputs->merge.next_clock, &sink))
		return pass_over(
			inputs, stream,
			"it looks like the output of dump --json, but holds no whole event");
	inputs->streams_read++;
	return 0;
}

static int add_log(struct inputs *inputs, struct stream *stream)
{
	struct sink sink = inputs_sink(inputs);
	struct log_summary summary;

	log_read(stream, &inputs->log_options, &inputs->merge.next_clock, &sink, &summary);
	inputs->log_families |= summary.families;
	if (summary.families || summary.recognised || summary.unknown)
		inputs->streams_read++;
	else if (stream->origin.named_by_user)
		return pass_over(
			inputs, stream,
			"it is not a recording, the output of dump --json, or a log of a kernel, an RDMA program or a job");
	return 0;
}

static int add_stream(struct stream *stream, void *context)
{
	struct inputs *inputs = context;
	bool is_named = stream->origin.named_by_user;
	const char *start;
	size_t len = stream_peek(stream, &start);
	bool is_recording = looks_like_recording(start, len);
	bool is_unlikely = !is_named && !is_recording && log_name_is_unlikely(stream->origin.name);

	/* Not the report of an earlier run into the same folder, which this one may replace. */
	if (stream->origin.file && (is_named || stream->origin.fd < 0 || (len && !is_unlikely)))
		destination_protect(&inputs->files, stream->origin.file);
	if (!len)
		return is_named ? pass_over(inputs, stream, "it is empty") : 0;
	if (is_recording)
		return add_recording(inputs, stream);
	if (is_unlikely)
		return pass_over(inputs, stream,
				 "its name is that of source code, documentation or settings");
	if (!stream_is_text(stream))
		return pass_over(
			inputs, stream,
			"it is not text, a recording, or a tar, zip, gzip, bzip2, xz or zstd file");
	return looks_like_json_events(start, len) ? add_json(inputs, stream) :
						    add_log(inputs, stream);
}

void inputs_init(struct inputs *inputs, const struct log_options *log_options,
		 const struct time_bound *from)
{
	*inputs = (struct inputs){ .merge = MERGE_INIT,
				   .reader = { &inputs->merge, &inputs->unread } };
	if (log_options)
		inputs->log_options = *log_options;
	inputs->log_options.jobs = &inputs->jobs;
	if (from)
		inputs->reader.from = *from;
}

static int finish_adding(struct inputs *inputs)
{
	struct sink sink = inputs_sink(inputs);

	log_jobs_finish(&inputs->jobs, &sink);
	return reader_finish(&inputs->reader);
}

int inputs_add_any(struct inputs *inputs, const char *path)
{
	size_t before = inputs->streams_read;
	int error = walk_input(path, &inputs->unread, add_stream, inputs);

	if (!error)
		error = finish_adding(inputs);
	return error ? error : (int)(inputs->streams_read - before);
}

static void note_details_left(struct inputs *inputs, const struct fetch_result *fetched)
{
	struct buffer text = {};

	buffer_add_text(&text, "The store has too much to fetch, so before ");
	clock_add_date(&text, fetched->details_from);
	buffer_add_text(&text,
			" only cards and ports were examined. --since, --until or -f picks less.");
	vec_append(&inputs->limits, xstrdup(buffer_text(&text)));
	buffer_free(&text);
}

static int add_store(struct inputs *inputs, const char *url, const struct options *options)
{
	enum fetch_scope scope = options->fetch.scope;
	off_t start = inputs->spool.size;
	struct fetch_result fetched;
	int error = fetch_events(url, &options->fetch, &options->selection, &inputs->spool,
				 &inputs->unread, &fetched);
	struct recording_source source = {
		fetched.name, inputs->spool.fd,		  NULL,
		start,	      inputs->spool.size - start, .is_required = true
	};

	inputs->has_store = true;
	inputs->streams_read++;
	merge_add_origin(&inputs->merge, WALL_CLOCK, fetched.origin);
	if (fetched.details_from)
		note_details_left(inputs, &fetched);
	/* A mistyped job must not pass for a healthy one. */
	if (!error && !fetched.events && scope != FETCH_MATCHES && scope != FETCH_NEWS)
		error = diag_error("%s has no event%s%s", fetched.name,
				   options->selection.filter ? " that matches the filter" : "",
				   options->selection.since.set || options->selection.until.set ?
					   " in that window of time" :
					   "");
	if (!error && fetched.events)
		error = reader_add_and_remember(&inputs->reader, &source, &inputs->recordings);
	free(fetched.name);
	return error;
}

static int add_paths(struct inputs *inputs, const char *const *paths, const struct options *options)
{
	int error = 0;

	inputs->has_one_path = !paths[1];
	for (const char *const *path = paths; !error && *path; path++)
		error = is_store_url(*path) ?
				add_store(inputs, *path, options) :
				walk_input(*path, &inputs->unread, add_stream, inputs);
	if (error || inputs->streams_read)
		return error ? error : finish_adding(inputs);
	/* No report will name them. */
	vec_for_each(file, &inputs->unread.files)
		if (file->kind == UNREAD_PASSED_OVER && inputs->has_one_path)
			diag_warn("%s: %s", file->name, file->reason);
	if (inputs->has_one_path)
		diag_print_error("%s holds no recording and no log", *paths);
	else
		diag_print_error("the inputs hold no recording and no log");
	return -ENODATA;
}

int inputs_open_from(struct inputs *inputs, const struct options *options, const char *if_none,
		     const struct time_bound *from)
{
	struct rlimit files;

	inputs_init(inputs, &options->log, from);
	progress_begin();
	if (options->output && destination_is_stdout(options->output))
		progress_make_way();
	/* The more recordings can stay open, the fewer are opened again for each read. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	if (*options->operands)
		return add_paths(inputs, (const char *const *)options->operands, options);
	if (if_none && access(if_none, F_OK)) {
		diag_print_error(
			"there is no %s here: name an input, or make one with `rdmatrace record`",
			if_none);
		return -ENOENT;
	}
	return if_none ? add_paths(inputs, (const char *[]){ if_none, NULL }, options) : 0;
}

int inputs_open(struct inputs *inputs, const struct options *options, const char *if_none)
{
	return inputs_open_from(inputs, options, if_none, NULL);
}

void inputs_close(struct inputs *inputs, struct coverage *coverage)
{
	merge_free(&inputs->merge);
	reader_free(&inputs->reader);
	remembered_sources_free(&inputs->recordings);
	log_jobs_finish(&inputs->jobs, NULL);
	spool_close(&inputs->spool);
	table_clear(&inputs->files);
	if (coverage) {
		coverage->log_families |= inputs->log_families;
		vec_for_each(limit, &inputs->limits)
			vec_append(&coverage->limits, xstrdup(*limit));
		unread_free(&coverage->unread);
		coverage->unread = inputs->unread;
		inputs->unread = (struct unread_list){};
	}
	unread_free(&inputs->unread);
	sentences_free(&inputs->limits);
	inputs_init(inputs, NULL, NULL);
}
