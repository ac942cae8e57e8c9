/* What the probes and the loader exchange. None of it is stored, so it is free to change. */
#pragma once

#include <linux/types.h>

#define SYMBOL_SIZE 96
#define BUS_NAME_SIZE 32
#define MODULE_NAME_SIZE 24
#define COMM_SIZE 16
#define CGROUP_PATH_SIZE 512
#define MAX_HOOKS 160

/* Fixed at load, so that the verifier drops the branches that cannot be used. */
struct config {
	__u8 mlx5_types, rxe_types;    /* that driver is loaded, and its layouts are known */
	__u8 infers_core, infers_mlx5; /* those layouts are unknown; the first implies the second */
	__u8 mailbox_qps;	       /* verbs QPs are reported from their commands */
	__u8 commands;		       /* their failures are wanted, and not only their mailboxes */
	__u8 scan_rings;
	__u8 devx;
	__u8 progress;
	__u8 page_shift;
	__u8 has_atomics; /* compare and exchange, which arm64 lacks before Linux 5.18 */
};

struct direct_map_request {
	/* x86-64: the addresses of two variables, or 0 to have the kernel look them up. */
	__u64 vmemmap_base, page_offset_base;
	/* arm64: the descriptor of a new pipe, and the word that was written to it. */
	__u64 pipe, written;
};

/* The one value of the `shared` map. */
struct shared {
	__u64 lost_records; /* the ring buffer was full */
	__u64 lost_entries; /* a map was full */
	__u64 module_loads;
	__u64 changed_builds;	   /* how often an RDMA module has come back as another */
	__u64 uncounted_rings;	   /* ever */
	__u64 vmemmap, direct_map; /* 0 if user pages cannot be reached */
};

/* Calls whose arguments are kept until they return. Other probes look for the named ones. */
enum call_tag {
	CALL_NOT_KEPT,
	CALL_KEPT, /* the loader gives each such hook a tag of its own */
	CALL_USER_VERB,
	CALL_MODIFY_QP,
	CALL_DEVX_CREATE,
	CALL_DEVX_MODIFY,
	CALL_DEVX_UMEM,
	CALL_FW_RECOVERY,
	CALL_PCI_RESUME,

	/* Where layouts are unknown. */
	CALL_REGISTER_DEVICE,
	CALL_USER_QP,
	CALL_KERNEL_QP,
	CALL_DESTROY_QP,
	CALL_USER_CLOSE,
	CALL_MAKE_RING,
	CALL_HEALTH_POLL,
	CALL_CREATE_ID,
	CALL_LISTEN_ON_DEVICE,
	CALL_CM_HANDSHAKE,
	CALL_POST_MAD,
	FIRST_FREE_CALL_TAG,
};

/* From a function's name to its programs. */
struct route {
	__u32 hook;
	__u32 call_tag;
	__u32 verb;
	__u32 changed_builds; /* it is void once the count in `shared` has moved on */
};

enum record_type {
	REC_MODULE_LOADED,
	REC_MODULE_UNLOADED,
	REC_DEVICE_NAMED,
	REC_DEVICE_ADDED,
	REC_DEVICE_REMOVED,
	REC_GID_ADDED,
	REC_GID_DELETED,
	REC_PROCESS_NAMED,
	REC_PROCESS_EXITED,
	REC_QP_CREATED,
	REC_QP_STOPPING, /* software is about to move it to ERR */
	REC_QP_MODIFIED,
	REC_QP_QUERIED,
	REC_QP_FOUND,
	REC_QP_DESTROYED,
	REC_QP_FAILED,
	REC_QP_RETRANSMIT,
	REC_QP_RNR,
	REC_VERB_FAILED,
	REC_ASYNC,
	REC_COMPLETION,
	REC_CM_EVENT,
	REC_CM_LISTEN,
	REC_CM_FOUND,
	REC_CM_CONNECTING,
	REC_CM_FAILED,
	REC_CM_DESTROYED,
	REC_MAD_SENT,
	REC_MAD_RESENT,
	REC_MAD_RECEIVED,
	REC_MAD_TIMED_OUT,
	REC_COMMAND,
	REC_DEVX_COMMAND,
	REC_DEVX_FOUND,
	REC_HEALTH_POLLS_STARTING,
	REC_HEALTH_POLL,
	REC_HEALTH_REPORT,
	REC_RECOVERY_STARTED,
	REC_RECOVERY_DONE,
	REC_RECOVERY_FAILED,
	REC_RECOVERY_ABORTED,
	REC_AER,
	REC_PCI_DETECTED,
	REC_PCI_RECOVERED,
	REC_PCI_LOST,
	REC_HARDWARE_EVENT,
	REC_RING_ERRORS,
	REC_RING_GONE,
	REC_KNOWN_DEVICE_REMOVED,
	REC_KNOWN_DEVICE_RENAMED,
	REC_ASYNC_WORDS,
	REC_CM_BYTES,
	REC_HEALTH_WORDS,
	RECORD_TYPE_COUNT,
};

