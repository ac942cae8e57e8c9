/* The calls that tasks are inside, with the arguments that their return probes need. */
#pragma once

#include "bpf/submit.h"

#define CALL_SLOT_BITS 7

struct call {
	__u64 args[4];
	__u64 started;
	__u64 verb; /* for a program that serves several, since each program is verified anew */
	__u64 note; /* left by a probe inside the call, for the one at its return */
};

struct call_slot {
	__u64 key; /* 0 while it is free */
	struct call call;
};

/* A slot costs a tenth of a hash's update and delete. The hash has the calls that find theirs
 * taken. */
MAP(call_slots, ARRAY, __u32, struct call_slot, 1 << CALL_SLOT_BITS);
MAP(calls, HASH, __u64, struct call, 8192);
MAP(returning, PERCPU_ARRAY, __u32, struct call, 1);

extern const volatile struct config config;

/* The top byte is the same in every kernel address, and a short key is hashed sooner. */
static __always_inline __u64 call_key(__u32 tag)
{
	return bpf_get_current_task() ^ (__u64)tag << 56;
}

_Static_assert(FIRST_FREE_CALL_TAG + MAX_HOOKS <= 256, "a tag fits in a byte");

static __always_inline struct call_slot *slot_of_call(__u64 key)
{
	__u32 index = key * 0x9e3779b97f4a7c15 >> (64 - CALL_SLOT_BITS);

	return config.has_atomics ? bpf_map_lookup_elem(&call_slots, &index) : NULL;
}

/* Only the task itself frees or changes a slot that has its key. */
static __always_inline void begin_call(__u32 tag, const struct call *call)
{
	__u64 key = call_key(tag);
	struct call_slot *slot = slot_of_call(key);

	if (slot && (slot->key == key || !__sync_val_compare_and_swap(&slot->key, 0, key)))
		slot->call = *call;
	else
		remember(&calls, &key, call);
}

/* The current task's call of this tag, if it is inside one. */
static __always_inline struct call *enclosing_call(enum call_tag tag)
{
	__u64 key = call_key(tag);
	struct call_slot *slot = slot_of_call(key);

	return slot && slot->key == key ? &slot->call : bpf_map_lookup_elem(&calls, &key);
}

/* In a return probe, the arguments that the function was called with. */
static __always_inline struct call *returning_call(void)
{
	return only_value(&returning);
}

/* Makes it the returning call, which is safe since kprobe programs never nest on a CPU. */
static __always_inline bool end_call(__u32 tag)
{
	__u64 key = call_key(tag);
	struct call_slot *slot = slot_of_call(key);
	struct call *copy = returning_call(), *call;

	if (!copy)
		return false;
	if (slot && slot->key == key) {
		*copy = slot->call;
		__sync_lock_test_and_set(&slot->key, 0);
		return true;
	}
	if (!(call = bpf_map_lookup_elem(&calls, &key)))
		return false;
	*copy = *call;
	bpf_map_delete_elem(&calls, &key);
	return true;
}
