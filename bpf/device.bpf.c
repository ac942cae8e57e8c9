/* Devices and their addresses, coming and going. */
#include "bpf/common.h"

/* Newer kernels keep the entries in the table itself. */
struct ib_gid_table___inline {
	struct ib_gid_table_entry *data_vec[1];
} RELOCATED;

#define NAMED_DEVICES 1024

/* Each id is at its remainder. One that another has displaced is only named again. */
MAP(named_devices, ARRAY, __u32, __u32, NAMED_DEVICES);

static __always_inline __u32 *place_of_device(__u32 id)
{
	return bpf_map_lookup_elem(&named_devices, &(__u32){ id % NAMED_DEVICES });
}

static __noinline __u32 report_device(const struct ib_device *device, enum record_type type)
{
	ZEROED(struct device_record, record);

	record.head.device = BPF_CORE_READ(device, index) + 1;
	record.fw_ver = BPF_CORE_READ(device, attrs.fw_ver);
	record.is_mlx5 = is_mlx5(device);
	record.is_rxe = BPF_CORE_READ(device, ops.driver_id) == RDMA_DRIVER_RXE;
	read_text(record.name, device->name);
	read_text(record.bus_name, BPF_CORE_READ(device, dev.parent, kobj.name));

	__u32 *named = place_of_device(record.head.device);

	if (submit(&record, type, URGENT) && named)
		*named = record.head.device;
	return record.head.device;
}

__hidden __noinline __u32 name_device(const struct ib_device *device)
{
	if (!device)
		return 0;

	__u32 id = BPF_CORE_READ(device, index) + 1;
	const __u32 *named = place_of_device(id);

	return named && *named == id ? id : report_device(device, REC_DEVICE_NAMED);
}

SEC("kprobe")
int BPF_KPROBE(device_added, const struct ib_device *device)
{
	report_device(device, REC_DEVICE_ADDED);
	return 0;
}

/* Only now can it be asked anything. One that has changed its network namespace comes here too. */
SEC("kprobe")
int BPF_KRETPROBE(device_enabled, int error)
{
	struct call *call = returning_call();

	if (call && !error)
		report_device((void *)call->args[0], REC_DEVICE_ADDED);
	return 0;
}

SEC("kprobe")
int BPF_KPROBE(device_removed, const struct ib_device *device)
{
	report_device(device, REC_DEVICE_REMOVED);
	return 0;
}

SEC("kprobe")
int BPF_KRETPROBE(device_renamed, int error)
{
	struct call *call = returning_call();

	if (call && !error)
		report_device((void *)call->args[0], REC_DEVICE_NAMED);
	return 0;
}

static __always_inline int report_gid(const struct ib_gid_attr *attr, enum record_type type)
{
	ZEROED(struct gid_record, record);
	const struct net_device *netdev = BPF_CORE_READ(attr, ndev);

	record.head.device = name_device(BPF_CORE_READ(attr, device));
	record.index = BPF_CORE_READ(attr, index);
	record.port = BPF_CORE_READ(attr, port_num);
	record.type = BPF_CORE_READ(attr, gid_type);
	BPF_CORE_READ_INTO(&record.gid, attr, gid.raw);
	if (netdev)
		read_text(record.netdev, netdev->name);
	submit(&record, type, ROUTINE);
	return 0;
}

SEC("kprobe")
int BPF_KRETPROBE(gid_added, int error)
{
	struct call *call = returning_call();

	return call && !error ? report_gid((void *)call->args[1], REC_GID_ADDED) : 0;
}

SEC("kprobe")
int BPF_KPROBE(gid_deleted, void *device, __u32 port, const struct ib_gid_table *table, int index)
{
	const struct ib_gid_table___inline *newer = (const void *)table;
	struct ib_gid_table_entry *entry;
	struct ib_gid_table_entry *const *entries =
		bpf_core_field_exists(newer->data_vec) ?
			(const void *)newer + bpf_core_field_offset(newer->data_vec) :
			BPF_CORE_READ(table, data_vec);

	if (bpf_probe_read_kernel(&entry, sizeof(entry), entries + index))
		return 0;
	return report_gid(&entry->attr, REC_GID_DELETED);
}
