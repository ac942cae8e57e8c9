/* Where the queues of each QP lie, so that its progress can be read. */
#pragma once

#include "bpf/mlx5.h"
#include "bpf/samples.h"

struct queue {
	__u64 rxe_qp; /* or else it is mlx5's */
	struct doorbell doorbell;
	__u64 umem, fragments, offset; /* of the send queue, as in struct ring */
	struct queue_sample sample;    /* all that does not change from one sample to the next */
};

MAP(queues, HASH, struct object_key, struct queue, 131072);
/* Not on the stack, of which the probes that make one have used most. */
MAP(new_queue, PERCPU_ARRAY, __u32, struct queue, 1);

/* NULL if progress is not watched. */
static __always_inline struct queue *blank_queue(void)
{
	struct queue *queue = config.progress ? only_value(&new_queue) : NULL;

	if (queue)
		__builtin_memset(queue, 0, sizeof(*queue));
	return queue;
}

/* queues.bpf.c */
__hidden int add_verbs_queue(const struct ib_qp *qp, const struct ib_device *device,
			     const struct qp_record *described);
__hidden int remove_verbs_queue(const struct ib_device *device, __u32 qpn);
/* These take the mailboxes of CREATE_QP and QUERY_QP. */
__hidden int add_devx_queue(const struct command_record *command);
__hidden int add_queue_of_mailbox(struct queue *queue, const struct command_record *command);
__hidden int note_query_reply(const struct command_record *command);
/* fallback_ring.bpf.c */
__hidden int add_inferred_queue(const struct command_record *command);

/* The doorbell record of an mlx5 QP or CQ that was made through verbs. */
static __always_inline void find_doorbell(struct doorbell *doorbell, const struct mlx5_db *db,
					  bool is_user)
{
	if (!is_user) {
		doorbell->address = (__u64)BPF_CORE_READ(db, db);
	} else if (bpf_core_field_exists(struct mlx5_ib_user_db_page, umem)) {
		doorbell->umem = (__u64)BPF_CORE_READ(db, u.user_page, umem);
		doorbell->offset = BPF_CORE_READ(db, dma) & ((1UL << config.page_shift) - 1);
	}
}

/* The same through DEVX. @id and @offset are the places in the mailbox that name it. */
static __always_inline void find_devx_doorbell(struct doorbell *doorbell, __u64 core, __u64 id,
					       __u64 offset)
{
	struct object_key key = { core, read_number(id) };
	const __u64 *umem = bpf_map_lookup_elem(&devx_umems, &key);

	doorbell->umem = umem ? *umem : 0;
	doorbell->offset = read_be64(offset);
}
