#include "redact/public.h"

#include "driver/driver.h"
#include "input/log/family.h"
#include "input/log/pattern.h"
#include "util/text.h"

/* What udev makes of a PCI address or slot. Its names with an "x" hold a MAC address or GUID. */
#define BY_PLACE "(?: [Pposfdnvi] \\d{1,5} | np \\d )+"

static const char devices[] =
	"^ (?: (?: mlx[45] | bnxt_re | erdma | irdma | hfi1 | efa | qib | qedr | cxgb4 | mana | ionic"
	" | hns | rxe | siw | vmrdma | vmw_pvrdma ) _? (?: bond_? )? \\d{1,3}"
	" | (?: roce | ib | iw | op | rdma ) " BY_PLACE " ) \\z";
static const char interfaces[] =
	"^ (?: lo | (?: eth | ib | bond | team | vmnic | veth | net | em | rdma ) \\d{1,3}"
	" | (?: en | ib ) " BY_PLACE " ) (?: \\. [[:xdigit:]]{1,4} )? \\z";
static const char modules[] =
	"^ (?: ib_ (?: core | cm | mad | umad | uverbs | ipoib | isert? | srpt? | qib )"
	" | rdma_ (?: u?cm | rxe ) | iw_ (?: cm | cxgb4 ) | n?mlx[45]_ (?: core | ib | en )"
	" | nvmet?_rdma | rpcrdma | ko2iblnd | ksmbd | cifs | rds_rdma | smc | 9pnet_rdma"
	" | rtrs_ (?: core | client | server ) | hfi1 | bnxt_re | irdma | erdma | efa | qedr | siw"
	" | user_mad ) \\z";

/* Those that ranks block in. Any other may be a site's own, and so may its functions. */
static const char blocking_modules[] =
	"^ (?: nfs (?: v[34] )? | sunrpc | lustre | ptlrpc | fuse | ceph | cifs | mmfslinux | mmfs26"
	" | beegfs | xfs | ext4 | jbd2 | btrfs | zfs | nvidia (?: _uvm | _peermem )? | amdgpu ) \\z";

static const char version_words[] =
	"(?i) \\d* (?: (?: rc | rt | el | fc | deb | bpo | uek | amzn | azl | cm | oe | sp | arch | lp"
	" | generic | lowlatency | realtime | default | debug | cloud | lts | pve | elrepo | lustre"
	" | aws | azure | gcp | gke | oracle | ibm | kvm | nvidia | bluefield | oem | vmw | talos"
	" | flatcar | cray | shasta | amd | arm | aarch | x | ppc | le | k | u | ofed | mlnx | pkg"
	" | unsigned | dirty | next | preempt | mt ) \\d* (?: le | uek )? )? \\z";

static const char verb_words[] =
	"(?: (?: de | re )? reg | (?: de )? alloc | create | destroy | modify | query | resize | post"
	" | poll | open | close | get | set | req | ack | free | init | fork | advise | wr | devx | bind"
	" | resolve | listen | accept | reject | establish | (?: dis )? connect | import | attach | detach"
	" | join | leave | migrate | notify | start | end | next | complete | abort | enable | insert"
	" | mr | mw | dm | pd | td | qp | cq | srq | wq | ah | ep | av | id | xrcd | rwq | ind | tbl | table"
	" | flow | mcast | multicast | counters? | ece | umem | uar | var | obj | mkey | cmd | general | eqn"
	" | device | context | list | port | gid | pkey | index | type | name | guid | attr | from | wc"
	" | comp | channel | async | cm | events? | addr | addrinfo | route | option | request | parent"
	" | send | recv | read | write | rdma | ud | imm | inline | data | sge | ops | msgs? | dmabuf"
	" | iova2? | ex | v | regattr | regv | getinfo | domain | fabric | endpoint | rate | limit ) \\z";

bool verb_word_is_public(const char *word, size_t len)
{
	return pattern_find(verb_words, word, len, 0, &(struct match){});
}

bool version_word_is_public(const char *word, size_t len)
{
	return pattern_find(version_words, word, len, 0, &(struct match){});
}

/* A log's `comm` is mostly our own label for the library that wrote the line. */
static bool labels_a_log(const char *comm)
{
	for (const struct family **family = families; *family; family++)
		if (text_equal((*family)->comm, comm))
			return true;
	return text_equal(comm, "libmlx5") || text_equal(comm, "krping");
}

bool name_is_public(const struct event *event, enum field field)
{
	const char *name = event_text(event, field);

	if (field == F_COMM)
		return (event_is(event, F_VIA, "log") && labels_a_log(name)) ||
		       pattern_occurs(modules, name) || driver_by_module(name);
	if (field == F_WCHAN || field == F_KERNEL_MODULE) {
		const char *module = event_text(event, F_KERNEL_MODULE);

		return !module || pattern_occurs(blocking_modules, module) ||
		       pattern_occurs(modules, module);
	}
	if (field == F_VERB)
		return !event_is(event, F_VIA, "log");
	if (field == F_DEV || field == F_NETDEV || field == F_UPLINK || field == F_BOND)
		return pattern_occurs(field == F_DEV ? devices : interfaces, name);
	return field == F_CGROUP && text_equal(name, "/");
}
