/* Notes where a QP's queues are when it is made or found, for progress.bpf.c to read. */
#include "bpf/queues.h"

#include "vmlinux/rxe.h"

#define RECEIVE_STRIDE_SHIFT 4
#define PSN_MASK 0xffffff

static __always_inline struct object_key key_of(const struct ib_device *device, bool is_on_mlx5,
						__u32 qpn)
{
	return (struct object_key){ is_on_mlx5 ? core_of(device) : (__u64)device, qpn };
}

static __always_inline void describe_mlx5(struct queue *queue, const struct mlx5_ib_qp *qp)
{
	if (bpf_core_field_exists(qp->trans_qp.base.ubuffer.umem))
		queue->umem = (__u64)BPF_CORE_READ(qp, trans_qp.base.ubuffer.umem);
	if (!BPF_CORE_READ((const struct ib_qp *)qp, uobject))
		queue->fragments = (__u64)BPF_CORE_READ(qp, buf.frags) +
				   bpf_core_field_offset(struct mlx5_buf_list, buf);
	queue->offset = BPF_CORE_READ(qp, sq.offset);
	queue->sample.send_blocks = BPF_CORE_READ(qp, sq.wqe_cnt);
	queue->sample.receive_slots = BPF_CORE_READ(qp, rq.wqe_cnt);
	find_doorbell(&queue->doorbell, &qp->db, !queue->fragments);
}

__hidden __noinline int add_verbs_queue(const struct ib_qp *qp, const struct ib_device *device,
					const struct qp_record *described)
{
	struct queue *queue = blank_queue();
	__u16 type = described->qp.type;

	if (!queue || (type != IB_QPT_RC && type != IB_QPT_UC && type != IB_QPT_XRC_INI &&
		       type != MLX5_IB_QPT_DCI))
		return 0;

	enum rdma_driver_id driver = BPF_CORE_READ(device, ops.driver_id);
	bool is_on_mlx5 = config.mlx5_types && driver == RDMA_DRIVER_MLX5;
	struct object_key key = key_of(device, is_on_mlx5, described->qp.qpn);

	if (described->head.type != REC_QP_CREATED && bpf_map_lookup_elem(&queues, &key))
		return 0;
	if (is_on_mlx5)
		describe_mlx5(queue, (const void *)qp);
	else if (config.rxe_types && driver == RDMA_DRIVER_RXE)
		queue->rxe_qp = (__u64)qp;
	else
		return 0;
	queue->sample.device = described->head.device;
	remember(&queues, &key, queue);
	return 0;
}

__hidden __noinline int remove_verbs_queue(const struct ib_device *device, __u32 qpn)
{
	struct object_key key = key_of(device, config.mlx5_types && is_mlx5(device), qpn);

	return bpf_map_delete_elem(&queues, &key);
}

/* The receive queue comes first in the buffer, unless the QP uses a shared one or none. */
__hidden __noinline int add_queue_of_mailbox(struct queue *queue,
					     const struct command_record *command)
{
	struct object_key key = { command->core, read_number(command->out + MAILBOX_NUMBER) };
	__u32 sizes = read_be32(command->in + MAILBOX_QUEUE_SIZES);

	if (!(read_be32(command->in + MAILBOX_RECEIVE_TYPE) >> 24 & 7))
		queue->sample.receive_slots = 1U << (sizes >> 19 & 15);
	queue->offset += (__u64)queue->sample.receive_slots
			 << ((sizes >> 16 & 7) + RECEIVE_STRIDE_SHIFT);
	queue->sample.send_blocks = 1U << (sizes >> 11 & 15);
	__builtin_memcpy(queue->sample.bus_name, command->bus.bus_name, BUS_NAME_SIZE);
	remember(&queues, &key, queue);
	return 0;
}

__hidden __noinline int add_devx_queue(const struct command_record *command)
{
	struct object_key key = { command->core, read_number(command->in + MAILBOX_QP_UMEM_ID) };
	const __u64 *umem = bpf_map_lookup_elem(&devx_umems, &key);
	struct queue *queue = blank_queue();

	if (!umem || !queue)
		return 0;
	queue->umem = *umem;
	queue->offset = read_be64(command->in + MAILBOX_QP_UMEM_OFFSET);
	find_devx_doorbell(&queue->doorbell, command->core,
			   command->in + MAILBOX_QP_DOORBELL_UMEM_ID,
			   command->in + MAILBOX_QP_DOORBELL);
	return add_queue_of_mailbox(queue, command);
}

/* The kernel passes on only one of the reply's counters. */
__hidden __noinline int note_query_reply(const struct command_record *command)
{
	struct object_key key = { command->core, read_number(command->in + MAILBOX_NUMBER) };
	struct queue *queue = config.progress ? bpf_map_lookup_elem(&queues, &key) : NULL;

	if (!queue)
		return 0;

	struct query_reply *reply = &queue->sample.reply;
	__u32 blocks = read_be32(command->out + MAILBOX_SEND_COUNTERS);

	reply->acknowledged_psn = read_number(command->out + MAILBOX_ACKNOWLEDGED_PSN);
	reply->has_unsent = blocks >> 16 != (blocks & 0xffff);
	reply->has_unacknowledged = read_number(command->out + MAILBOX_NEXT_SEND_PSN) !=
				    ((reply->acknowledged_psn + 1) & PSN_MASK);
	reply->time = command->started;
	return 0;
}
