/* The filter language: FIELD OP VALUE, joined by and, or, not and parentheses. */
#pragma once

#include "event/event.h"

#define FILTER_MAX_DEPTH 100

struct filter;

struct filter_error {
	size_t offset, len; /* the part of the text that is at fault */
	char message[200];
};

/* NULL, with *@error filled in, if @text is no filter. */
struct filter *filter_parse(const char *text, struct filter_error *error);
void filter_free(struct filter *filter);

/* A NULL filter matches everything. */
bool filter_matches(const struct filter *filter, const struct event *event);
/* Whether the event could match as part of an incident, whose own fields are not known yet. */
bool filter_may_match_in_incident(const struct filter *filter, const struct event *event);
/* False only if no event of this kind, up to this level, can match. */
bool filter_may_match(const struct filter *filter, enum kind kind, enum level highest);
