#include "trace/probe/loader.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#ifdef __clang_analyzer__
/* The analyser loses track of who frees a skeleton, so it is not shown the allocation. */
#include "util/alloc.h"
#define calloc xcalloc
#endif
#include "probes.skel.h"
#include "trace/probe/requirements.h"
#include "trace/probe/sizing.h"
#include "trace/probe/target_types.h"
#include "util/buffer.h"

static const char *const base_programs[] = { "dispatch_entry", "dispatch_return", "module_loaded",
					     "module_unloaded" };

void hook_set_status(struct hook_status *status, enum hook_state state, const char *format, ...)
{
	va_list args;

	status->state = state;
	va_start(args, format);
	vsnprintf(status->reason, sizeof(status->reason), format, args);
	va_end(args);
}

struct bpf_program *loader_program(const struct probes_bpf *object, const char *name)
{
	return name ? bpf_object__find_program_by_name(object->obj, name) : NULL;
}

int loader_map_fd(const struct probes *probes, const char *name)
{
	return bpf_object__find_map_fd_by_name(probes->base->obj, name);
}

/* A verifier log means nothing to an operator, so it is shown only on request. */
static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	if (level == LIBBPF_DEBUG || !getenv("RDMATRACE_DEBUG"))
		return 0;
	return vfprintf(stderr, format, args);
}

static void want_program(struct probes_bpf *object, const char *name)
{
	if (name)
		bpf_program__set_autoload(loader_program(object, name), true);
}

static struct config config_for(const struct probes *probes)
{
	bool has_mlx5 = layouts_state(&probes->layouts, "mlx5_ib") != MODULE_ABSENT;
	struct config config = { .infers_core = !layouts_known(&probes->layouts, LAYER_CORE),
				 .infers_mlx5 = !layouts_known(&probes->layouts, LAYER_MLX5) };

	config.mlx5_types = has_mlx5 && !config.infers_mlx5;
	config.rxe_types = layouts_state(&probes->layouts, "rdma_rxe") != MODULE_ABSENT &&
			   !config.infers_core && layouts_known(&probes->layouts, LAYER_RXE);
	config.mailbox_qps = config.infers_core && signal_wanted(&probes->trace_options, SIGNAL_QP);
	config.commands = signal_wanted(&probes->trace_options, SIGNAL_FW_COMMANDS);
	config.has_atomics = kernel_is_at_least(5, 18);
	config.page_shift = __builtin_ctz(getpagesize());
	/* A ring whose end is not seen would be read after its pages are freed. */
	config.scan_rings = probes_signal_live(probes, SIGNAL_CQ_RING);
	config.progress = probes_signal_live(probes, SIGNAL_PROGRESS);
	config.devx = signal_wanted(&probes->trace_options, SIGNAL_DEVX) && has_mlx5;
	return config;
}

/* libbpf takes them only from a file. Returns its descriptor, or a negative errno. */
static int write_target_types(const struct probes *probes)
{
	struct probes_bpf *object = probes_bpf__open();
	struct btf *types =
		object ? target_types_new(&probes->layouts, bpf_object__btf(object->obj)) : NULL;
	__u32 size = 0;
	const void *bytes = types ? btf__raw_data(types, &size) : NULL;
	int file = bytes ? memfd_create("rdmatrace types", MFD_CLOEXEC) : -1;
	int error = file < 0 ? -errno : write_all(file, bytes, size);

	if (error && file >= 0)
		close(file);
	btf__free(types);
	probes_bpf__destroy(object);
	return error ?: file;
}

/* A table that has been given another size starts empty. User space reads none of those. */
static int share_map(const struct probes *probes, struct bpf_map *map)
{
	const struct probes_bpf *latest = probes->current ?: probes->base;
	const struct bpf_map *old = bpf_object__find_map_by_name(latest->obj, bpf_map__name(map));

	if (bpf_map__max_entries(old) != bpf_map__max_entries(map))
		return 0;
	return bpf_map__reuse_fd(map, bpf_map__fd(old));
}

