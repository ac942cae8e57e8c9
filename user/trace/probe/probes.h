/* The BPF programs: loading, attaching, and what user space asks of them. */
#pragma once

#include <stdint.h>

#include "bpf/samples.h"
#include "trace/probe/hooks.h"
#include "trace/probe/record_queue.h"
#include "util/buffer.h"

enum hook_state {
	HOOK_OFF,     /* its signal is not wanted */
	HOOK_WAITING, /* for its module */
	HOOK_FAILED,
	HOOK_LIVE,
	HOOK_UNUSED, /* it is for other kernels, or other drivers */
};

struct hook_status {
	enum hook_state state;
	bool is_missing; /* it failed because the kernel has no such function */
	char reason[120];
};

struct probes;

/* Attaches all that it can. Prints why, and returns NULL, if nothing can be traced. */
struct probes *probes_open(const struct trace_options *trace_options, record_handler *handler,
			   void *context);
/* Whether they see nothing until the next refresh, since a module has come back as another build.
 */
bool probes_are_paused(const struct probes *probes);
/* Call when one of the hooks' modules has come or gone. */
void probes_refresh(struct probes *probes);
/* Returns within about a second. What is left to undo by then is finished by a child. */
void probes_close(struct probes *probes);

/* By index in hooks[]. */
const struct hook_status *probes_status(const struct probes *probes, size_t hook);
bool probes_hook_serves(const struct probes *probes, size_t hook, enum trace_signal signal);
/* Whether all of the signal's hooks are live. */
bool probes_signal_live(const struct probes *probes, enum trace_signal signal);

/* Why that layer's layouts are unknown, or NULL if they are known. */
const char *probes_why_unknown(const struct probes *probes, enum layer layer);

/* As in record_queue.h. */
int probes_fd(const struct probes *probes);
void probes_drain(struct probes *probes);

/* Totals since the start. */
struct losses {
	uint64_t records, map_entries;
	uint64_t probe_hits[SIGNAL_COUNT]; /* that the kernel skipped */
	uint64_t calls_seen[MAX_HOOKS];
	bool has_calls; /* those could be read */
	int64_t read_at;
};

struct losses probes_losses(const struct probes *probes);

/* Calls @visit for each firmware command in flight. */
void probes_visit_commands(const struct probes *probes,
			   void (*visit)(void *context, const struct command_record *command),
			   void *context);
/* Whether a ring has ever had a QP that moves no error counter. */
bool probes_saw_uncounted_rings(const struct probes *probes);
/* Scans the rings that @wanted picks. What is found arrives as records. */
void probes_scan_rings(const struct probes *probes,
		       bool (*wanted)(void *context, const struct ring *ring), void *context);
/*
 * Makes records for the QPs, DEVX or not, that programs have open on mlx5 devices. Where layouts
 * are unknown, only for those programs.
 */
void probes_find_open_qps(const struct probes *probes);

enum sampled {
	SAMPLE_QUEUES,	/* of struct queue_sample */
	SAMPLE_RINGS,	/* of struct ring_sample */
	SAMPLE_THREADS, /* of struct thread_sample, for the processes that use RDMA */
};

/* These replace the content of @out, and leave it empty if their program is not loaded. */
void probes_sample(const struct probes *probes, enum sampled what, struct buffer *out);
void probes_print_stack(const struct probes *probes, uint32_t tid, struct buffer *out);
/* Returns the place in @block of the byte that was asked for. */
int probes_copy_block(const struct probes *probes, const struct block_request *request,
		      struct block *block);
void probes_forget_queue(const struct probes *probes, const struct object_key *key);
