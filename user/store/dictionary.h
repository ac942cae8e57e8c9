/*
 * Numbers byte strings from 0, in order of appearance. A zeroed one is empty. The encoder asks
 * several times for each event, and util/table.h, which can also remove, took half of its time.
 */
#pragma once

#include "util/buffer.h"

struct dictionary {
	struct buffer keys;    /* one after another */
	VEC(uint32_t) offsets; /* in the keys, by number */
	struct dictionary_slot *slots;
	uint32_t slot_count, count;
};

/* @len must not be 0. */
uint32_t dictionary_number(struct dictionary *dictionary, const void *key, size_t len, bool *added);

/* Whether it is the newest. */
static inline bool dictionary_ends_with(const struct dictionary *dictionary, const void *key,
					size_t len)
{
	size_t offset = dictionary->count ? dictionary->offsets.at[dictionary->count - 1] : 0;

	return dictionary->keys.len - offset == len &&
	       !memcmp(dictionary->keys.data + offset, key, len);
}

/* Empties it, but keeps its memory. */
void dictionary_clear(struct dictionary *dictionary);
void dictionary_free(struct dictionary *dictionary);
