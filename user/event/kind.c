#include "event/kind.h"

#include <string.h>

#define OWN(...) ((const enum field[]){ __VA_ARGS__, F_NONE })
#define QP_ATTRIBUTES                                                                              \
	F_MTU, F_GID_INDEX, F_GID_TYPE, F_TCLASS, F_SL, F_HOP_LIMIT, F_PKEY_INDEX, F_ACCESS_FLAGS, \
		F_TIMEOUT, F_RETRY_CNT, F_RNR_RETRY, F_MIN_RNR_TIMER, F_SQ_PSN, F_RQ_PSN,          \
		F_MAX_RD_ATOMIC, F_MAX_DEST_RD_ATOMIC
#define CONNECTION                                                                           \
	F_TYPE, F_CM_ID, F_CM_STATE, F_IB_CM_STATE, F_COMM_ID, F_PEER_COMM_ID, F_LOCAL_PORT, \
		F_PEER_PORT
#define INCIDENT F_INCIDENT_ID, F_CAUSE, F_CONFIDENCE, F_OUTCOME, F_ACTION
#define FW_COMMAND                                                                         \
	F_COMMAND, F_OP_MOD, F_CMD_STATUS, F_CMD_SYNDROME, F_ERRNO, F_DURATION_US, F_OURS, \
		F_VMK_STATUS

