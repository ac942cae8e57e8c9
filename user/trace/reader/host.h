/* What is known of this host while tracing: its devices, and the processes that use them. */
#pragma once

#include "bpf/records.h"
#include "device/job.h"
#include "device/proc.h"
#include "event/event.h"
#include "trace/reader/fallback.h"
#include "util/buffer.h"
#include "util/table.h"

#define MAX_PORTS 4

struct device {
	uint32_t id;	/* as in records: the kernel's index plus one */
	uint32_t index; /* the kernel's, once it has been listed */
	char name[64], bus_name[BUS_NAME_SIZE], netdev[16], fw_ver[32];
	bool is_mlx5, is_rxe, is_pci, removed;
	bool is_listed;
	bool is_of_old_core;  /* ib_core was loaded anew, and hands out its index again */
	bool was_added;	      /* during the trace */
	bool facts_are_stale; /* it or its interface has been renamed or moved */
	bool listing_qps;     /* so QPs that turn up were found through netlink */
	bool gave_no_list;    /* of its QPs, when the trace began */
	bool lids_are_stale;
	uint16_t lids[MAX_PORTS + 1]; /* by port; 0 if it has none */
	unsigned int missed_heartbeats;
	int64_t ring_errors;	 /* found since the counters were last read */
	int64_t no_errors_until; /* the counters showed none that has not been found */
	struct monitor *monitor;
};

struct traced_process {
	unsigned int references;
	uint32_t pid, uid;
	char comm[COMM_SIZE + 1], container[CONTAINER_ID_SIZE];
	char *cgroup;
	struct job_identity job;
	bool has_unread_variables;
	unsigned int open_qps;
	bool reports_exit; /* it has owned a QP, or been refused a verb or a command */
	int64_t exited;	   /* an uptime, or 0 */
};

/* A process, known or only numbered, or a kernel module. */
struct owner {
	struct traced_process *process;
	uint32_t pid;
	char module[MODULE_NAME_SIZE + 1];
};

/* An error in a kernel user's ring, which the kernel's log may tell of too. */
struct kernel_error {
	int64_t uptime;
	const char *status;
	uint32_t qpn;
	char module[MODULE_NAME_SIZE + 1];
};

/* What proves that some hooked function has been called: see silent_hooks.h. */
enum proof {
	PROOF_USER_QP_ON_MLX5,
	PROOF_MLX5_ANSWERED,
	PROOFS
};

/* Uptimes, or 0. */
struct time_span {
	int64_t first, last;
};

struct traced_host {
	char name[65];
	struct sink sink;
	struct buffer message;
	int64_t boot_time;   /* the wall clock less the uptime, when the trace began */
	int64_t wall_offset; /* the same, now */
	int64_t last_uptime; /* of the latest event */
	int64_t last_loss;   /* the uptime by which records were last lost, or 0 */
	bool hardware_events_live;
	struct time_span proofs[PROOFS];

	struct table devices, devices_by_bus, devices_out_of_reach, processes;
	struct table qps, connections, rings, old_errors, health, stuck_commands, not_sent;
	VEC(struct traced_qp *) folding_qps;
	VEC(struct traced_qp *) newly_connected; /* filled only if wants_new_qps */
	VEC(struct traced_qp *) lingering;	 /* the latest that ended, in a circle */
	uint64_t ended_qps;
	struct kernel_error kernel_errors[64]; /* the latest, in a circle */
	unsigned int next_kernel_error;
	bool wants_new_qps;
	struct inferred inferred;
	struct helper environment_reader;
	bool environments_are_refused;
	int64_t environments_due; /* after a read that was stuck; else 0 */
	uint64_t next_serial;
	int64_t next_sweep;
};

void host_init(struct traced_host *host, const struct sink *sink);
void host_free(struct traced_host *host);
/* Notices a step of the wall clock. */
void host_check_clock(struct traced_host *host);

void host_add_proof(struct traced_host *host, enum proof proof, int64_t uptime);

/* Stamps and delivers @event. One older than the latest gets that one's time, and a window. */
void host_emit(struct traced_host *host, struct event *event, int64_t uptime);
/* The same, for something that happened after @since. */
void host_emit_late(struct traced_host *host, struct event *event, int64_t since, int64_t uptime);
/* Says now that a signal is incomplete. It names no device: a gap that does is that one's fault. */
void host_emit_gap(struct traced_host *host, enum level level, const char *probe,
		   const char *message);

/* Adds the device if it is new. Devices stay until host_free(). NULL for id 0. */
struct device *host_device(struct traced_host *host, uint32_t id);
/* The same for one that netlink lists, which the probes may know by a made-up id. */
struct device *host_listed_device(struct traced_host *host, uint32_t index, const char *name,
				  const char *bus_name);
void host_name_device(struct traced_host *host, struct device *device, const char *name,
		      const char *bus_name);
/* The latest RDMA device of a PCI function, but no sub-device of it. NULL if it has had none. */
struct device *host_device_on_bus(const struct traced_host *host, const char *bus_name);
/* After a listing: tells, once for each, of devices in network namespaces that it did not reach. */
void host_report_unlisted(struct traced_host *host, int64_t uptime);
/* @device may be NULL. */
void event_set_device(struct event *event, const struct device *device);
void event_set_bus(struct event *event, const struct traced_host *host, const char *bus_name);

void owner_set(struct owner *owner, struct traced_host *host, const struct owner_ref *ref);
void owner_clear(struct owner *owner);
void event_set_owner(struct event *event, const struct owner *owner);
