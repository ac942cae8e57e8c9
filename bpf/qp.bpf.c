/* The life of verbs QPs, user and kernel, on any driver. */
#include "bpf/queues.h"
#include "bpf/verb.h"

/* Over twice the size of any kernel's struct ib_qp_attr. One read of it is cheaper than several. */
struct attribute_room {
	__u64 words[64];
};

MAP(copied_attributes, PERCPU_ARRAY, __u32, struct attribute_room, 1);

static __always_inline __u32 number_of_cq(const struct ib_cq *cq, bool is_on_mlx5)
{
	if (!cq)
		return 0;
	if (!is_on_mlx5)
		return BPF_CORE_READ(cq, res.id) + 1;
	/* The hardware's number, which is the one in its events and in the kernel's log. */
	return config.mlx5_types ? BPF_CORE_READ((const struct mlx5_ib_cq *)cq, mcq.cqn) + 1 : 0;
}

__hidden __noinline __u32 cq_number(const struct ib_cq *cq)
{
	return number_of_cq(cq, is_mlx5(BPF_CORE_READ(cq, device)));
}

/* What the QP's creation has said, and is read again only where it matters. */
enum {
	WITH_CQS = 1,
	WITH_PROCESS = 2, /* whether it has been renamed or moved */
};

/* Returns the QP's device. */
static __always_inline const struct ib_device *describe(const struct ib_qp *qp, struct record *head,
							struct qp_ref *ref, int details)
{
	const struct ib_device *device = BPF_CORE_READ(qp, device);
	const struct task_struct *task = BPF_CORE_READ(qp, res.task);

	head->device = name_device(device);
	ref->qpn = BPF_CORE_READ(qp, qp_num);
	ref->port = BPF_CORE_READ(qp, port);
	ref->type = BPF_CORE_READ(qp, qp_type);
	if (config.mlx5_types && ref->type == IB_QPT_DRIVER && is_mlx5(device))
		ref->type = BPF_CORE_READ((const struct mlx5_ib_qp *)qp, type);
	if (details & WITH_CQS) {
		const struct ib_cq *send_cq = BPF_CORE_READ(qp, send_cq);
		const struct ib_cq *recv_cq = BPF_CORE_READ(qp, recv_cq);
		bool is_on_mlx5 = is_mlx5(device);

		ref->send_cq = number_of_cq(send_cq, is_on_mlx5);
		ref->recv_cq =
			recv_cq == send_cq ? ref->send_cq : number_of_cq(recv_cq, is_on_mlx5);
	}
	if (task) {
		ref->owner.pid =
			details & WITH_PROCESS ? name_process(task) : name_process_once(task);
		return device;
	}

	const struct ib_pd *pd = BPF_CORE_READ(qp, pd);

	/* rdma_cm makes QPs for other modules under its own name, but the PD is theirs. */
	describe_owner(pd ? &pd->res : &qp->res, &ref->owner);
	return device;
}

__hidden __noinline int describe_qp(const struct ib_qp *qp, struct record *head, struct qp_ref *ref)
{
	describe(qp, head, ref, WITH_CQS | WITH_PROCESS);
	return 0;
}

static __always_inline void scan_rings_of(const struct ib_qp *qp, const struct qp_ref *ref,
					  enum qp_moment moment)
{
	const struct ib_device *device =
		config.scan_rings && config.mlx5_types ? BPF_CORE_READ(qp, device) : NULL;

	if (!device || !is_mlx5(device))
		return;
	scan_for_qp(core_of(device), ref->send_cq - 1, ref->qpn, moment);
	if (ref->recv_cq != ref->send_cq)
		scan_for_qp(core_of(device), ref->recv_cq - 1, ref->qpn, moment);
}

static __always_inline void take_path(const struct ib_qp *qp, const struct rdma_ah_attr *path,
				      struct qp_attributes *to, bool applied)
{
	to->sl = path->sl;
	if (path->type == RDMA_AH_ATTR_TYPE_IB) {
		to->mask |= ATTR_PEER_LID;
		to->peer_lid = path->ib.dlid;
	}
	if (!(path->ah_flags & IB_AH_GRH))
		return;

	const struct ib_gid_attr *local = applied ? BPF_CORE_READ(qp, av_sgid_attr) : NULL;

	to->mask |= ATTR_GLOBAL_ROUTE;
	BPF_CORE_READ_INTO(&to->peer_gid, path, grh.dgid.raw);
	to->gid_index = path->grh.sgid_index;
	to->hop_limit = path->grh.hop_limit;
	to->tclass = path->grh.traffic_class;
	if (local) {
		to->mask |= ATTR_LOCAL_GID;
		BPF_CORE_READ_INTO(&to->local_gid, local, gid.raw);
		to->gid_type = BPF_CORE_READ(local, gid_type);
	}
}

/* The attributes outside of the mask may hold anything. */
static __always_inline void report_attributes(const struct call *call, __u32 mask, __u32 error,
					      enum record_type type)
{
	const struct ib_qp *qp = (void *)call->args[0];
	struct ib_qp_attr *attr = only_value(&copied_attributes);
	ZEROED(struct modify_record, record);
	struct qp_attributes *to = &record.attributes;

	if (!attr)
		return;
	bpf_probe_read_kernel(attr, bpf_core_type_size(*attr), (void *)call->args[1]);