const struct kind_info kinds[KIND_COUNT] = {
	[EV_QP_EXISTING] = { "qp.existing", SCOPE_QP, "a QP older than the trace",
			     OWN(F_QP_TYPE, F_API, F_STATE, F_SEND_CQN, F_RECV_CQN, F_CM_ID,
				 F_CM_STATE, F_LOCAL_PORT, F_PEER_PORT, QP_ATTRIBUTES) },
	[EV_QP_CREATE] = { "qp.create", SCOPE_QP, "a QP was created",
			   OWN(F_QP_TYPE, F_API, F_SEND_CQN, F_RECV_CQN) },
	[EV_QP_STATE] = { "qp.state", SCOPE_QP, "a QP changed state or attributes",
			  OWN(F_FROM, F_TO, QP_ATTRIBUTES) },
	[EV_QP_DESTROY] = { "qp.destroy", SCOPE_QP, "a QP was destroyed",
			    OWN(F_QP_TYPE, F_API, F_REASON) },
	[EV_QP_RETRANSMIT] = { "qp.retransmit", SCOPE_QP,
			       "no acknowledgement came in time, and the QP sent again", NULL },
	[EV_QP_RNR] = { "qp.rnr", SCOPE_QP, "the receiver was not ready, and the QP waited", NULL },
	[EV_QP_STALL] = { "qp.stall", SCOPE_QP,
			  "a QP has made no progress for `duration_us`; repeated while that lasts",
			  OWN(F_STALL, F_OUTSTANDING, F_DURATION_US) },
	[EV_QP_RESUME] = { "qp.resume", SCOPE_QP, "its stall ended, after `duration_us`",
			   OWN(F_STALL, F_DURATION_US) },
	[EV_ASYNC] = { "async", SCOPE_DEVICE,
		       "an asynchronous event of a QP, completion queue, port or device",
		       OWN(F_TYPE, F_CQN, F_CQ_SYNDROME, F_SQN, F_WC_STATUS, F_VENDOR_ERR,
			   F_UPLINK) },
	[EV_CM_LISTEN] = { "cm.listen", SCOPE_QP, "a program listens for connections",
			   OWN(F_CM_ID, F_CM_STATE, F_LOCAL_PORT) },
	[EV_CM_EVENT] = { "cm.event", SCOPE_QP, "RDMA-CM told a program of an event",
			  OWN(CONNECTION, F_REJECT_REASON, F_ERRNO) },
	[EV_CM_SEND] = { "cm.send", SCOPE_QP, "a connection message was sent",
			 OWN(CONNECTION, F_REJECT_REASON) },
	[EV_CM_RECV] = { "cm.recv", SCOPE_QP, "a connection message arrived",
			 OWN(CONNECTION, F_REJECT_REASON) },
	[EV_CM_RETRY] = { "cm.retry", SCOPE_QP, "an unanswered connection message was sent again",
			  OWN(CONNECTION) },
	[EV_CM_TIMEOUT] = { "cm.timeout", SCOPE_QP, "a connection message was never answered",
			    OWN(CONNECTION) },
	[EV_CM_CLOSE] = { "cm.close", SCOPE_QP, "a listener was closed",
			  OWN(F_CM_ID, F_LOCAL_PORT) },
	[EV_CQ_ERROR] = { "cq.error", SCOPE_QP,
			  "a work request completed in error; flushes are one event, with an `opcode` if sends are known to be among them",
			  OWN(F_WC_STATUS, F_VENDOR_ERR, F_OPCODE, F_CQN, F_QP_TYPE, F_ERRNO,
			      F_MEMORY) },
	[EV_VERB_ERROR] = { "verb.error", SCOPE_QP, "a call failed",
			    OWN(F_VERB, F_ERRNO, F_FROM, F_TO, F_GID_INDEX, F_LENGTH, F_MEMORY,
				F_MEMLOCK, F_PINNED, F_ENTRIES, F_QP_TYPE, F_CM_ID, F_LOCAL_PORT,
				F_PEER_PORT) },
	[EV_FW_CMD_FAILED] = { "fw.cmd_failed", SCOPE_DEVICE,
			       "the firmware refused a command, or could not be given it",
			       OWN(FW_COMMAND) },
	[EV_FW_CMD_SLOW] = { "fw.cmd_slow", SCOPE_DEVICE,
			     "a command was answered after 100 ms or more", OWN(FW_COMMAND) },
	[EV_FW_CMD_STUCK] = { "fw.cmd_stuck", SCOPE_DEVICE,
			      "a command is still unanswered after 2 s", OWN(FW_COMMAND) },
	[EV_FW_CMD_TIMEOUT] = { "fw.cmd_timeout", SCOPE_DEVICE, "the driver gave up on a command",
				OWN(FW_COMMAND) },
	[EV_FW_INIT_TIMEOUT] = { "fw.init_timeout", SCOPE_DEVICE, "the firmware did not start",
				 OWN(F_TIMEOUT_MS) },
	[EV_HEALTH_MISS] = { "health.miss", SCOPE_DEVICE,
			     "the firmware's heartbeat did not advance", OWN(F_MISS_COUNT) },
	[EV_HEALTH_HEARTBEAT] = { "health.heartbeat", SCOPE_DEVICE,
				  "the heartbeat advances: after a miss, or for the first time since the trace or the driver started",
				  OWN(F_MISS_COUNT) },
	[EV_HEALTH_SYNDROME] = { "health.syndrome", SCOPE_DEVICE,
				 "the firmware reported an error in its health buffer",
				 OWN(F_SYND, F_EXT_SYND, F_FW_VER, F_SEVERITY, F_RFR, F_IRISC_INDEX,
				     F_HW_ID, F_ASSERT_VAR, F_ASSERT_EXIT_PTR, F_ASSERT_CALLRA,
				     F_FW_TIME) },
	[EV_HEALTH_FATAL] = { "health.fatal", SCOPE_DEVICE, "the driver gave the device up",
			      OWN(F_FATAL_SENSOR, F_SYND, F_EXT_SYND, F_FW_VER, F_SEVERITY, F_RFR,
				  F_IRISC_INDEX, F_HW_ID, F_ASSERT_VAR, F_ASSERT_EXIT_PTR,
				  F_ASSERT_CALLRA, F_FW_TIME) },
	[EV_HEALTH_REPORT] = { "health.report", SCOPE_DEVICE, "the driver reported to devlink",
			       OWN(F_REPORTER) },
	[EV_HEALTH_RECOVERY] = { "health.recovery", SCOPE_DEVICE, "a step of the device's recovery",
				 OWN(F_REPORTER, F_OUTCOME) },
	[EV_HEALTH_TEMPERATURE] = { "health.temperature", SCOPE_DEVICE, "the adapter is too hot",
				    OWN(F_SENSORS) },
	[EV_HEALTH_CABLE] = { "health.cable", SCOPE_DEVICE,
			      "a cable or module was plugged, unplugged or failed",
			      OWN(F_CABLE_MODULE, F_CABLE_STATUS) },
	[EV_PCI_ERROR] = { "pci.error", SCOPE_DEVICE, "a PCI error", OWN(F_AER_STATUS) },
	[EV_PCI_POWER] = { "pci.power", SCOPE_DEVICE, "the slot offers too little power",
			   OWN(F_SLOT_POWER_W) },
	[EV_PCI_BANDWIDTH] = { "pci.bandwidth", SCOPE_DEVICE,
			       "the PCI link is slower than the adapter", NULL },
	[EV_PCI_IOMMU_FAULT] = { "pci.iommu_fault", SCOPE_DEVICE,
				 "the IOMMU refused the device's access", NULL },
	[EV_ETH_TX_TIMEOUT] = { "eth.tx_timeout", SCOPE_DEVICE,
				"an Ethernet transmit queue stalled", OWN(F_QUEUE, F_SQN, F_CQN) },
	[EV_ETH_CQE_ERROR] = { "eth.cqe_error", SCOPE_DEVICE,
			       "an Ethernet queue completed in error",
			       OWN(F_QUEUE, F_SQN, F_CQN, F_WC_STATUS, F_VENDOR_ERR) },
	[EV_DEVICE_ADD] = { "device.add", SCOPE_DEVICE, "an RDMA device appeared", OWN(F_FW_VER) },
	[EV_DEVICE_REMOVE] = { "device.remove", SCOPE_DEVICE, "an RDMA device is going away",
			       OWN(F_FW_VER) },
	[EV_GID_ADD] = { "gid.add", SCOPE_DEVICE, "a port got an address",
			 OWN(F_GID_INDEX, F_GID_TYPE) },
	[EV_GID_DEL] = { "gid.del", SCOPE_DEVICE, "a port lost an address",
			 OWN(F_GID_INDEX, F_GID_TYPE) },
	[EV_CONGESTION] = { "congestion", SCOPE_DEVICE,
			    "CNPs, ECN marks, pause frames or waits for credit were counted",
			    OWN(F_UPLINK, F_INTERVAL_MS, F_PACKETS, F_COUNTERS) },
	[EV_COUNTERS] = { "counters", SCOPE_DEVICE, "errors or retransmissions were counted",
			  OWN(F_UPLINK, F_INTERVAL_MS, F_COUNTERS) },
	[EV_TRAFFIC] = { "traffic", SCOPE_QP,
			 "what a port carried, or a process posted, in `interval_ms`; left out while it is idle",
			 OWN(F_INTERVAL_MS, F_TX_BYTES, F_RX_BYTES, F_PACKETS, F_SENDS, F_RECEIVES,
			     F_POLLING_PCT, F_IN_FLIGHT_PCT, F_ACTIVITY) },
	[EV_PROC_STATE] = { "proc.state", SCOPE_PROCESS,
			    "what a rank, or the owner of a stalled QP, has been doing for `duration_us` while none of its QPs moved; repeated while that lasts",
			    OWN(F_ACTIVITY, F_WCHAN, F_KERNEL_MODULE, F_DURATION_US) },
	[EV_PROC_EXIT] = { "proc.exit", SCOPE_PROCESS,
			   "a process ended that had owned a QP, or been refused a verb or a command; `count` QPs were still open",
			   OWN(F_EXIT_CODE, F_SIGNAL) },
	[EV_APP_STATUS] = { "app.status", SCOPE_PROCESS,
			    "what a program or kernel user said of itself",
			    OWN(F_STATUS, F_ERRNO, F_EXIT_CODE, F_SIGNAL, F_TIMEOUT_MS) },
	[EV_LOG_UNKNOWN] = { "log.unknown", SCOPE_DEVICE,
			     "an RDMA line that no pattern knows; above `info` it reports an error",
			     NULL },
	[EV_INCIDENT_OPEN] = { "incident.open", SCOPE_TRACE, "an incident began", OWN(INCIDENT) },
	[EV_INCIDENT_UPDATE] = { "incident.update", SCOPE_TRACE,
				 "its cause, action, level or outcome changed, or it hit many more QPs",
				 OWN(INCIDENT) },
	[EV_INCIDENT_CLOSE] = { "incident.close", SCOPE_TRACE,
				"it is over, or nothing has come of it for five minutes",
				OWN(INCIDENT) },
	[EV_HOST_FACTS] = { "host.facts", SCOPE_TRACE,
			    "versions and settings of the host, or of one device",
			    OWN(F_BOOT_ID, F_KERNEL, F_VERSION, F_ADAPTER, F_BOARD_ID, F_CARD,
				F_FW_VER, F_DRIVER, F_DRIVER_VERSION, F_ECN_NP, F_ECN_RP, F_PFC,
				F_LINK_LAYER, F_VIRTUAL_FUNCTION, F_VFS, F_SWITCHDEV, F_BOND,
				F_BOND_MEMBERS) },
	[EV_TRACE_START] = { "trace.start", SCOPE_TRACE, "the probes are live",
			     OWN(F_BOOT_ID, F_VERSION) },
	[EV_TRACE_HEARTBEAT] = { "trace.heartbeat", SCOPE_TRACE,
				 "the agent is still tracing; it says so each minute", NULL },
	[EV_TRACE_END] = { "trace.end", SCOPE_TRACE, "the trace ended", NULL },
	[EV_TRACE_LOST] = { "trace.lost", SCOPE_TRACE,
			    "`count` events were lost; without it, an unknown number, before they were shipped or exported",
			    OWN(F_PROBE) },
	[EV_TRACE_GAP] = { "trace.gap", SCOPE_TRACE, "a signal cannot be observed, and why",
			   OWN(F_PROBE) },
};

const char *const level_names[LEVEL_COUNT] = { "info", "warn", "error", "fatal" };

enum kind kind_by_name(const char *name)
{
	enum kind kind = 0;

	while (kind < KIND_COUNT && strcmp(kinds[kind].name, name) != 0)
		kind++;
	return kind;
}

enum level level_by_name(const char *name)
{
	enum level level = 0;

	while (level < LEVEL_COUNT && strcmp(level_names[level], name) != 0)
		level++;
	return level;
}
