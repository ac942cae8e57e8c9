/*
 * All kprobes share two trace events, one for entries and one for returns, because the kernel
 * waits out several grace periods to detach each event. The two programs here find out which
 * function was hit and go on to its own program. They do that by name, since kptr_restrict may
 * hide addresses from the loader, and a module's addresses change when it is loaded again.
 */
#include "bpf/common.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define RECENT_ROUTE_BITS 7

const volatile struct config config;

struct symbol {
	char name[SYMBOL_SIZE];
};

struct module_name {
	char name[MODULE_NAME_SIZE];
};

struct known_route {
	struct route route;
	__u64 address;
	__u64 module_loads; /* any load may put another function at the address */
};

MAP(routes, HASH, struct symbol, struct route, MAX_HOOKS);
MAP(known_routes, LRU_HASH, __u64, struct known_route, 4096);
/* In front of that, since Soft-RoCE comes here for every completion. */
MAP(recent_routes, PERCPU_ARRAY, __u32, struct known_route, 1 << RECENT_ROUTE_BITS);
/* The stamp of each RDMA module as it was last seen. The loader puts in the names. */
MAP(builds, HASH, struct module_name, __u64, 16);
MAP(entry_programs, PROG_ARRAY, __u32, __u32, MAX_HOOKS);
MAP(return_programs, PROG_ARRAY, __u32, __u32, MAX_HOOKS);

/* Fills in @found->route, for its address. */
static __always_inline bool look_up_route(struct known_route *found)
{
	static const char format[] = "%ps";
	const struct known_route *known = bpf_map_lookup_elem(&known_routes, &found->address);

	if (known && known->module_loads == found->module_loads) {
		found->route = known->route;
		return true;
	}

	struct symbol symbol = {};

	bpf_snprintf(symbol.name, sizeof(symbol.name), format, &found->address, sizeof(__u64));

	const struct route *named = bpf_map_lookup_elem(&routes, &symbol);

	if (!named)
		return false;
	found->route = *named;
	bpf_map_update_elem(&known_routes, &found->address, found, BPF_ANY);
	return true;
}

/* NULL if there is none, or the probes are paused. */
static __always_inline const struct route *find_route(struct pt_regs *ctx)
{
	__u64 address = bpf_get_func_ip(ctx);
	__u32 slot = address * 0x9e3779b97f4a7c15 >> (64 - RECENT_ROUTE_BITS);
	struct known_route *recent = bpf_map_lookup_elem(&recent_routes, &slot);
	const struct shared *state = only_value(&shared);

	if (!recent || !state)
		return NULL;
	if (recent->address != address || recent->module_loads != state->module_loads) {
		recent->address = address;
		recent->module_loads = state->module_loads;
		if (!look_up_route(recent)) {
			recent->address = 0;
			return NULL;
		}
	}
	return recent->route.changed_builds == state->changed_builds ? &recent->route : NULL;
}

SEC("kprobe")
int dispatch_entry(struct pt_regs *ctx)
{
	const struct route *route = find_route(ctx);

	if (!route)
		return 0;
	if (route->call_tag) {
		struct call call = {
			.args = { PT_REGS_PARM1(ctx), PT_REGS_PARM2(ctx), PT_REGS_PARM3(ctx),
				  PT_REGS_PARM4(ctx) },
			.started = bpf_ktime_get_boot_ns(),
			.verb = route->verb,
		};

		begin_call(route->call_tag, &call);
	}
	bpf_tail_call(ctx, &entry_programs, route->hook);
	return 0;
}

SEC("kprobe")
int dispatch_return(struct pt_regs *ctx)
{
	const struct route *route = find_route(ctx);

	if (!route || (route->call_tag && !end_call(route->call_tag)))
		return 0;
	bpf_tail_call(ctx, &return_programs, route->hook);
	return 0;
}

/* Enough to tell a vendor's module from the kernel's, or from its next release. Never 0. */
static __always_inline __u64 stamp_of(const struct module *module)
{
	__u64 source[2] = {};

	read_text(source, BPF_CORE_READ(module, srcversion));
	return (source[0] + BPF_CORE_READ(module, core_kallsyms.num_symtab)) << 2 |
	       (BPF_CORE_READ(module, taints) >> TAINT_OOT_MODULE & 1) << 1 | 1;
}

static __always_inline int report_module(const struct module *module, enum record_type type)
{
	ZEROED(struct module_record, record);

	read_text(record.name, module->name);

	__u64 *last = bpf_map_lookup_elem(&builds, record.name), stamp = stamp_of(module);

	/* The probes come back with their module, sooner than the loader can look at its layouts.
	 */
	if (last && *last && *last != stamp && type == REC_MODULE_LOADED)
		count_in_shared(changed_builds);
	if (last)
		*last = stamp;
	submit(&record, type, URGENT);
	return 0;
}

SEC("raw_tp/module_load")
int BPF_PROG(module_loaded, const struct module *module)
{
	count_in_shared(module_loads);
	return report_module(module, REC_MODULE_LOADED);
}

SEC("raw_tp/module_free")
int BPF_PROG(module_unloaded, const struct module *module)
{
	return report_module(module, REC_MODULE_UNLOADED);
}
