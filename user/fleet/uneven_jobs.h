/* The jobs that may have a straggler. No other job's `traffic` can lead to an incident. */
#pragma once

#include <stdint.h>

#include "util/buffer.h"

/* A query for their names, among the rows for which the SQL @condition holds. */
void sql_add_uneven_jobs(struct buffer *sql, const char *condition);
