/* The store's tables, as docs/reference/fleet-store.md promises them. */
#pragma once

#include "fleet/clickhouse.h"

/* A change that older releases could not read or write takes a new version, and new tables. */
#define STORE_VERSION 1
#define EVENTS_TABLE "events_v1"

#define DEFAULT_KEEP_DAYS 30

struct tables_setup {
	const char *cluster; /* of the server's <remote_servers>; NULL for a single server */
	int keep_days;	     /* 0 keeps what the store has, or gives a new one the default */
};

/* The statements that make the tables, each ending with a semicolon. */
void tables_add_sql(struct buffer *sql, const char *database, const struct tables_setup *setup);

/* These print why they fail. */

/* Makes what is missing on this one server, and applies the retention. */
int tables_init(const struct clickhouse *store, const struct tables_setup *setup);
/* Fails if the store has no tables, or those of a later release. */
int tables_check(const struct clickhouse *store);
