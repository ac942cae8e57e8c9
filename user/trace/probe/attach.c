/* Attaching the hooks of the plan, and reading their records. */
#include <errno.h>
#include <stdio.h>

#include "trace/probe/direct_map.h"
#include "trace/probe/plan.h"
#include "trace/probe/requirements.h"
#include "util/diag.h"

const struct hook_status *probes_status(const struct probes *probes, size_t hook)
{
	return &probes->status[hook];
}

static void set_program(const struct probes *probes, const char *array, __u32 index,
			const char *name)
{
	int fd = name ? bpf_program__fd(loader_program(probes->current, name)) : -1;

	if (fd >= 0)
		bpf_map_update_elem(loader_map_fd(probes, array), &index, &fd, BPF_ANY);
	else
		bpf_map_delete_elem(loader_map_fd(probes, array), &index);
}

static void route_hook(const struct probes *probes, size_t index)
{
	const struct hook *hook = &hooks[index];
	bool live = probes->status[index].state == HOOK_LIVE;
	struct route route = { index,
			       hook->call_tag == CALL_KEPT ? FIRST_FREE_CALL_TAG + index :
							     hook->call_tag,
			       hook->verb, probes->changed_builds };
	char symbol[SYMBOL_SIZE] = "";

	set_program(probes, "return_programs", index, live ? hook->on_return : NULL);
	set_program(probes, "entry_programs", index, live ? hook->on_entry : NULL);
	if (!live)
		return;
	/* As the kernel's "%ps" prints it. */
	if (layouts_state(&probes->layouts, hook->module) == MODULE_BUILT_IN)
		snprintf(symbol, sizeof(symbol), "%s", hook->function);
	else
		snprintf(symbol, sizeof(symbol), "%s [%s]", hook->function, hook->module);
	bpf_map_update_elem(loader_map_fd(probes, "routes"), symbol, &route, BPF_ANY);
}

static void attach_tracepoint(struct probes *probes, size_t index)
{
	if (probes->links[index] || probes->status[index].state != HOOK_LIVE)
		return;
	probes->links[index] =
		bpf_program__attach(loader_program(probes->current, hooks[index].on_entry));
	if (!probes->links[index])
		hook_set_status(&probes->status[index], HOOK_FAILED, "cannot attach to %s: %s",
				hooks[index].function, strerror(errno));
}

static void find_direct_map(struct probes *probes, size_t index)
{
	if (probes->status[index].state != HOOK_LIVE)
		return;

	const char *obstacle = direct_map_find(
		bpf_program__fd(loader_program(probes->current, hooks[index].on_entry)));

	if (obstacle)
		hook_set_status(&probes->status[index], HOOK_FAILED,
				"user programs' rings cannot be read: %s", obstacle);
}

static int attach_all(struct probes *probes)
{
	static const char *const dispatchers[KPROBE_SIDES] = { "dispatch_return",
							       "dispatch_entry" };

	plan_make(probes);

	int error = loader_load(probes);

	for (size_t i = 0; i < hook_count && !error; i++) {
		if (hooks[i].type == HOOK_KPROBE)
			route_hook(probes, i);
		else if (hooks[i].type == HOOK_TRACEPOINT)
			attach_tracepoint(probes, i);
		else if (!strcmp(hooks[i].on_entry, "find_direct_map"))
			find_direct_map(probes, i);
	}
	for (enum kprobe_side side = 0; side < KPROBE_SIDES && !error; side++)
		error = kprobes_attach(
			probes->kprobes, side,
			bpf_program__fd(loader_program(probes->base, dispatchers[side])));
	return error;
}

void probes_refresh(struct probes *probes)
{
	/* Programs outlive their module and kprobes return with it, so a restart is seen whole. */
	if (loader_is_current(probes))
		return;
	loader_inspect_modules(
		probes); /* a file that no longer fits only leaves its layouts unknown */

	int error = attach_all(probes);

	loader_forget_inferred(probes);
	for (size_t i = 0; error && i < hook_count; i++) {
		if (hooks[i].type != HOOK_KPROBE || probes->status[i].state != HOOK_LIVE)
			continue;
		hook_set_status(&probes->status[i], HOOK_FAILED, "cannot load the probes again: %s",
				strerror(-error));
		route_hook(probes, i);
	}
}

static int watch_modules(struct probes *probes)
{
	static const char *const names[] = { "module_loaded", "module_unloaded" };

	for (size_t i = 0; i < RDMA_MODULE_COUNT; i++) {
		char name[MODULE_NAME_SIZE] = "";

		copy_text(name, sizeof(name), rdma_modules[i].name);
		bpf_map_update_elem(loader_map_fd(probes, "builds"), name, &(__u64){ 0 }, BPF_ANY);
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		probes->module_links[i] =
			bpf_program__attach(loader_program(probes->base, names[i]));
		if (!probes->module_links[i] && errno != ENOENT) /* a kernel without modules */
			return -errno;
	}
	return 0;
}

struct probes *probes_open(const struct trace_options *trace_options, record_handler *handler,
			   void *context)
{
	const char *obstacle = tracing_obstacle();

	if (obstacle) {
		diag_print_error("%s", obstacle);
		errno = EOPNOTSUPP;
		return NULL;
	}

	struct probes *probes = xcalloc(1, sizeof(*probes));
	int error;

	probes->trace_options = *trace_options;
	if (loader_inspect_modules(probes))
		goto fail;
	probes->kprobes = kprobes_open();
	if (!probes->kprobes) {
		diag_print_error("cannot open %s/kprobe_events: %s", tracefs_path(),
				 strerror(errno));
		goto fail;
	}
	if ((error = attach_all(probes)) || (error = watch_modules(probes))) {
		diag_print_error("cannot load the probes: %s (RDMATRACE_DEBUG=1 shows why)",
				 strerror(-error));
		goto fail;
	}
	probes->records = record_queue_new(loader_map_fd(probes, "records"), handler, context);
	if (!probes->records) {
		diag_print_error("cannot map the probes' buffer: %s", strerror(errno));
		goto fail;
	}
	if (plan_is_stale(probes))
		probes_refresh(probes);
	if (probes_why_unknown(probes, LAYER_MLX5))
		diag_note(
			"%s, so some signals are reduced: `rdmatrace probes` says how, and --btf restores them",
			probes_why_unknown(probes, LAYER_MLX5));
	return probes;
fail:
	probes_close(probes);
	errno = EOPNOTSUPP;
	return NULL;
}

int probes_fd(const struct probes *probes)
{
	return record_queue_fd(probes->records);
}

void probes_drain(struct probes *probes)
{
	record_queue_drain(probes->records);
}
