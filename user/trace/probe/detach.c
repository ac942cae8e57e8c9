/*
 * The kernel waits out a grace period for each probe that is detached, which on a busy or ailing
 * host adds up to many seconds. A child does that waiting, and may be left to finish alone.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "trace/probe/loader.h"
#include "util/alloc.h"
#include "util/diag.h"

#define PATIENCE_MS 1000
/* Within the 30 s that Kubernetes gives a pod to end. */
#define SERVICE_PATIENCE_MS 15000

/* It is the last close of a descriptor that detaches. */
static int let_go(struct probes *probes, bool is_last)
{
	int error = kprobes_close(probes->kprobes, is_last);

	for (size_t i = 0; i < hook_count; i++)
		bpf_link__destroy(probes->links[i]);
	for (size_t i = 0; i < ARRAY_SIZE(probes->module_links); i++)
		bpf_link__destroy(probes->module_links[i]);
	record_queue_free(probes->records);
	loader_unload(probes);
	free(probes);
	return error;
}

/* Whoever reads our output must not be kept waiting. Ours are all close-on-exec. */
static void close_inherited_files(void)
{
	DIR *files = opendir("/proc/self/fd");

	for (const struct dirent *file; files && (file = readdir(files));) {
		int fd = strtol(file->d_name, NULL, 10);

		if (*file->d_name != '.' && !(fcntl(fd, F_GETFD) & FD_CLOEXEC))
			close(fd);
	}
	if (files)
		closedir(files);
}

static _Noreturn void let_go_after(int parent, struct probes *probes)
{
	int error;

	close_inherited_files();
	while (recv(parent, &error, sizeof(error), 0) < 0 && errno == EINTR)
		;
	error = let_go(probes, true);
	send(parent, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(0);
}

static int let_go_in_time(struct probes *probes)
{
	int patience = probes->trace_options.is_service ? SERVICE_PATIENCE_MS : PATIENCE_MS;
	int ends[2], error = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return let_go(probes, true);

	int child = fork();

	if (!child) {
		close(ends[0]);
		let_go_after(ends[1], probes);
	}
	close(ends[1]);
	error = let_go(probes, child < 0);
	shutdown(ends[0], SHUT_WR);
	if (child > 0 && poll(&(struct pollfd){ ends[0], POLLIN }, 1, patience) > 0)
		recv(ends[0], &error, sizeof(error), 0);
	close(ends[0]);
	return error;
}

void probes_close(struct probes *probes)
{
	int error = probes ? let_go_in_time(probes) : 0;

	if (error)
		diag_warn("cannot remove our kprobes (%s); the next start will", strerror(-error));
}