/* Set in the id of a device whose index the probes cannot read. No index is as high. */
#define MADE_UP_DEVICE_ID (1U << 31)

struct record {
	__u64 time; /* CLOCK_BOOTTIME */
	__u32 type;
	__u32 device; /* the RDMA device's index plus one, or 0 */
};

struct module_record {
	struct record head;
	char name[MODULE_NAME_SIZE];
};

/* Comes before the first record that mentions the device. */
struct device_record {
	struct record head;
	__u64 fw_ver;
	__u8 is_mlx5, is_rxe;
	char name[64];
	char bus_name[BUS_NAME_SIZE];
};

struct gid_record {
	struct record head;
	__u8 gid[16];
	char netdev[16];
	__u16 index;
	__u8 port, type;
};

/* Comes before the first record that mentions the process. */
struct process_record {
	struct record head;
	__u32 pid, uid;
	char comm[COMM_SIZE];
	/* The cgroup's names, innermost first, each ended by a NUL. */
	__u32 cgroup_len;
	char cgroup[CGROUP_PATH_SIZE + 256];
};

struct exit_record {
	struct record head;
	__u32 pid;
	__u32 wait_status;
};

struct owner_ref {
	__u32 pid; /* 0 for a kernel user */
	char module[MODULE_NAME_SIZE];
};

/* Each record says all of this, so that a QP is known even if its creation was not seen. */
struct qp_ref {
	__u32 qpn;
	__u32 send_cq, recv_cq; /* the number plus one, or 0 */
	__u16 type;
	__u8 port;
	struct owner_ref owner;
};

struct qp_record {
	struct record head;
	struct qp_ref qp;
};

/* enum ib_qp_attr_mask, and above it what an address vector turned out to hold. */
enum {
	ATTR_STATE = 1 << 0,
	ATTR_ACCESS_FLAGS = 1 << 3,
	ATTR_PKEY_INDEX = 1 << 4,
	ATTR_PORT = 1 << 5,
	ATTR_AV = 1 << 7,
	ATTR_MTU = 1 << 8,
	ATTR_TIMEOUT = 1 << 9,
	ATTR_RETRY_CNT = 1 << 10,
	ATTR_RNR_RETRY = 1 << 11,
	ATTR_RQ_PSN = 1 << 12,
	ATTR_MAX_RD_ATOMIC = 1 << 13,
	ATTR_MIN_RNR_TIMER = 1 << 15,
	ATTR_SQ_PSN = 1 << 16,
	ATTR_MAX_DEST_RD_ATOMIC = 1 << 17,
	ATTR_DEST_QPN = 1 << 20,
	ATTR_KERNEL_BITS = (1 << 21) - 1,
	ATTR_GLOBAL_ROUTE = 1 << 28,
	ATTR_LOCAL_GID = 1 << 29,
	ATTR_PEER_LID = 1 << 30,
};

struct qp_attributes {
	__u32 mask;
	__u32 peer_qpn, sq_psn, rq_psn;
	__u8 local_gid[16], peer_gid[16];
	__u16 peer_lid, pkey_index;
	__u8 state, port, mtu, access_flags, gid_index, gid_type, tclass, sl, hop_limit;
	__u8 timeout, retry_cnt, rnr_retry, min_rnr_timer, max_rd_atomic, max_dest_rd_atomic;
};

struct modify_record {
	struct record head;
	struct qp_ref qp;
	__u32 error;
	struct qp_attributes attributes;
};

enum verb {
	VERB_CREATE_QP,
	VERB_MODIFY_QP,
	VERB_CREATE_CQ,
	VERB_REG_MR,
	VERB_REG_DMABUF_MR,
	VERB_DEVX_UMEM_REG,
	VERB_BIND,
	VERB_LISTEN,
	VERB_RESOLVE_ADDR,
	VERB_CONNECT,
	VERB_ACCEPT,
};

/* Why pages could not be pinned. */
struct pin_failure {
	__u64 time;
	__u64 length, limit, pinned_pages;
	__u32 error;
	__u32 may_exceed_limit;
	__u32 device; /* where layouts are unknown */
};

struct verb_record {
	struct record head;
	struct owner_ref owner;
	__u32 verb, error;
	__u32 entries, qp_type; /* 0 if unknown */
	__u64 length;
	struct pin_failure pin; /* if .error is set */
};

