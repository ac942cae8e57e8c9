/* Names that are the same at every site, and that the diagnosis or its reader needs. */
#pragma once

#include "event/event.h"

/* Whether the event's name in @field tells nothing of whose it is. */
bool name_is_public(const struct event *event, enum field field);
/* Whether these letters and digits are what a distribution or a vendor puts in its versions. */
bool version_word_is_public(const char *word, size_t len);
/* Whether they are a word of rdma-core's or libfabric's calls, and not of a program's own. */
bool verb_word_is_public(const char *word, size_t len);
