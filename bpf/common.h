/* The maps and helpers that every probe uses. */
#pragma once

#include <linux/bpf.h>
#include <linux/ptrace.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/calls.h"
#include "bpf/records.h"
#include "bpf/submit.h"
#include "vmlinux/rdma.h"

/* The value changes when the process is renamed or moved, so that it is described again. */
MAP(named_processes, HASH, __u32, __u64, 16384);

/* The positive errno in a returned pointer, or 0. */
static __always_inline __u32 pointer_error(const void *pointer)
{
	return (unsigned long)pointer >= -(unsigned long)MAX_ERRNO ? -(long)pointer : 0;
}

/* libbpf 1.1 names only five. */
#ifdef __TARGET_ARCH_arm64
#define SIXTH_ARGUMENT(ctx) (((const struct user_pt_regs *)(ctx))->regs[5])
#else
#define SIXTH_ARGUMENT(ctx) ((ctx)->r9)
#endif

/* For the structures whose kernel layout is not a plain first member. */
#define enclosing(pointer, type, member) \
	((type *)((char *)(pointer)-bpf_core_field_offset(type, member)))

/* An initializer leaves padding unset, and the verifier refuses to copy that. */
#define ZEROED(type, name) \
	type name;         \
	__builtin_memset(&(name), 0, sizeof(name))

#define read_text(to, from) bpf_probe_read_kernel_str(to, sizeof(to), from)

/* device.bpf.c: the value for record.device. Tells the reader of the device the first time. */
__hidden __u32 name_device(const struct ib_device *device);

/* process.bpf.c: the task's process id. Tells the reader of the process the first time. */
__hidden __u32 name_process(const struct task_struct *task);
/* The same, but does not look whether it has been renamed or moved since. */
__hidden __u32 name_process_once(const struct task_struct *task);

/* qp.bpf.c */
__hidden int describe_qp(const struct ib_qp *qp, struct record *head, struct qp_ref *ref);
__hidden __u32 cq_number(const struct ib_cq *cq);

static __always_inline void describe_owner(const struct rdma_restrack_entry *resource,
					   struct owner_ref *owner)
{
	const struct task_struct *task = BPF_CORE_READ(resource, task);

	if (task)
		owner->pid = name_process(task);
	else
		read_text(owner->module, BPF_CORE_READ(resource, kern_name));
}

static __always_inline bool is_mlx5(const struct ib_device *device)
{
	return BPF_CORE_READ(device, ops.driver_id) == RDMA_DRIVER_MLX5;
}
