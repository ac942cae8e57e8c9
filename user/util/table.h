/* A hash table from byte strings to values of one size. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CACHE_LINE 64

struct table {
	struct table_slot *slots;
	size_t mask, size;
	struct table_entry *first, *last;
	struct table_entry *latest; /* that table_insert() gave, which is often wanted next */
};

/* Values stay where they are until removed. Keys are copied, so clear their padding. */
void *table_find(const struct table *table, const void *key, size_t key_len);
/* Finds the value, or adds a zeroed one. @added may be NULL. */
void *table_insert(struct table *table, const void *key, size_t key_len, size_t value_size,
		   bool *added) __attribute__((returns_nonnull));
void table_remove(struct table *table, void *value);
void table_clear(struct table *table);
size_t table_size(const struct table *table);
/* The table's copy of the key, with a NUL after it. */
const void *table_key(const void *value);

/*
 * To hide the wait for memory, ahead of a look-up: the first starts to fetch the key's slot, and
 * returns the hash that the second takes, a little later, for the likely value or NULL.
 */
uint64_t table_prefetch_slot(const struct table *table, const void *key, size_t key_len);
const void *table_prefetch_value(const struct table *table, uint64_t hash);

/* The table as a set of strings: equal texts give one pointer, valid until table_clear(). */
const char *table_intern(struct table *table, const char *text);

void *table_first(const struct table *table);
void *table_next(const void *value);

/* In order of insertion. The loop's body may remove @value. */
#define table_for_each(type, value, table)                                  \
	for (__typeof__(type) *(value) = table_first(table), *value##_next; \
	     (value) && (value##_next = table_next(value), true); (value) = value##_next)
