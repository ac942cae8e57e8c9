/* Facts as JSON, which every later release must open: see docs/reference/facts.md. */
#pragma once

#include "model/facts.h"

#define FACTS_MARK "rdmatrace_facts"
/* New sections and values need no new version, since readers pass over what they do not know. */
#define FACTS_VERSION 1

struct json_object;

extern const char *const facts_section_names[SECTION_COUNT];

/* An item to a line, so that diff and grep work on the files. */
void facts_format(const struct facts *facts, struct buffer *out);
/* These add to @facts. They return NULL, or why the document cannot be used. */
const char *facts_from_json(struct facts *facts, struct json_object *document);
/* The same from text, for when the reason does not matter. */
int facts_parse(struct facts *facts, const char *text);
