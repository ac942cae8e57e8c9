#include "trace/reader/records.h"

#include "trace/reader/qp.h"
#include "util/clock.h"

#define SWEEP_INTERVAL (10 * SEC)

static record_translator *const translators[RECORD_TYPE_COUNT] = {
	[REC_DEVICE_NAMED] = on_device,
	[REC_DEVICE_ADDED] = on_device,
	[REC_DEVICE_REMOVED] = on_device,
	[REC_GID_ADDED] = on_gid,
	[REC_GID_DELETED] = on_gid,
	[REC_PROCESS_NAMED] = on_process_named,
	[REC_PROCESS_EXITED] = on_process_exited,
	[REC_QP_CREATED] = on_qp_created,
	[REC_QP_STOPPING] = on_qp_stopping,
	[REC_QP_MODIFIED] = on_qp_modified,
	[REC_QP_QUERIED] = on_qp_queried,
	[REC_QP_FOUND] = on_qp_found,
	[REC_QP_DESTROYED] = on_qp_destroyed,
	[REC_QP_FAILED] = on_qp_failed,
	[REC_QP_RETRANSMIT] = on_qp_retry,
	[REC_QP_RNR] = on_qp_retry,
	[REC_VERB_FAILED] = on_verb_failed,
	[REC_ASYNC] = on_async,
	[REC_COMPLETION] = on_completion,
	[REC_CM_EVENT] = on_cm,
	[REC_CM_LISTEN] = on_cm,
	[REC_CM_FOUND] = on_cm,
	[REC_CM_CONNECTING] = on_cm,
	[REC_CM_FAILED] = on_cm,
	[REC_CM_DESTROYED] = on_cm,
	[REC_MAD_SENT] = on_mad,
	[REC_MAD_RESENT] = on_mad,
	[REC_MAD_RECEIVED] = on_mad,
	[REC_MAD_TIMED_OUT] = on_mad,
	[REC_COMMAND] = on_command,
	[REC_DEVX_COMMAND] = on_devx_command,
	[REC_DEVX_FOUND] = on_devx_found,
	[REC_HEALTH_POLLS_STARTING] = on_health_polls_starting,
	[REC_HEALTH_POLL] = on_health_poll,
	[REC_HEALTH_REPORT] = on_health_report,
	[REC_RECOVERY_STARTED] = on_recovery,
	[REC_RECOVERY_DONE] = on_recovery,
	[REC_RECOVERY_FAILED] = on_recovery,
	[REC_RECOVERY_ABORTED] = on_health_report,
	[REC_AER] = on_aer,
	[REC_PCI_DETECTED] = on_pci_detected,
	[REC_PCI_RECOVERED] = on_pci_outcome,
	[REC_PCI_LOST] = on_pci_outcome,
	[REC_HARDWARE_EVENT] = on_hardware_event,
	[REC_RING_ERRORS] = on_ring_errors,
	[REC_RING_GONE] = on_ring_gone,
	[REC_MODULE_LOADED] = on_module_loaded,
	[REC_KNOWN_DEVICE_REMOVED] = on_known_device,
	[REC_KNOWN_DEVICE_RENAMED] = on_known_device,
	[REC_ASYNC_WORDS] = on_async_words,
	[REC_CM_BYTES] = on_cm_bytes,
	[REC_HEALTH_WORDS] = on_health_words,
};

void host_handle_record(struct traced_host *host, const struct record *record)
{
	if (record->type < RECORD_TYPE_COUNT && translators[record->type])
		translators[record->type](host, record);
}

void host_tick(struct traced_host *host, int64_t now)
{
	qps_emit_folds(host, now);
	commands_emit_folds(host, now);
	processes_read_variables(host, now);
	if (now >= host->next_sweep) {
		host->next_sweep = now + SWEEP_INTERVAL;
		connections_forget_old(host, now);
		qps_end_orphans(host, now);
		qps_forget_old(host, now);
	}
}

void host_flush(struct traced_host *host)
{
	qps_emit_folds(host, TIME_LIMIT);
	commands_emit_folds(host, TIME_LIMIT);
	syndromes_emit_unlogged(host, TIME_LIMIT);
}
