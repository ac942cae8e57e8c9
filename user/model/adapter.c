/* Which adapter an event names, and which adapter has an address. */
#include "model/internal.h"
#include "util/text.h"

/* From the name that changes least. */
static const enum field name_fields[] = { F_PCI, F_DEV, F_NETDEV };

struct name_key {
	const struct host *host;
	const char *name;
};

struct address_key {
	const char *address;
	int64_t lid;
};

struct address_entry {
	struct address_owner owner;
	struct host *other_host; /* that had it before */
};

struct adapter *adapter_resolve(struct adapter *adapter)
{
	while (adapter && adapter->same_as)
		adapter = adapter->same_as;
	return adapter;
}

static const char **name_of(struct adapter *adapter, enum field field)
{
	return field == F_PCI ? &adapter->pci : field == F_DEV ? &adapter->dev : &adapter->netdev;
}

static struct adapter *add_adapter(struct host *host)
{
	struct adapter *adapter = xcalloc(1, sizeof(*adapter));

	adapter->host = host;
	vec_append(&host->adapters, adapter);
	return adapter;
}

/* Whether @known, which has the event's name in @field, lacks all that would tell them apart. */
static bool can_be(const struct adapter *known, const struct event *event, enum field field)
{
	return !(field != F_PCI && known->pci && event_has(event, F_PCI)) &&
	       !(field == F_NETDEV && known->dev && event_has(event, F_DEV));
}

static void merge_adapter(struct model *model, struct adapter *from, struct adapter *into)
{
	into->dev = into->dev ?: from->dev;
	into->netdev = into->netdev ?: from->netdev;
	into->card = into->card ?: from->card;
	into->is_esxi |= from->is_esxi;
	from->same_as = into;
	model->has_merges = true;
}

/* An event with several names ties them together. A name can also pass to another function. */
struct adapter *adapter_take(struct model *model, struct host *host, const struct event *event)
{
	struct adapter **slots[ARRAY_SIZE(name_fields)] = {}, *adapter = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(name_fields); i++) {
		struct name_key key = { host,
					model_intern(model, event_text(event, name_fields[i])) };

		if (!key.name || !*key.name)
			continue;
		slots[i] = table_insert(&model->adapter_by_name, &key, sizeof(key),
					sizeof(*slots[i]), NULL);

		struct adapter *known = adapter_resolve(*slots[i]);

		if (!known || known == adapter || !can_be(known, event, name_fields[i]))
			continue;
		if (adapter)
			merge_adapter(model, known, adapter);
		else
			adapter = known;
	}
	for (size_t i = 0; i < ARRAY_SIZE(name_fields); i++) {
		if (!slots[i])
			continue;
		adapter = adapter ?: add_adapter(host);
		*slots[i] = adapter;
		*name_of(adapter, name_fields[i]) =
			((const struct name_key *)table_key(slots[i]))->name;
	}
	if (adapter) {
		adapter->card = event_number(event, F_CARD, adapter->card);
		adapter->is_esxi |= text_starts_with(event_text(event, F_COMM), "nmlx") ||
				    text_starts_with(adapter->netdev, "vmnic");
	}
	return adapter;
}

struct adapter *adapter_find(struct model *model, struct host *host, const struct event *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(name_fields); i++) {
		struct name_key key = { host,
					model_intern(model, event_text(event, name_fields[i])) };
		struct adapter **known = table_find(&model->adapter_by_name, &key, sizeof(key));

		if (known)
			return adapter_resolve(*known);
	}
	return NULL;
}

void adapters_move(struct model *model, struct host *from, struct host *to)
{
	vec_for_each(slot, &from->adapters) {
		struct adapter *adapter = *slot;
		struct event names;

		event_init(&names, EV_HOST_FACTS, LEVEL_INFO);
		for (size_t i = 0; i < ARRAY_SIZE(name_fields); i++)
			event_set_text(&names, name_fields[i], *name_of(adapter, name_fields[i]));
		if (!adapter->same_as)
			merge_adapter(model, adapter, adapter_take(model, to, &names));
	}
}

static void add_address(struct model *model, struct address_key key, struct address_owner owner)
{
	struct address_entry *entry =
		table_insert(&model->addresses, &key, sizeof(key), sizeof(*entry), NULL);

	if (entry->owner.host != owner.host)
		*entry = (struct address_entry){ owner, entry->owner.host };
	else if (owner.adapter)
		entry->owner = owner;
}

void addresses_take(struct model *model, struct host *host, struct adapter *adapter,
		    const struct event *event)
{
	struct address_owner owner = { host, adapter };

	if (event_has(event, F_LOCAL))
		add_address(model,
			    (struct address_key){ model_intern(model, event_text(event, F_LOCAL)) },
			    owner);
	if (event_has(event, F_LID))
		add_address(model, (struct address_key){ NULL, event->values[F_LID].number },
			    owner);
}

struct address_owner model_owner_of(const struct model *model, const char *address, int64_t lid)
{
	struct address_key key = { address, address ? 0 : lid };
	const struct address_entry *entry = table_find(&model->addresses, &key, sizeof(key));
	struct host *host = entry ? host_resolve(entry->owner.host) : NULL;

	if (!host || (entry->other_host && host_resolve(entry->other_host) != host))
		return (struct address_owner){};
	return (struct address_owner){ host, adapter_resolve(entry->owner.adapter) };
}

enum sameness adapters_compare(const struct adapter *a, const struct adapter *b)
{
	if (!a || !b)
		return UNKNOWN_IF_SAME;
	if (a == b)
		return SAME;
	if (a->host->may_be != b->host->may_be)
		return DIFFERENT;
	/* On one host, equal names would have made them one adapter. */
	if (a->pci && b->pci)
		return a->pci == b->pci ? SAME : DIFFERENT;
	if (a->dev && b->dev)
		return a->dev == b->dev ? SAME : DIFFERENT;
	if (a->netdev && b->netdev)
		return a->netdev == b->netdev ? SAME : DIFFERENT;
	return UNKNOWN_IF_SAME;
}

/* A card has a bus to itself, except on bus 0, where virtual machines put all their devices. */
static size_t card_prefix_length(const char *pci)
{
	const char *slot = strrchr(pci, ':');

	if (!slot || (slot - pci >= 2 && !strncmp(slot - 2, "00", 2)))
		return strcspn(pci, ".");
	return slot - pci;
}

enum sameness cards_compare(const struct adapter *a, const struct adapter *b)
{
	if (a && b && a->host->may_be == b->host->may_be &&
	    ((a->card && a->card == b->card) ||
	     (a->pci && b->pci && !strncmp(a->pci, b->pci, card_prefix_length(a->pci) + 1))))
		return SAME;
	return adapters_compare(a, b);
}
