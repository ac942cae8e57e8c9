/*
 * Open addressing, with each key's hash beside its pointer, so that a look-up touches no entry
 * but its own. uthash's chains, a cache miss a link, took a quarter of a postmortem's time.
 */
#include "util/table.h"

#include "util/alloc.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define FEWEST_SLOTS 8
#define USUAL_KEY_ROOM 32

/* Its key lies just before it, so that a look-up touches nothing past a large value's start. */
struct table_entry {
	size_t key_len;
	struct table_entry *previous, *next;
	char value[];
};

struct table_slot {
	uint64_t hash;
	struct table_entry *entry; /* NULL if free */
};

/* The seed differs from run to run, so that no input can be made of keys that collide. */
static inline uint64_t hash_of(const void *key, size_t len)
{
	static const char seed;

	return XXH3_64bits_withSeed(key, len, (uintptr_t)&seed);
}

static struct table_entry *entry_of(const void *value)
{
	return (struct table_entry *)((char *)value - offsetof(struct table_entry, value));
}

/* With a NUL, and in whole words. */
static size_t key_room(size_t len)
{
	return (len / sizeof(uint64_t) + 1) * sizeof(uint64_t);
}

static char *key_of(const struct table_entry *entry)
{
	return (char *)entry - key_room(entry->key_len);
}

/* Most keys are a few words that were stored just now, for which memcmp()'s wide loads wait. */
static inline bool keys_equal(const char *a, const char *b, size_t len)
{
	for (; len >= sizeof(uint64_t);
	     a += sizeof(uint64_t), b += sizeof(uint64_t), len -= sizeof(uint64_t))
		if (memcmp(a, b, sizeof(uint64_t)) != 0)
			return false;
	return len == sizeof(uint32_t) ? !memcmp(a, b, sizeof(uint32_t)) :
					 !len || !memcmp(a, b, len);
}

static inline bool has_key(const struct table_entry *entry, const void *key, size_t len)
{
	return entry->key_len == len && keys_equal(key_of(entry), key, len);
}

/* The key's slot, or the free one where it would go. */
static inline struct table_slot *slot_for(const struct table *table, const void *key, size_t len,
					  uint64_t hash)
{
	for (size_t i = hash;; i++) {
		struct table_slot *slot = &table->slots[i & table->mask];
		const struct table_entry *entry = slot->entry;

		if (!entry || (slot->hash == hash && has_key(entry, key, len)))
			return slot;
	}
}

static void put_slot(struct table *table, struct table_slot slot)
{
	size_t i = slot.hash;

	while (table->slots[i & table->mask].entry)
		i++;
	table->slots[i & table->mask] = slot;
}

static void grow(struct table *table)
{
	struct table_slot *old = table->slots;
	size_t count = old ? table->mask + 1 : 0;

	table->mask = (old ? 2 * count : FEWEST_SLOTS) - 1;
	table->slots = xcalloc(table->mask + 1, sizeof(*old));
	for (size_t i = 0; i < count; i++)
		if (old[i].entry)
			put_slot(table, old[i]);
	free(old);
}

void *table_find(const struct table *table, const void *key, size_t key_len)
{
	struct table_entry *entry = table->latest;

	if (table->slots && !(entry && has_key(entry, key, key_len)))
		entry = slot_for(table, key, key_len, hash_of(key, key_len))->entry;
	return entry ? entry->value : NULL;
}

static struct table_entry *find_or_add(struct table *table, const void *key, size_t key_len,
				       size_t value_size)
{
	if (!table->slots || 8 * table->size >= 5 * (table->mask + 1))
		grow(table);

	uint64_t hash = hash_of(key, key_len);
	struct table_slot *slot = slot_for(table, key, key_len, hash);

	if (slot->entry)
		return slot->entry;

	char *copy = xmalloc(key_room(key_len) + sizeof(struct table_entry) + value_size);
	struct table_entry *entry = (struct table_entry *)(copy + key_room(key_len));

	*(char *)mempcpy(copy, key, key_len) = '\0';
	*entry = (struct table_entry){ key_len, table->last };
	memset(entry->value, 0, value_size);
	*(table->last ? &table->last->next : &table->first) = entry;
	table->last = entry;
	table->size++;
	*slot = (struct table_slot){ hash, entry };
	return entry;
}

void *table_insert(struct table *table, const void *key, size_t key_len, size_t value_size,
		   bool *added)
{
	size_t before = table->size;

	if (!table->latest || !has_key(table->latest, key, key_len))
		table->latest = find_or_add(table, key, key_len, value_size);
	if (added)
		*added = table->size != before;
	return table->latest->value;
}

uint64_t table_prefetch_slot(const struct table *table, const void *key, size_t key_len)
{
	uint64_t hash = hash_of(key, key_len);

	if (table->slots)
		__builtin_prefetch(&table->slots[hash & table->mask]);
	return hash;
}

const void *table_prefetch_value(const struct table *table, uint64_t hash)
{
	for (size_t i = hash; table->slots && table->slots[i & table->mask].entry; i++) {
		const struct table_slot *slot = &table->slots[i & table->mask];

		if (slot->hash == hash) {
			__builtin_prefetch((const char *)slot->entry - USUAL_KEY_ROOM);
			__builtin_prefetch(slot->entry);
			return slot->entry->value;
		}
	}
	return NULL;
}

void table_remove(struct table *table, void *value)
{
	struct table_entry *entry = entry_of(value);
	const void *key = table_key(value);
	struct table_slot *hole =
		slot_for(table, key, entry->key_len, hash_of(key, entry->key_len));

	/* Whatever had to step over it moves up. */
	hole->entry = NULL;
	for (size_t i = hole - table->slots + 1; table->slots[i & table->mask].entry; i++) {
		struct table_slot moved = table->slots[i & table->mask];

		table->slots[i & table->mask].entry = NULL;
		put_slot(table, moved);
	}
	*(entry->previous ? &entry->previous->next : &table->first) = entry->next;
	*(entry->next ? &entry->next->previous : &table->last) = entry->previous;
	if (table->latest == entry)
		table->latest = NULL;
	free(key_of(entry));
	if (!--table->size)
		table_clear(table);
}

void table_clear(struct table *table)
{
	for (struct table_entry *entry = table->first, *next; entry; entry = next) {
		next = entry->next;
		free(key_of(entry));
	}
	free(table->slots);
	*table = (struct table){};
}

size_t table_size(const struct table *table)
{
	return table->size;
}

const void *table_key(const void *value)
{
	return key_of(entry_of(value));
}

const char *table_intern(struct table *table, const char *text)
{
	return text ? table_key(table_insert(table, text, strlen(text), 0, NULL)) : NULL;
}

void *table_first(const struct table *table)
{
	return table->first ? table->first->value : NULL;
}

void *table_next(const void *value)
{
	struct table_entry *next = entry_of(value)->next;

	return next ? next->value : NULL;
}
