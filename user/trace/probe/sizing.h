/* How much of the kernel's memory the probes take, which goes by the size of the host. */
#pragma once

#include <bpf/libbpf.h>

/* Call before @object is loaded. */
void size_maps(struct bpf_object *object);
/* For each return probe. The kernel's default loses returns under a few dozen threads. */
unsigned int calls_in_flight(bool by_every_rank);
bool kernel_is_at_least(int major, int minor);
