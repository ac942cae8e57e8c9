/* The prefilter: finds the few lines that are worth parsing, in under a cycle a byte. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KEYWORD_MIN_LENGTH 5

/* The first of the families' keywords in @text, or NULL. Any thread may search. */
const char *keywords_find(const char *text, size_t len);
/* The families that have a keyword in @text: a bit for each, by its place in families[]. */
uint64_t keywords_families(const char *text, size_t len);
