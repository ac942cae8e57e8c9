#include "trace/probe/sizing.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#define RING_PER_CPU (256 << 10)
#define LARGEST_RING (16 << 20)
/* Tables of this size are for the largest jobs, and are mostly empty. */
#define LARGE_TABLE 16384
/* The largest of them are that large only on hosts with many CPUs. */
#define ENTRIES_PER_CPU 2048
#define FEWEST_ENTRIES 32768

#define CALLS_PER_CPU 32
#define FEWEST_CALLS 512
/* Since Linux 6.7, each return probe takes 8 bytes for each call on each possible CPU. */
#define POOL_ENTRIES (1 << 15)
#define CALLS_IN_A_PAGE 256
#define MOST_CALLS 4096 /* the kernel's limit */

static unsigned int cpu_count(void)
{
	static long count;

	if (!count)
		count = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	return count;
}

bool kernel_is_at_least(int major, int minor)
{
	struct utsname system;
	char *rest;

	if (uname(&system))
		return false;

	long running = strtol(system.release, &rest, 10);

	return running > major ||
	       (running == major && *rest == '.' && strtol(rest + 1, NULL, 10) >= minor);
}

void size_maps(struct bpf_object *object)
{
	/* Earlier kernels allow it too, but can deadlock on it, so trying would not tell. */
	bool on_demand = kernel_is_at_least(6, 1);
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		unsigned int size = bpf_map__max_entries(map);

		if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF) {
			while (size < LARGEST_RING && size / RING_PER_CPU < cpu_count())
				size *= 2;
			bpf_map__set_max_entries(map, size);
		}
		if (bpf_map__type(map) != BPF_MAP_TYPE_HASH || size < LARGE_TABLE)
			continue;
		if (on_demand)
			bpf_map__set_map_flags(map, bpf_map__map_flags(map) | BPF_F_NO_PREALLOC);
		bpf_map__set_max_entries(
			map, MIN(size, MAX(FEWEST_ENTRIES, cpu_count() * ENTRIES_PER_CPU)));
	}
}

unsigned int calls_in_flight(bool by_every_rank)
{
	unsigned int calls = MAX(cpu_count() * CALLS_PER_CPU, FEWEST_CALLS),
		     affordable = MOST_CALLS;

	while (affordable > CALLS_IN_A_PAGE &&
	       affordable * libbpf_num_possible_cpus() > POOL_ENTRIES)
		affordable /= 2;
	calls = MIN(calls, affordable);
	return by_every_rank ? MIN(MAX(calls, MAX(cpu_count(), FEWEST_CALLS)), MOST_CALLS) : calls;
}