enum async_subject {
	ASYNC_OF_DEVICE,
	ASYNC_OF_PORT,
	ASYNC_OF_QP,
	ASYNC_OF_CQ
};

struct async_record {
	struct record head;
	struct qp_ref qp;
	__u32 type, subject;
	__u32 number; /* the port, or the CQ's number plus one */
};

struct completion_record {
	struct record head;
	__u32 qpn, cq, status;
};

/* A sockaddr_in, a sockaddr_in6, or the start of another. */
struct socket_address {
	__u8 bytes[24];
};

struct cm_record {
	struct record head;
	__u64 id; /* the rdma_cm_id's address */
	struct owner_ref owner;
	struct socket_address local, peer;
	__u32 qpn, comm_id, peer_comm_id;
	__s32 status;
	__u8 port, state, event; /* for REC_CM_FAILED, the event is an enum verb */
	__u8 ib_state;		 /* plus one, or 0 */
};

#define MAD_HEADER_SIZE 24

struct mad_record {
	struct record head;
	__u64 id; /* the rdma_cm_id that sends it, where nothing else says so */
	__u8 port, is_inferred;
	__u8 mad[MAD_HEADER_SIZE + 176]; /* up to the addresses in a request's private data */
};

/* mlx5_core knows no RDMA device, so its records name the device on the bus. */
struct bus_record {
	struct record head;
	char bus_name[BUS_NAME_SIZE];
};

#define SLOW_COMMAND_NS 100000000

/* Also the value of the `commands` map, which holds those in flight. */
struct command_record {
	struct bus_record bus;
	__u64 started; /* 0 for an asynchronous command */
	__u64 core, in, out;
	__u32 pid, error, syndrome;
	__u16 opcode, op_mod, uid;
	__u8 status;
	char comm[COMM_SIZE];
};

#define DEVX_MAILBOX_SIZE 184 /* to the end of the QP context's last field that is read */

enum qp_api {
	API_DEVX,
	API_VERBS,
	API_KERNEL,
	API_UNKNOWN,
	API_HIDDEN, /* followed only for the sake of its rings */
};

struct devx_record {
	struct bus_record bus;
	struct owner_ref owner; /* if the command shows it */
	__u32 qpn;
	__u16 opcode;
	__u8 api;
	__u8 is_fallback; /* the layouts of mlx5 are unknown */
	__u8 lists_qps;	  /* and so are ib_core's, so that nothing else reports a query */
	__u8 mailbox[DEVX_MAILBOX_SIZE];
};

/* What one of the driver's health polls found. */
struct health_record {
	struct bus_record bus;
	__u32 misses, syndrome, fatal_sensor;
	__u8 heartbeat_changed, syndrome_changed;
};

struct report_record {
	struct bus_record bus;
	char driver[16], reporter[16], message[96];
};

struct pci_record {
	struct bus_record bus;
	__u32 status;
	__u32 severity; /* AER's, or for REC_PCI_DETECTED the state of the channel */
};

struct hardware_record {
	struct bus_record bus;
	__u8 entry[64];
};

struct object_key {
	__u64 core; /* the mlx5_core_dev's address */
	__u64 number;
};

/* The two words in which a program tells the adapter how far it has posted or polled. */
struct doorbell {
	__u64 umem, offset; /* until the address has been looked for */
	__u64 address;
};

/* A completion ring, in user pages (umem) or in the kernel's (fragments). */
struct ring {
	__u64 umem, pieces;  /* the latter is its scatterlist */
	__u64 fragments;     /* where the address of the first page is kept */
	__u64 fragment_size; /* from there to that of the next */
	__u64 offset;	     /* of the first entry within the first page */
	__u64 born;	     /* tells apart rings that reuse a number */
	__u64 scanned, rest_until;
	__u64 unscanned_qps; /* a bit for each QP number, modulo 64, that left without a scan */
	struct doorbell doorbell;
	__u64 next_entry; /* the address of the end of entry ->last_polled, or 0 */
	__u32 last_polled;
	__u32 entries, entry_size;
	__u8 had_errors, may_overrun;
	__u8 uncounted; /* its QP moves no error counter */
	char bus_name[BUS_NAME_SIZE];
};

#define RING_SCAN_SLICE 65536
#define RING_TEARDOWN_LIMIT (4 * RING_SCAN_SLICE)

struct ring_scan_request {
	struct object_key key;
	__u64 first;
};

/* An error entry, or neighbouring flushes of one QP. */
struct ring_record {
	struct bus_record bus;
	__u64 born;
	__u64 previous_scan; /* 0 if the entries may be older than the trace */
	__u32 cqn, entries, slot, count;
	__u8 tail[10];
};

struct ring_gone_record {
	struct record head;
	__u64 born;
};
