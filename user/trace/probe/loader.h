/* Loading the embedded programs, and the state that the files of this folder share. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "trace/probe/kprobes.h"
#include "trace/probe/probes.h"

struct probes {
	struct trace_options trace_options;
	struct layouts layouts;
	__u32 changed_builds;	    /* as of the inspection */
	struct probes_bpf *base;    /* owns the maps, and the programs that need no module */
	struct probes_bpf *current; /* the hooks' programs, for the modules loaded now */
	int target_types;	    /* a file, during a load */
	struct kprobes *kprobes;
	struct record_queue *records;
	struct hook_status status[MAX_HOOKS];
	bool defined[MAX_HOOKS][KPROBE_SIDES];
	struct bpf_link *links[MAX_HOOKS], *module_links[2];
};

/* Whether the programs that are loaded suit every module that is. */
bool loader_is_current(const struct probes *probes);
/* Fills ->layouts, before each load. Prints why it fails: a file of --btf is of no use. */
int loader_inspect_modules(struct probes *probes);
/*
 * Loads the programs of the hooks whose status is HOOK_LIVE into ->current, marking as failed
 * those that the kernel refuses. The first call also makes ->base. 0 or a negative errno.
 */
int loader_load(struct probes *probes);
/* Other builds may have come: offsets, hooks' addresses and devices' names must be found out anew.
 */
void loader_forget_inferred(const struct probes *probes);
void loader_unload(struct probes *probes);

struct bpf_program *loader_program(const struct probes_bpf *object, const char *name);
int loader_map_fd(const struct probes *probes, const char *name);

void hook_set_status(struct hook_status *status, enum hook_state state, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