	const struct ib_device *device =
		describe(qp, &record.head, &record.qp,
			 type == REC_QP_MODIFIED && !error ? 0 : WITH_CQS | WITH_PROCESS);

	record.error = error;
	to->mask = mask & ATTR_KERNEL_BITS;
	to->state = attr->qp_state;
	to->access_flags = attr->qp_access_flags;
	to->pkey_index = attr->pkey_index;
	to->port = attr->port_num;
	to->mtu = attr->path_mtu;
	to->timeout = attr->timeout;
	to->retry_cnt = attr->retry_cnt;
	to->rnr_retry = attr->rnr_retry;
	to->rq_psn = attr->rq_psn;
	to->sq_psn = attr->sq_psn;
	to->max_rd_atomic = attr->max_rd_atomic;
	to->max_dest_rd_atomic = attr->max_dest_rd_atomic;
	to->min_rnr_timer = attr->min_rnr_timer;
	/* A query's reader takes 0 for a QP that is not connected. */
	to->peer_qpn = mask & ATTR_DEST_QPN ? attr->dest_qp_num : 0;
	if (mask & ATTR_AV)
		take_path(qp, &attr->ah_attr, to, !error);
	submit(&record, type, error ? URGENT : ROUTINE);
	if (type == REC_QP_QUERIED)
		add_verbs_queue(qp, device, (const struct qp_record *)&record);
}

static __always_inline int report_creation(const struct ib_qp *qp, const struct call *call,
					   const struct ib_pd *pd,
					   const struct ib_qp_init_attr *attr)
{
	if (pointer_error(qp)) {
		ZEROED(struct verb_record, failure);
		__u32 sends = BPF_CORE_READ(attr, cap.max_send_wr);
		__u32 receives = BPF_CORE_READ(attr, cap.max_recv_wr);

		failure.head.device = name_device(pd ? BPF_CORE_READ(pd, device) : NULL);
		if (pd)
			describe_owner(&pd->res, &failure.owner);
		failure.entries = sends > receives ? sends : receives;
		failure.qp_type = BPF_CORE_READ(attr, qp_type);
		return report_failed_verb(&failure, call, VERB_CREATE_QP, pointer_error(qp));
	}

	ZEROED(struct qp_record, record);
	const struct ib_device *device =
		describe(qp, &record.head, &record.qp, WITH_CQS | WITH_PROCESS);

	submit(&record, REC_QP_CREATED, ROUTINE);
	return add_verbs_queue(qp, device, &record);
}

SEC("kprobe")
int BPF_KRETPROBE(user_qp_created, const struct ib_qp *qp)
{
	struct call *call = returning_call();

	return call ? report_creation(qp, call, (void *)call->args[1], (void *)call->args[2]) : 0;
}

SEC("kprobe")
int BPF_KRETPROBE(kernel_qp_created, const struct ib_qp *qp)
{
	struct call *call = returning_call();

	return call ? report_creation(qp, call, (void *)call->args[0], (void *)call->args[1]) : 0;
}

SEC("kprobe")
int BPF_KPROBE(qp_modifying, const struct ib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state state = BPF_CORE_READ(attr, qp_state);
	bool starting = config.scan_rings && state == IB_QPS_INIT;

	if (!(mask & ATTR_STATE) || (state != IB_QPS_ERR && state != IB_QPS_RESET && !starting))
		return 0;

	ZEROED(struct qp_record, record);

	describe_qp(qp, &record.head, &record.qp);
	scan_rings_of(qp, &record.qp, starting ? QP_STARTING : QP_LEAVING);
	if (state == IB_QPS_ERR)
		submit(&record, REC_QP_STOPPING, CONTEXT);
	return 0;
}

SEC("kprobe")
int BPF_KRETPROBE(qp_modified, int error)
{
	struct call *call = returning_call();

	if (!call)
		return 0;
	if (error)
		mark_verb_reported();
	report_attributes(call, call->args[2], -error, REC_QP_MODIFIED);
	return 0;
}

/* Listing QPs over netlink makes the kernel query each, which shows what the list leaves out. */
SEC("kprobe")
int BPF_KRETPROBE(qp_queried, int error)
{
	struct call *call = returning_call();

	if (!call || error)
		return 0;
	/* The list passes no mask and takes everything. Others may be given only what they ask. */
	report_attributes(call, (__u32)call->args[2] ?: ATTR_KERNEL_BITS, 0, REC_QP_QUERIED);
	return 0;
}

/* At entry: by the return, another thread may already have been given the QP's number. */
SEC("kprobe")
int BPF_KPROBE(qp_destroying, const struct ib_qp *qp)
{
	/* The kernel refuses while the QP is in use, and a second handle is not the QP. */
	if (BPF_CORE_READ(qp, usecnt.counter) || BPF_CORE_READ(qp, real_qp) != qp)
		return 0;

	ZEROED(struct qp_record, record);
	const struct ib_device *device =
		describe(qp, &record.head, &record.qp, config.scan_rings ? WITH_CQS : 0);

	scan_rings_of(qp, &record.qp, QP_LEAVING);
	submit(&record, REC_QP_DESTROYED, ROUTINE);
	if (config.progress)
		remove_verbs_queue(device, record.qp.qpn);
	return 0;
}
