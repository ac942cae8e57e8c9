/* Failed verbs, and the pinning of pages that is so often behind them. */
#include "bpf/verb.h"

#include "bpf/mlx5.h"

/* In struct ib_uverbs_reg_mr, which is ABI. */
#define REG_MR_LENGTH_OFFSET 16

MAP(pin_failures, LRU_HASH, __u64, struct pin_failure, 1024);

__hidden __noinline int report_failed_verb(struct verb_record *record, const struct call *call,
					   enum verb verb, __u32 error)
{
	__u64 task = bpf_get_current_task();
	struct pin_failure *pin = bpf_map_lookup_elem(&pin_failures, &task);

	if (pin && pin->time >= call->started)
		record->pin = *pin;
	if (!record->head.device)
		record->head.device = record->pin.device;
	record->verb = verb;
	record->error = error;
	mark_verb_reported();
	submit(record, REC_VERB_FAILED, URGENT);
	return 0;
}

SEC("kprobe")
int BPF_KRETPROBE(pages_pinned, const struct ib_umem *umem)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	struct call *call = returning_call();

	if (!pointer_error(umem)) {
		struct call *devx = config.devx ? enclosing_call(CALL_DEVX_UMEM) : NULL;

		if (devx)
			devx->note = (__u64)umem;
		if (config.infers_mlx5 && call)
			infer_from_umem((__u64)umem, call);
		return 0;
	}
	if (!call)
		return 0;

	const struct cred *cred = BPF_CORE_READ(task, real_cred);
	ZEROED(struct pin_failure, failure);
	__u32 capabilities = 0;

	failure.time = call->started;
	failure.length = call->args[2];
	failure.limit = BPF_CORE_READ(task, signal, rlim[RLIMIT_MEMLOCK].rlim_cur);
	failure.pinned_pages = BPF_CORE_READ(task, mm, pinned_vm.counter);
	failure.error = pointer_error(umem);
	if (config.infers_core)
		failure.device = known_device_id(call->args[0]);

	/* The capability counts only in the initial user namespace. */
	bpf_core_read(&capabilities, sizeof(capabilities), &cred->cap_effective);
	failure.may_exceed_limit =
		capabilities >> CAP_IPC_LOCK & 1 && !BPF_CORE_READ(cred, user_ns, level);
	remember(&pin_failures, &task, &failure);
	return 0;
}

/* For the handlers of ib_uverbs, which all take a uverbs_attr_bundle. */
SEC("kprobe")
int BPF_KRETPROBE(user_verb_returned, int result)
{
	struct call *call = result < 0 ? returning_call() : NULL;

	if (!call || (call->verb != VERB_DEVX_UMEM_REG && call->note))
		return 0;

	enum verb verb = call->verb;
	const struct uverbs_attr_bundle *bundle = (void *)call->args[0];
	ZEROED(struct verb_record, record);

	record.owner.pid = name_process((void *)bpf_get_current_task());
	if (config.infers_core)
		return report_failed_verb(&record, call, verb, -result);
	record.head.device = name_device(BPF_CORE_READ(bundle, ufile, device, ib_dev));
	if (verb == VERB_REG_MR)
		bpf_probe_read_user(&record.length, sizeof(record.length),
				    BPF_CORE_READ(bundle, ucore.inbuf) + REG_MR_LENGTH_OFFSET);
	return report_failed_verb(&record, call, verb, -result);
}
