/* The processes that use RDMA. They are described here because they may be gone when we look. */
#include "bpf/common.h"

#define MAX_CGROUP_DEPTH 12
#define RECENT_PIDS 256

/* In front of named_processes, each at its remainder. */
MAP(recent_pids, ARRAY, __u32, __u32, RECENT_PIDS);

static __always_inline __u32 *place_of_pid(__u32 pid)
{
	return bpf_map_lookup_elem(&recent_pids, &(__u32){ pid % RECENT_PIDS });
}

static __always_inline void describe_cgroup(const struct cgroup *cgroup,
					    struct process_record *record)
{
	__u64 len = 0;

	for (int depth = 0; depth < MAX_CGROUP_DEPTH && len < CGROUP_PATH_SIZE; depth++) {
		const struct cgroup_subsys_state *parent = BPF_CORE_READ(cgroup, self.parent);

		if (!parent)
			break;

		long copied =
			bpf_probe_read_kernel_str(record->cgroup + (len & (CGROUP_PATH_SIZE - 1)),
						  256, BPF_CORE_READ(cgroup, kn, name));

		if (copied <= 0)
			break;
		len += copied;
		cgroup = BPF_CORE_READ(parent, cgroup);
	}
	record->cgroup_len = len;
}

/* Global, so that the verifier checks its loop once for a program, not once for each caller. */
__noinline int report_process(__u64 leader_address, __u64 cgroup_address)
{
	const struct task_struct *leader = (void *)leader_address;
	struct process_record *record = reserve(sizeof(*record), REC_PROCESS_NAMED, CONTEXT);

	if (!record)
		return -1;
	record->head = (struct record){ bpf_ktime_get_boot_ns(), REC_PROCESS_NAMED };
	record->pid = BPF_CORE_READ(leader, tgid);
	record->uid = BPF_CORE_READ(leader, real_cred, uid.val);
	read_text(record->comm, leader->comm);
	describe_cgroup((void *)cgroup_address, record);
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP); /* to read its rank while it lives */
	return 0;
}

__hidden __noinline __u32 name_process(const struct task_struct *task)
{
	__u32 pid = BPF_CORE_READ(task, tgid);

	/* An object can outlive its process, whose leader may then be freed. */
	if (!BPF_CORE_READ(task, signal, live.counter))
		return pid;

	const struct task_struct *leader = BPF_CORE_READ(task, group_leader);
	__u64 cgroup = (__u64)BPF_CORE_READ(leader, cgroups, dfl_cgrp), comm[2] = {};
	__u64 *known = bpf_map_lookup_elem(&named_processes, &pid);

	bpf_probe_read_kernel(comm, sizeof(comm), leader->comm);

	__u64 stamp = cgroup + comm[0] * 31 + comm[1];

	if ((!known || *known != stamp) && !report_process((__u64)leader, cgroup))
		remember(&named_processes, &pid, &stamp);
	return pid;
}

__hidden __noinline __u32 name_process_once(const struct task_struct *task)
{
	__u32 pid = BPF_CORE_READ(task, tgid), *recent = place_of_pid(pid);

	if (!recent || *recent == pid)
		return pid;
	if (!bpf_map_lookup_elem(&named_processes, &pid))
		return name_process(task);
	*recent = pid;
	return pid;
}

/* Runs before the process's files are closed, and so before its QPs are destroyed. */
SEC("raw_tp/sched_process_exit")
int BPF_PROG(process_exited, const struct task_struct *task)
{
	ZEROED(struct exit_record, record);
	const struct signal_struct *signal = BPF_CORE_READ(task, signal);

	record.pid = bpf_get_current_pid_tgid() >> 32;
	if (!bpf_map_lookup_elem(&named_processes, &record.pid) ||
	    BPF_CORE_READ(signal, live.counter) ||
	    bpf_map_delete_elem(&named_processes, &record.pid))
		return 0;

	__u32 *recent = place_of_pid(record.pid);

	if (recent && *recent == record.pid)
		*recent = 0;
	if (BPF_CORE_READ(signal, flags) & SIGNAL_GROUP_EXIT)
		record.wait_status = BPF_CORE_READ(signal, group_exit_code);
	else
		record.wait_status = BPF_CORE_READ(task, exit_code);
	submit(&record, REC_PROCESS_EXITED, record.wait_status ? URGENT : CONTEXT);
	return 0;
}
