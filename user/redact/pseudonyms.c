#include "redact/pseudonyms.h"

#include <ctype.h>
#include <stdio.h>

#include "event/address.h"
#include "util/buffer.h"

/* The number is padded with zeros to @digits, where the original has a fixed form. */
static const struct {
	const char *prefix;
	int digits;
} forms[NAME_KINDS] = {
	[NAME_HOST] = { "host-" },	   [NAME_DOMAIN] = { "domain-" },
	[NAME_PROCESS] = { "process-" },   [NAME_CGROUP] = { "/cgroup-" },
	[NAME_CONTAINER] = { "c", 11 },	   [NAME_JOB] = { "job-" },
	[NAME_POD] = { "pod-" },	   [NAME_WORD] = { "custom" },
	[NAME_DEVICE] = { "device-" },	   [NAME_INTERFACE] = { "netdev-" },
	[NAME_FILE] = { "file-" },	   [NAME_BOOT] = { "00000000-0000-0000-0000-", 12 },
	[NAME_HARDWARE] = { "hardware-" },
};

struct subnet {
	uint8_t prefix[16];
	uint32_t members;
};

void pseudonyms_reserve(struct pseudonyms *pseudonyms, const char *original)
{
	char canonical[ADDRESS_TEXT_SIZE];
	uint8_t address[16];

	if (address_parse(original, address)) {
		address_format(address, canonical);
		original = canonical;
	}
	table_intern(&pseudonyms->originals, original);
	table_insert(&pseudonyms->originals, original, strcspn(original, "."), 0, NULL);
}

static bool is_original(const struct pseudonyms *pseudonyms, const char *text)
{
	return table_find(&pseudonyms->originals, text, strlen(text));
}

static const char *name_for(struct pseudonyms *pseudonyms, enum name_kind kind, const char *name,
			    size_t len)
{
	const char **given =
		table_insert(&pseudonyms->names[kind], name, len, sizeof(*given), NULL);
	char text[64];

	while (!*given) {
		snprintf(text, sizeof(text), "%s%0*u", forms[kind].prefix, forms[kind].digits,
			 ++pseudonyms->issued[kind]);
		if (!is_original(pseudonyms, text))
			*given = table_intern(&pseudonyms->texts, text);
	}
	return *given;
}

const char *pseudonym_of_name(struct pseudonyms *pseudonyms, enum name_kind kind, const char *name)
{
	return name_for(pseudonyms, kind, name, strlen(name));
}

/* Adds @number into the three bytes before @end. */
static void put_number(uint8_t *end, uint32_t number)
{
	for (int i = 1; i <= 3; i++, number >>= 8)
		end[-i] |= number & 0xff;
}

/* The ranges are ones that no network uses: the reserved 240.0.0.0/4, and 2001:db8::/32. */
static void open_subnet(struct pseudonyms *pseudonyms, struct subnet *subnet,
			const struct in6_addr *original)
{
	if (IN6_IS_ADDR_V4MAPPED(original)) {
		address_parse("240.0.0.0", subnet->prefix);
		put_number(subnet->prefix + 15, ++pseudonyms->ipv4_subnets);
	} else {
		address_parse("2001:db8::", subnet->prefix);
		put_number(subnet->prefix + 8, ++pseudonyms->ipv6_subnets);
	}
	subnet->members = 0;
}

static const char *next_address(struct pseudonyms *pseudonyms, const struct in6_addr *original)
{
	bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(original), is_new;
	struct subnet *subnet = table_insert(&pseudonyms->subnets, original, is_ipv4 ? 15 : 8,
					     sizeof(*subnet), &is_new);
	static const uint8_t link_local[8] = { 0xfe, 0x80 };
	char text[ADDRESS_TEXT_SIZE];
	uint8_t address[16];

	/* That a GID is link-local explains failures, and is no secret. */
	if (is_new && !memcmp(original, link_local, sizeof(link_local)))
		memcpy(subnet->prefix, link_local, sizeof(link_local));
	else if (is_new)
		open_subnet(pseudonyms, subnet, original);
	do {
		if (is_ipv4 && subnet->members == UINT8_MAX)
			open_subnet(pseudonyms, subnet, original);
		memcpy(address, subnet->prefix, sizeof(address));
		put_number(address + sizeof(address), ++subnet->members);
		address_format(address, text);
	} while (is_original(pseudonyms, text));
	return table_intern(&pseudonyms->texts, text);
}

static bool is_same_everywhere(const struct in6_addr *address)
{
	return address_is_any(address->s6_addr) || IN6_IS_ADDR_LOOPBACK(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

const char *pseudonym_of_address(struct pseudonyms *pseudonyms, const char *text)
{
	struct in6_addr address;

	if (!address_parse(text, address.s6_addr))
		return NULL;
	if (is_same_everywhere(&address))
		return table_intern(&pseudonyms->texts, text);

	const char **given = table_insert(&pseudonyms->addresses, &address, sizeof(address),
					  sizeof(*given), NULL);

	return *given ? *given : (*given = next_address(pseudonyms, &address));
}

const char *pseudonym_of_host(struct pseudonyms *pseudonyms, const char *host)
{
	const char *address = pseudonym_of_address(pseudonyms, host), *dot = strchrnul(host, '.');
	char text[128];

	if (address)
		return address;

	const char *machine = name_for(pseudonyms, NAME_HOST, host, dot - host);

	if (!*dot)
		return machine;
	snprintf(text, sizeof(text), "%s.%s", machine,
		 pseudonym_of_name(pseudonyms, NAME_DOMAIN, dot + 1));
	return table_intern(&pseudonyms->texts, text);
}

const char *pseudonym_of_words(struct pseudonyms *pseudonyms, const char *words,
			       bool (*is_public)(const char *word, size_t len))
{
	struct buffer text = {};

	for (size_t len; *words; words += len) {
		for (len = 0; isalnum((uint8_t)words[len]) || words[len] & 0x80;)
			len++;
		if (len && !is_public(words, len))
			buffer_add_text(&text, name_for(pseudonyms, NAME_WORD, words, len));
		else
			buffer_add(&text, words, len += !len);
	}

	const char *pseudonym = table_intern(&pseudonyms->texts, buffer_text(&text));

	buffer_free(&text);
	return pseudonym;
}

void pseudonyms_free(struct pseudonyms *pseudonyms)
{
	table_clear(&pseudonyms->originals);
	table_clear(&pseudonyms->texts);
	table_clear(&pseudonyms->subnets);
	table_clear(&pseudonyms->addresses);
	for (enum name_kind kind = 0; kind < NAME_KINDS; kind++)
		table_clear(&pseudonyms->names[kind]);
}
