#include "fleet/url.h"

#include <event2/http.h>

#include "event/address.h"
#include "util/diag.h"
#include "util/text.h"

#define HTTP_PORT 8123
#define HTTPS_PORT 8443
#define DEFAULT_DATABASE "rdmatrace"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

bool is_store_url(const char *text)
{
	return text_starts_with(text, "clickhouse://") || text_starts_with(text, "clickhouses://");
}

static int refuse_password(void)
{
	return diag_error(
		"a password in the URL would show in `ps` and in logs: put it in a file, and add ?password_file=PATH");
}

static int take_parameters(struct url *url, const char *query)
{
	char *copy = xstrdup(query), *rest = copy;
	int error = 0;

	for (char *value; !error && (value = strsep(&rest, "&"));) {
		const char *name = strsep(&value, "=");
		char **file = !strcmp(name, "password_file") ? &url->password_file :
			      !strcmp(name, "ca_file")	     ? &url->ca_file :
							       NULL;

		if (!strcmp(name, "password"))
			error = refuse_password();
		else if (!strcmp(name, "plain_password") && text_equal(value, "yes"))
			url->allows_plain_password = true;
		else if (!file || *file || !value || !*value)
			error = diag_error(
				"the URL takes only password_file=PATH and ca_file=PATH, once each, and plain_password=yes");
		else
			*file = evhttp_uridecode(value, false, NULL);
	}
	free(copy);
	return error;
}

static bool is_loopback(const char *host)
{
	struct in6_addr address;

	if (!address_parse(host, address.s6_addr))
		return !strcmp(host, "localhost");
	return IN6_IS_ADDR_LOOPBACK(&address) ||
	       (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
}

static int take_parts(struct url *url, const struct evhttp_uri *parts)
{
	const char *user = evhttp_uri_get_userinfo(parts), *host = evhttp_uri_get_host(parts);
	const char *path = evhttp_uri_get_path(parts) + (*evhttp_uri_get_path(parts) == '/');
	size_t len = strspn(path, NAME_LETTERS);

	if (user && strchr(user, ':'))
		return refuse_password();
	if (path[len] && strcmp(path + len, "/") != 0)
		return diag_error("the database's name in the URL takes letters, digits and _");
	url->has_tls = !strcmp(evhttp_uri_get_scheme(parts), "clickhouses");
	url->user = user ? evhttp_uridecode(user, false, NULL) : NULL;
	url->host =
		*host == '[' ? xasprintf("%.*s", (int)strlen(host) - 2, host + 1) : xstrdup(host);
	url->port = evhttp_uri_get_port(parts);
	if (url->port < 0)
		url->port = url->has_tls ? HTTPS_PORT : HTTP_PORT;
	url->database = len ? xasprintf("%.*s", (int)len, path) : xstrdup(DEFAULT_DATABASE);
	url->name = xasprintf("%s://%s:%d/%s", evhttp_uri_get_scheme(parts), host, url->port,
			      url->database);

	int error = take_parameters(url, evhttp_uri_get_query(parts));

	if (!error && url->ca_file && !url->has_tls)
		return diag_error("ca_file is for TLS: begin the URL with clickhouses://");
	if (!error && url->password_file && !url->has_tls && !url->allows_plain_password &&
	    !is_loopback(url->host))
		return diag_error(
			"the password would cross the network in the clear: begin the URL with clickhouses://, or accept that with &plain_password=yes");
	return error;
}

int url_parse(struct url *url, const char *text)
{
	struct evhttp_uri *parts = is_store_url(text) ? evhttp_uri_parse(text) : NULL;
	const char *host = parts ? evhttp_uri_get_host(parts) : NULL;

	*url = (struct url){};

	int error =
		host && *host && !evhttp_uri_get_fragment(parts) ?
			take_parts(url, parts) :
			diag_error(
				"a store's URL is clickhouse://[USER@]HOST[:PORT]/DATABASE, or clickhouses:// for TLS");

	if (parts)
		evhttp_uri_free(parts);
	return error;
}

void url_free(struct url *url)
{
	free(url->user);
	free(url->password_file);
	free(url->ca_file);
	free(url->host);
	free(url->database);
	free(url->name);
	*url = (struct url){};
}
