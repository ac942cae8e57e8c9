/*
 * Every other position of the text is looked up by its next four bytes. A keyword is entered under
 * two stretches of four bytes, at an even and at an odd offset, so one of the two is always met.
 * An entry whose stretch turns out to be common in this log, as "erro" would be, moves on to its
 * next. PCRE2's alternation of the keywords is over ten times slower, and Debian's Vectorscan 5.4.9
 * three times.
 */
#include "input/log/keywords.h"

#include <assert.h>
#include <pthread.h>
#include <sys/param.h>

#include "input/log/family.h"

#define HASH_BITS 16
#define GRAM_SIZE sizeof(uint32_t)
#define MAX_KEYWORDS 1024
/* Bytes that are looked up at once: two for each bit of a word. */
#define STEP 128
#define FIRST_PATIENCE 64

struct entry {
	const char *keyword;
	uint32_t gram; /* its bytes at the offset */
	uint8_t len, offset;
	uint16_t next;	 /* with the same hash, or 0 */
	uint64_t family; /* its bit */
	uint32_t misses, patience;
};

/* Each thread has its own, since searching changes it. */
struct index {
	struct entry entries[1 + 2 * MAX_KEYWORDS]; /* from 1 */
	size_t count, longest;
	uint16_t buckets[1 << HASH_BITS];
	/* The same in half the room, for the processor's cache. */
	bool is_used[1 << HASH_BITS];
};

static pthread_key_t index_key;

static uint32_t gram_at(const char *text)
{
	uint32_t gram;

	memcpy(&gram, text, sizeof(gram));
	return gram;
}

static uint32_t hash_of(uint32_t gram)
{
	return gram * 0x9e3779b1U >> (32 - HASH_BITS);
}

static void link_entry(struct index *index, struct entry *entry)
{
	entry->gram = gram_at(entry->keyword + entry->offset);

	uint32_t hash = hash_of(entry->gram);

	entry->next = index->buckets[hash];
	index->buckets[hash] = entry - index->entries;
	index->is_used[hash] = true;
}

static void unlink_entry(struct index *index, const struct entry *entry)
{
	uint32_t hash = hash_of(entry->gram);
	uint16_t *link = &index->buckets[hash];

	while (&index->entries[*link] != entry)
		link = &index->entries[*link].next;
	*link = entry->next;
	index->is_used[hash] = index->buckets[hash];
}

static void add_keywords(struct index *index, const char *const *keywords, uint64_t family)
{
	for (; keywords && *keywords; keywords++) {
		size_t len = strlen(*keywords);

		assert(len >= KEYWORD_MIN_LENGTH && len <= UINT8_MAX);
		assert(index->count < 2 * MAX_KEYWORDS);
		index->longest = MAX(index->longest, len);
		for (int offset = 0; offset < 2; offset++) {
			struct entry *entry = &index->entries[++index->count];

			*entry = (struct entry){ *keywords, .len = len, .offset = offset,
						 .family = family, .patience = FIRST_PATIENCE };
			link_entry(index, entry);
		}
	}
}

static void create_key(void)
{
	pthread_key_create(&index_key, free);
}

static struct index *own_index(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, create_key);

	struct index *index = pthread_getspecific(index_key);

	if (index)
		return index;
	index = xcalloc(1, sizeof(*index));
	for (size_t i = 0; families[i]; i++)
		add_keywords(index, families[i]->keywords, 1ULL << i);
	/* The journal's JSON spells some messages as numbers, which hides their words. */
	add_keywords(index, KEYWORDS("\"MESSAGE\":[", "\"MESSAGE\" : ["), 0);
	pthread_setspecific(index_key, index);
	return index;
}

/* Between searches only: in mid-search, an entry could move to bytes that were passed. */
static void move_common_entries(struct index *index)
{
	for (struct entry *entry = index->entries + index->count; entry > index->entries; entry--) {
		if (entry->misses < entry->patience)
			continue;
		unlink_entry(index, entry);
		entry->misses = 0;
		entry->offset += 2;
		if (entry->offset + GRAM_SIZE > entry->len) {
			entry->offset %= 2;
			entry->patience = MIN(entry->patience, UINT32_MAX / 4) * 4;
		}
		link_entry(index, entry);
	}
}

struct search {
	struct index *index;
	const char *text;
	size_t len;
	size_t first; /* where the earliest keyword starts, or the length */
	uint64_t families;
	bool met_common_entry;
};

static void try_entries_at(struct search *search, size_t at)
{
	uint32_t gram = gram_at(search->text + at);

	for (size_t next = search->index->buckets[hash_of(gram)]; next;) {
		struct entry *entry = &search->index->entries[next];
		size_t start = at - entry->offset;

		if (gram == entry->gram && at >= entry->offset &&
		    entry->len <= search->len - start &&
		    !memcmp(search->text + start, entry->keyword, entry->len)) {
			search->first = MIN(search->first, start);
			search->families |= entry->family;
		} else {
			search->met_common_entry |= ++entry->misses >= entry->patience;
		}
		next = entry->next;
	}
}

/* A bit for each of @count positions. This is the hot loop: it has no branch and no store. */
static inline uint64_t look_up(const struct index *index, const char *text, size_t count)
{
	uint64_t used = 0;

#pragma GCC unroll 64
	for (size_t i = count; i > 0; i--)
		used = 2 * used + index->is_used[hash_of(gram_at(text + 2 * (i - 1)))];
	return used;
}

static struct search search_text(const char *text, size_t len, bool wants_all)
{
	struct index *index = own_index();
	struct search search = { index, text, len, .first = len };

	for (size_t at = 0; at + GRAM_SIZE <= len; at += STEP) {
		size_t left = (len - at - GRAM_SIZE) / 2 + 1;
		/* Two calls, so that the compiler knows the usual count. */
		uint64_t used = left >= STEP / 2 ? look_up(index, text + at, STEP / 2) :
						   look_up(index, text + at, left);

		for (; used; used &= used - 1)
			try_entries_at(&search, at + 2 * __builtin_ctzll(used));
		/* Until then, an earlier keyword could still be met by a later stretch. */
		if (!wants_all && at + STEP >= search.first + index->longest)
			break;
	}
	if (search.met_common_entry)
		move_common_entries(index);
	return search;
}

const char *keywords_find(const char *text, size_t len)
{
	size_t first = search_text(text, len, false).first;

	return first < len ? text + first : NULL;
}

uint64_t keywords_families(const char *text, size_t len)
{
	return search_text(text, len, true).families;
}
