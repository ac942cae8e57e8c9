/* clickhouse[s]://[USER@]HOST[:PORT][/DATABASE][?password_file=PATH&ca_file=PATH] */
#pragma once

#include <stdbool.h>

struct url {
	bool has_tls, allows_plain_password;
	char *user, *password_file, *ca_file; /* each may be NULL */
	char *host, *database;
	int port;
	char *name; /* for messages: without the user and the files */
};

bool is_store_url(const char *text);
/* It prints why it fails, but never @text, which may hold a password. Call url_free() either way.
 */
int url_parse(struct url *url, const char *text);
void url_free(struct url *url);
