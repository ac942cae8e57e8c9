/* Where each signal is observed in the kernel, and by which programs. */
#pragma once

#include <stddef.h>

#include "bpf/records.h"
#include "trace/probe/layouts.h"
#include "trace/signals.h"

enum hook_type {
	HOOK_KPROBE,
	HOOK_TRACEPOINT, /* of the kernel proper only: one in a module would pin it */
	HOOK_ON_REQUEST, /* a program that we run ourselves */
};

struct hook {
	enum trace_signal signal;
	const char *module, *function;
	const char *on_entry, *on_return; /* programs; either may be NULL */
	enum call_tag call_tag;
	enum hook_type type;
	enum verb verb;		   /* that the function carries out, where its program asks */
	const char *also_needs;	   /* another module that the programs depend on */
	const char *missing_means; /* what is lost on a kernel that lacks the function */
	bool stands_in;	     /* used only where the nearest row above that does not is missing */
	bool is_addition;    /* to the row above, in kernels that have split its work */
	bool is_optional;    /* its signal is whole without it while its module is absent */
	bool any_layout;     /* its programs do without their modules' layouts, if need be */
	bool by_every_rank;  /* a job's ranks all wait in it at once, as they start or end */
	enum layer without;  /* used only where that layer's layouts are unknown */
	unsigned int serves; /* a bit for each other signal that needs it then */
};

extern const struct hook hooks[];
extern const size_t hook_count;
