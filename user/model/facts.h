/*
 * What is known of one host's set-up: sections of named items, each a flat set of values. A value
 * that could not be read is absent, and its TOPIC_error says why. See docs/reference/facts.md.
 */
#pragma once

#include <stdint.h>

#include "util/buffer.h"
#include "util/table.h"

enum section {
	/* These hold one item, which has no name. */
	FACTS_HOST,
	FACTS_PROCESS,
	FACTS_PEER,
	FACTS_PEER_PORT,
	FACTS_OUTBOUND,
	FACTS_INBOUND,

	FACTS_MODULES,
	FACTS_NICS,
	FACTS_REPORTERS,
	FACTS_DEVICES,
	FACTS_PORTS,
	FACTS_GIDS,
	FACTS_LINKS,
	FACTS_ADDRESSES,
	FACTS_LISTENERS,
	FACTS_STORAGE,
	FACTS_CHAINS,
	FACTS_RULES,
	FACTS_GPUS,
	FACTS_BRIDGES,
	FACTS_LOG,
	SECTION_COUNT,

	FIRST_NAMED_SECTION = FACTS_MODULES,
};

/* The reason in a TOPIC_error when the deadline passed. */
#define NO_ANSWER "does not answer"

struct fact {
	char *text;
	bool is_number;
};

struct item {
	struct table facts;
};

/* A zeroed one is empty. */
struct facts {
	struct table sections[SECTION_COUNT];
};

/* Finds the item or adds it. */
struct item *facts_add(struct facts *facts, enum section section, const char *name_format, ...)
	__attribute__((format(printf, 3, 4), returns_nonnull));
struct item *facts_add_only(struct facts *facts, enum section section)
	__attribute__((returns_nonnull));
const struct item *facts_find(const struct facts *facts, enum section section, const char *name);
/* The first item whose @key is @text. */
const struct item *facts_search(const struct facts *facts, enum section section, const char *key,
				const char *text);
void facts_free(struct facts *facts);

static inline const struct item *facts_first(const struct facts *facts, enum section section)
{
	return table_first(&facts->sections[section]);
}

#define for_each_item(item_, facts, section)                                    \
	for (const struct item *(item_) = facts_first(facts, section); (item_); \
	     (item_) = table_next(item_))

/* A NULL or empty @text sets nothing. */
void item_set(struct item *item, const char *key, const char *text);
void item_set_number(struct item *item, const char *key, int64_t number);
/* Adds to a list that spaces divide, unless the word is in it. */
void item_add_word(struct item *item, const char *key, const char *word);
void item_copy(struct item *to, const char *to_key, const struct item *from, const char *from_key);
void item_copy_all(struct item *to, const struct item *from);
void item_clear(struct item *item);

/* These take a NULL @item as one with no values. What is absent reads as "" or 0. */
const char *item_name(const struct item *item) __attribute__((returns_nonnull));
bool item_has(const struct item *item, const char *key);
const char *item_text(const struct item *item, const char *key) __attribute__((returns_nonnull));
/* Within 2^53 either way, whatever a file says, so that sums and small products cannot overflow. */
int64_t item_number(const struct item *item, const char *key);
bool item_is(const struct item *item, const char *key, const char *text);
/* Whether it is known to be 0, rather than unknown. */
bool item_is_off(const struct item *item, const char *key);

#define WORD_SIZE 128

/* Moves *@list past its next word. False at the end. */
bool next_word(const char **list, char word[WORD_SIZE]);
bool has_word(const char *list, const char *word);

#define for_each_word(word, list)                                               \
	for (const char *word##_rest = (list); word##_rest; word##_rest = NULL) \
		for (char(word)[WORD_SIZE]; next_word(&word##_rest, word);)
