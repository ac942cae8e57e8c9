/* The fields of events. Recordings store names, so the order here is free to change. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum field {
	/* Computed from the event itself. */
	F_EVENT,
	F_LEVEL,
	/* When. */
	F_TS,
	F_T,
	F_UPTIME,
	/* Identity: what the events of one QP share. */
	F_HOST,
	F_DEV,
	F_NETDEV,
	F_PCI,
	F_PORT,
	F_QPN,
	F_QP_ID,
	F_PID,
	F_COMM,
	F_UID,
	F_CGROUP,
	F_CONTAINER,
	F_JOB,
	F_RANK,
	F_WORLD_SIZE,
	F_POD,
	F_LOCAL,
	F_LID,
	F_PEER,
	F_PEER_QPN,
	F_PEER_LID,
	/* QPs. */
	F_PEER_OOB,
	F_QP_TYPE,
	F_API,
	F_STATE,
	F_FROM,
	F_TO,
	F_REASON,
	F_CQN,
	F_SEND_CQN,
	F_RECV_CQN,
	F_MTU,
	F_GID_INDEX,
	F_GID_TYPE,
	F_TCLASS,
	F_SL,
	F_HOP_LIMIT,
	F_PKEY_INDEX,
	F_ACCESS_FLAGS,
	F_TIMEOUT,
	F_RETRY_CNT,
	F_RNR_RETRY,
	F_MIN_RNR_TIMER,
	F_SQ_PSN,
	F_RQ_PSN,
	F_MAX_RD_ATOMIC,
	F_MAX_DEST_RD_ATOMIC,
	/* Connection management and asynchronous events. */
	F_TYPE,
	F_CM_ID,
	F_CM_STATE,
	F_IB_CM_STATE,
	F_COMM_ID,
	F_PEER_COMM_ID,
	F_LOCAL_PORT,
	F_PEER_PORT,
	F_REJECT_REASON,
	/* Errors. */
	F_WC_STATUS,
	F_VENDOR_ERR,
	F_OPCODE,
	F_CQ_SYNDROME,
	F_VERB,
	F_ERRNO,
	F_LENGTH,
	F_MEMORY,
	F_MEMLOCK,
	F_PINNED,
	F_ENTRIES,
	F_EXIT_CODE,
	F_SIGNAL,
	/* Firmware and health. */
	F_COMMAND,
	F_OP_MOD,
	F_CMD_STATUS,
	F_CMD_SYNDROME,
	F_DURATION_US,
	F_OURS,
	F_TIMEOUT_MS,
	F_MISS_COUNT,
	F_SYND,
	F_EXT_SYND,
	F_SEVERITY,
	F_RFR,
	F_IRISC_INDEX,
	F_HW_ID,
	F_ASSERT_VAR,
	F_ASSERT_EXIT_PTR,
	F_ASSERT_CALLRA,
	F_FW_TIME,
	F_FATAL_SENSOR,
	F_REPORTER,
	F_OUTCOME,
	F_CABLE_MODULE,
	F_CABLE_STATUS,
	F_SENSORS,
	F_AER_STATUS,
	F_SLOT_POWER_W,
	F_QUEUE,
	F_SQN,
	F_VMK_STATUS,
	/* Counters. */
	F_UPLINK,
	F_INTERVAL_MS,
	F_COUNTERS,
	F_PACKETS,
	/* Progress. */
	F_TX_BYTES,
	F_RX_BYTES,
	F_SENDS,
	F_RECEIVES,
	F_POLLING_PCT,
	F_IN_FLIGHT_PCT,
	F_STALL,
	F_IDLE_MS,
	F_OUTSTANDING,
	F_ACTIVITY,
	F_WCHAN,
	F_KERNEL_MODULE,
	/* Incidents. */
	F_INCIDENT_ID,
	F_CAUSE,
	F_CONFIDENCE,
	F_ACTION,
	/* Facts. */
	F_BOOT_ID,
	F_KERNEL,
	F_VERSION,
	F_ADAPTER,
	F_BOARD_ID,
	F_CARD,
	F_FW_VER,
	F_DRIVER,
	F_DRIVER_VERSION,
	F_ECN_NP,
	F_ECN_RP,
	F_PFC,
	F_LINK_LAYER,
	F_VIRTUAL_FUNCTION,
	F_VFS,
	F_SWITCHDEV,
	F_BOND,
	F_BOND_MEMBERS,
	F_PROBE,
	/* Any event. */
	F_STATUS,
	F_COUNT,
	F_MESSAGE,
	F_VIA,
	F_WINDOW_MS,
	F_HOST_NUMBER,
	F_TS_GUESSED,
	F_GENERIC,
	F_FILE,
	F_LINE,
	F_LOG_TEXT,
	FIELD_COUNT,

	F_NONE = FIELD_COUNT,
	FIRST_IDENTITY_FIELD = F_HOST,
	LAST_IDENTITY_FIELD = F_PEER_LID,
};

#define IDENTITY_FIELD_COUNT (LAST_IDENTITY_FIELD - FIRST_IDENTITY_FIELD + 1)

enum field_type {
	TYPE_INT,
	TYPE_HEX, /* 64 bits, a string in JSON because jq would round it */
	TYPE_BOOL,
	TYPE_TIME,    /* nanoseconds since 1970 */
	TYPE_SECONDS, /* held as nanoseconds */
	TYPE_KIND,
	TYPE_LEVEL,
	TYPE_COUNTERS,
	TYPE_TEXT,
	TYPE_ADDRESS,
};

struct field_info {
	const char *name;
	enum field_type type;
	const char *help;
};

extern const struct field_info fields[FIELD_COUNT];

/* F_NONE if there is no such field. */
enum field field_by_name(const char *name);

static inline bool field_is_text(enum field field)
{
	return fields[field].type == TYPE_TEXT || fields[field].type == TYPE_ADDRESS;
}

/* What a diagnosis says of an incident, as opposed to what any of its events say. */
static inline bool field_is_of_incident(enum field field)
{
	return (field >= F_INCIDENT_ID && field <= F_ACTION) || field == F_OUTCOME;
}

static inline bool field_is_identity(enum field field)
{
	return field >= FIRST_IDENTITY_FIELD && field <= LAST_IDENTITY_FIELD;
}