/* Loads the live ones among hooks @first to @end - 1. */
static struct probes_bpf *try_load(const struct probes *probes, size_t first, size_t end)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", probes->target_types);

	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
	struct probes_bpf *object = probes_bpf__open_opts(&options);
	struct bpf_program *program;
	struct bpf_map *map;
	int error = 0;

	if (!object)
		return NULL;
	object->rodata->config = config_for(probes);
	size_maps(object->obj);
	/* Only the probes for unknown layouts use these, and they take megabytes. */
	if (!object->rodata->config.infers_core && !object->rodata->config.infers_mlx5) {
		bpf_map__set_max_entries(object->maps.id_owners, 1);
		bpf_map__set_max_entries(object->maps.sent_mads, 1);
		bpf_map__set_max_entries(object->maps.births, 1);
		bpf_map__set_max_entries(object->maps.single_pages, 1);
		bpf_map__set_max_entries(object->maps.known_devices, 1);
		bpf_map__set_max_entries(object->maps.pd_owners, 1);
	}
	bpf_object__for_each_program(program, object->obj)
		bpf_program__set_autoload(program, false);
	for (size_t i = 0; !probes->base && i < ARRAY_SIZE(base_programs); i++)
		want_program(object, base_programs[i]);
	for (size_t i = first; i < end; i++) {
		if (probes->status[i].state == HOOK_LIVE) {
			want_program(object, hooks[i].on_entry);
			want_program(object, hooks[i].on_return);
		}
	}
	bpf_object__for_each_map(map, object->obj)
		if (probes->base && !error && !bpf_map__is_internal(map))
			error = share_map(probes, map);
	if (!error)
		error = probes_bpf__load(object);
	if (!error)
		return object;
	probes_bpf__destroy(object);
	errno = -error;
	return NULL;
}

/*
 * One refused program fails the whole object, so find the culprits by halves. The later half goes
 * first: it has the ring scan, which earlier programs leave out once it has failed.
 */
static void fail_refused_hooks(struct probes *probes, size_t first, size_t end)
{
	struct probes_bpf *part = try_load(probes, first, end);

	if (part) {
		probes_bpf__destroy(part);
	} else if (end - first > 1) {
		fail_refused_hooks(probes, (first + end) / 2, end);
		fail_refused_hooks(probes, first, (first + end) / 2);
	} else if (probes->status[first].state == HOOK_LIVE) {
		hook_set_status(&probes->status[first], HOOK_FAILED,
				"this kernel refuses the program (%s)", strerror(errno));
	}
}

static int load_what_is_accepted(struct probes *probes)
{
	struct probes_bpf *object = try_load(probes, 0, hook_count);

	if (!object) {
		if (!probes->base && !(probes->base = try_load(probes, 0, 0)))
			return -errno;
		fail_refused_hooks(probes, 0, hook_count);
		if (!(object = try_load(probes, 0, hook_count)))
			return -errno;
	}
	if (!probes->base)
		probes->base = object;
	/* Programs that are attached or in a program array stay loaded until they are replaced. */
	if (probes->current != probes->base)
		probes_bpf__destroy(probes->current);
	probes->current = object;
	return 0;
}

int loader_load(struct probes *probes)
{
	probes->target_types = write_target_types(probes);
	/* Before the maps are made, or the two together would be our peak of memory. */
	layouts_drop_types(&probes->layouts);
	if (probes->target_types < 0)
		return probes->target_types;

	int error = load_what_is_accepted(probes);

	close(probes->target_types);
	return error;
}

static __u32 changed_builds(const struct probes *probes)
{
	struct shared shared = {};

	if (probes->base)
		bpf_map_lookup_elem(loader_map_fd(probes, "shared"), &(__u32){ 0 }, &shared);
	return shared.changed_builds;
}

bool probes_are_paused(const struct probes *probes)
{
	return changed_builds(probes) != probes->changed_builds;
}

bool loader_is_current(const struct probes *probes)
{
	return !probes_are_paused(probes) && layouts_still_hold(&probes->layouts);
}

int loader_inspect_modules(struct probes *probes)
{
	probes->changed_builds = changed_builds(probes);
	libbpf_set_print(print_libbpf);
	return layouts_inspect(&probes->layouts, probes->trace_options.btf_path);
}

/* Bounded, since the probes go on adding. */
static void empty_map(const struct bpf_map *map)
{
	int fd = bpf_map__fd(map);
	__u64 key;

	for (__u32 i = 0; i < bpf_map__max_entries(map) && !bpf_map_get_next_key(fd, NULL, &key);
	     i++)
		bpf_map_delete_elem(fd, &key);
}

static void zero_array(const struct bpf_map *map)
{
	void *zeros = xcalloc(MAX(libbpf_num_possible_cpus(), 1), bpf_map__value_size(map));

	for (__u32 i = 0; i < bpf_map__max_entries(map); i++)
		bpf_map_update_elem(bpf_map__fd(map), &i, zeros, BPF_ANY);
	free(zeros);
}

void loader_forget_inferred(const struct probes *probes)
{
	zero_array(probes->base->maps.clues);
	empty_map(probes->base->maps.known_routes);
	zero_array(probes->base->maps.recent_routes);
	zero_array(probes->base->maps.named_devices);
}

void loader_unload(struct probes *probes)
{
	layouts_drop_types(&probes->layouts);
	if (probes->current != probes->base)
		probes_bpf__destroy(probes->current);
	probes_bpf__destroy(probes->base);
}
