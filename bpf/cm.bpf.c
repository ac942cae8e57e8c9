/* RDMA-CM's events, and IB-CM's messages as they are on the wire. */
#include "bpf/common.h"
#include "vmlinux/cm.h"

#define MAD_CLASS_OFFSET 1

static __noinline int report_id(const struct rdma_id_private *id, enum record_type type, __u8 event,
				int status)
{
	const struct ib_device *device = BPF_CORE_READ(id, id.device);
	const struct ib_cm_id *ib = BPF_CORE_READ(id, cm_id.ib);
	ZEROED(struct cm_record, record);

	record.head.device = name_device(device);
	record.id = (__u64)id;
	record.event = event;
	record.status = status;
	record.port = BPF_CORE_READ(id, id.port_num);
	record.state = BPF_CORE_READ(id, state);
	record.qpn = BPF_CORE_READ(id, qp_num);
	describe_owner(&id->res, &record.owner);
	bpf_core_read(&record.local, sizeof(record.local), &id->id.route.addr.src_addr);
	bpf_core_read(&record.peer, sizeof(record.peer), &id->id.route.addr.dst_addr);
	/* On iWARP the same member points at another type. */
	if (ib && device && BPF_CORE_READ(device, node_type) != RDMA_NODE_RNIC) {
		record.ib_state = BPF_CORE_READ(ib, state) + 1;
		record.comm_id = bpf_ntohl(BPF_CORE_READ(ib, local_id));
		record.peer_comm_id = bpf_ntohl(BPF_CORE_READ(ib, remote_id));
	}
	submit(&record, type, status ? URGENT : ROUTINE);
	return 0;
}

SEC("kprobe")
int BPF_KPROBE(cm_event, const struct rdma_id_private *id, const struct rdma_cm_event *event)
{
	return report_id(id, REC_CM_EVENT, BPF_CORE_READ(event, event),
			 BPF_CORE_READ(event, status));
}

/*
 * Listening on every address calls this again for each device. Those calls replace the outer
 * one's arguments, so the listener is reported once a device, as netlink lists it too.
 */
SEC("kprobe")
int BPF_KRETPROBE(cm_verb_returned, int result)
{
	struct call *call = returning_call();

	if (!call || (!result && call->verb != VERB_LISTEN))
		return 0;
	return report_id((void *)call->args[0], result ? REC_CM_FAILED : REC_CM_LISTEN,
			 result ? call->verb : 0, result);
}

/* Ties the request that is about to leave to its RDMA-CM id, if it has one: IPoIB's do not. */
SEC("kprobe")
int BPF_KPROBE(cm_requesting, const struct ib_cm_id *ib)
{
	const struct rdma_id_private *id = BPF_CORE_READ(ib, context);

	return BPF_CORE_READ(id, cm_id.ib) == ib ? report_id(id, REC_CM_CONNECTING, 0, 0) : 0;
}

SEC("kprobe")
int BPF_KPROBE(cm_destroying, const struct rdma_id_private *id)
{
	return report_id(id, REC_CM_DESTROYED, 0, 0);
}

SEC("kprobe")
int BPF_KPROBE(cm_listed, void *message, bool is_admin, const struct rdma_restrack_entry *resource)
{
	return report_id(enclosing(resource, struct rdma_id_private, res), REC_CM_FOUND, 0, 0);
}

static __always_inline int report_mad(const struct ib_mad_agent *agent, const void *mad,
				      enum record_type type)
{
	__u8 class = 0;

	bpf_probe_read_kernel(&class, sizeof(class), mad + MAD_CLASS_OFFSET);
	if (class != IB_MGMT_CLASS_CM)
		return 0;

	ZEROED(struct mad_record, record);

	record.head.device = name_device(BPF_CORE_READ(agent, device));
	record.port = BPF_CORE_READ(agent, port_num);
	bpf_probe_read_kernel(record.mad, sizeof(record.mad), mad);
	submit(&record, type, type == REC_MAD_TIMED_OUT ? URGENT : ROUTINE);
	return 0;
}

SEC("kprobe")
int BPF_KPROBE(mad_sending, const struct ib_mad_send_wr_private *request)
{
	return report_mad(BPF_CORE_READ(request, send_buf.mad_agent),
			  BPF_CORE_READ(request, send_buf.mad),
			  BPF_CORE_READ(request, send_buf.retries) ? REC_MAD_RESENT : REC_MAD_SENT);
}

SEC("kprobe")
int BPF_KPROBE(mad_received, const struct ib_mad_agent *agent, void *request,
	       const struct ib_mad_recv_wc *received)
{
	return report_mad(agent, BPF_CORE_READ(received, recv_buf.mad), REC_MAD_RECEIVED);
}

SEC("kprobe")
int BPF_KPROBE(mad_finished, const struct ib_mad_agent *agent, const struct ib_mad_send_wc *sent)
{
	if (BPF_CORE_READ(sent, status) != IB_WC_RESP_TIMEOUT_ERR)
		return 0;
	return report_mad(agent, BPF_CORE_READ(sent, send_buf, mad), REC_MAD_TIMED_OUT);
}
