/* The owners of QPs and connections. */
#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "device/confinement.h"
#include "device/helper.h"
#include "trace/reader/qp.h"
#include "trace/reader/records.h"
#include "trace/signals.h"

/* A read takes under a millisecond, unless that process holds its memory lock, or CPUs are short.
 */
#define READ_STEP (20 * MSEC)
#define BLOCKED_STEPS 5
#define MOST_STEPS 100
#define READ_AGAIN_AFTER (5 * SEC)

static void release(struct traced_process *process)
{
	if (process && !--process->references) {
		free(process->cgroup);
		free(process);
	}
}

void owner_clear(struct owner *owner)
{
	release(owner->process);
	*owner = (struct owner){};
}

void owner_set(struct owner *owner, struct traced_host *host, const struct owner_ref *ref)
{
	struct traced_process **known = table_find(&host->processes, &ref->pid, sizeof(ref->pid));

	owner_clear(owner);
	owner->pid = ref->pid;
	memcpy(owner->module, ref->module, sizeof(ref->module));
	if (known) {
		owner->process = *known;
		owner->process->references++;
	}
}

void event_set_owner(struct event *event, const struct owner *owner)
{
	const struct traced_process *process = owner->process;

	event_set_nonzero(event, F_PID, owner->pid);
	event_set_text(event, F_COMM, process ? process->comm : owner->module);
	if (process) {
		event_set(event, F_UID, process->uid);
		event_set_text(event, F_CGROUP, process->cgroup);
		event_set_text(event, F_CONTAINER, process->container);
		event_set_job(event, &process->job);
	}
}

/* On a host with only cgroup v1, the probe sees every process in the root. */
static char *legacy_cgroup(uint32_t pid)
{
	if (!shares_host_pids()) /* our /proc has another process of that number, or none */
		return xstrdup("");
	return proc_cgroup(pid) ?: xstrdup("/");
}

static char *cgroup_path(const struct process_record *record)
{
	const char *end = record->cgroup + MIN(record->cgroup_len, sizeof(record->cgroup));
	char *path = xstrdup("");

	for (const char *name = record->cgroup; name < end; name += strlen(name) + 1) {
		char *longer = xasprintf("/%s%s", name, path);

		free(path);
		path = longer;
	}
	return path;
}

static bool await_answer(struct helper *helper)
{
	struct proc_status status;

	for (int step = 0, blocked = 0; step < MOST_STEPS && blocked < BLOCKED_STEPS; step++) {
		if (helper_wait(helper, uptime_now() + READ_STEP))
			return true;
		blocked += !proc_read_status(helper->pid, &status) && status.state == 'D';
	}
	return false;
}

/* It waits for the answer, so that the very first event of a process has its rank. */
static void read_variables(struct traced_host *host, struct traced_process *process)
{
	struct helper *helper = &host->environment_reader;

	process->has_unread_variables = host->environments_due;
	if (host->environments_due ||
	    helper_ask(helper, read_launcher_variables, &(struct query){ .pid = process->pid }))
		return;
	if (!await_answer(helper)) {
		helper_kill(helper);
		process->has_unread_variables = true;
		host->environments_due = uptime_now() + READ_AGAIN_AFTER;
	} else if (helper->error == -EACCES && !host->environments_are_refused) {
		host->environments_are_refused = true;
		host_emit_gap(
			host, LEVEL_INFO, signals[SIGNAL_PROCESS].name,
			"the ranks of other users' processes need the capabilities CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
	}
	for_each_answer(struct launcher_variables, variables, helper)
		job_identify(&process->job, process->cgroup, variables);
}

void processes_read_variables(struct traced_host *host, int64_t now)
{
	if (!host->environments_due || now < host->environments_due)
		return;
	host->environments_due = 0;
	table_for_each(struct traced_process *, process, &host->processes)
		if ((*process)->has_unread_variables)
			read_variables(host, *process);
}

void on_process_named(struct traced_host *host, const void *data)
{
	const struct process_record *record = data;
	struct traced_process **slot = table_insert(&host->processes, &record->pid,
						    sizeof(record->pid), sizeof(*slot), NULL);

	if (!*slot) {
		*slot = xcalloc(1, sizeof(**slot));
		(*slot)->references = 1;
	}

	struct traced_process *process = *slot;

	process->pid = record->pid;
	process->uid = record->uid;
	memcpy(process->comm, record->comm, sizeof(record->comm));
	free(process->cgroup);
	process->cgroup = record->cgroup_len ? cgroup_path(record) : legacy_cgroup(record->pid);
	container_of_cgroup(process->cgroup, process->container);
	if (!process->job.has_rank)
		job_identify(&process->job, process->cgroup, NULL);
	if (shares_host_pids() && strcmp(process->comm, HELPER_NAME) != 0)
		read_variables(host, process);
}

void process_was_refused(struct traced_host *host, uint32_t pid)
{
	struct traced_process **process = table_find(&host->processes, &pid, sizeof(pid));

	if (process && strcmp((*process)->comm, HELPER_NAME) != 0)
		(*process)->reports_exit = true;
}

static enum level exit_level(const struct traced_process *process, int status)
{
	int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	bool was_asked =
		signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGPIPE;

	if (signal && !was_asked && process->open_qps)
		return LEVEL_ERROR;
	return status ? LEVEL_WARN : LEVEL_INFO;
}

void on_process_exited(struct traced_host *host, const void *data)
{
	const struct exit_record *record = data;
	struct traced_process **slot =
		table_find(&host->processes, &record->pid, sizeof(record->pid));
	int status = record->wait_status;
	struct event event;

	if (!slot)
		return;

	struct traced_process *process = *slot;

	process->exited = record->head.time;
	if (process->reports_exit) {
		qps_emit_folds_of(host, process);
		event_init(&event, EV_PROC_EXIT, exit_level(process, status));
		event_set_owner(&event, &(struct owner){ process, process->pid });
		if (WIFSIGNALED(status))
			event_set(&event, F_SIGNAL, WTERMSIG(status));
		else
			event_set(&event, F_EXIT_CODE, WEXITSTATUS(status));
		event_set(&event, F_COUNT, process->open_qps);
		host_emit(host, &event, record->head.time);
	}
	table_remove(&host->processes, slot);
	release(process);
}

void processes_free(struct traced_host *host)
{
	table_for_each(struct traced_process *, slot, &host->processes)
		release(*slot);
	table_clear(&host->processes);
	helper_close(&host->environment_reader, uptime_now() + READ_STEP);
}
