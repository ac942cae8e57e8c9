/* A filter as a condition on the store's rows. */
#pragma once

#include "event/filter.h"
#include "util/buffer.h"

/*
 * The condition holds for every row that @filter matches. Where SQL cannot say the same, it holds
 * for more, so the filter must still be applied. @filter may be NULL. With @picks_incidents, an
 * incident's own fields narrow nothing: only a diagnosis of the rows can tell them.
 */
void sql_add_filter(struct buffer *sql, const struct filter *filter, bool picks_incidents);
