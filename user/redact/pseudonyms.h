/* Made-up names and addresses: one for each original, and none that is itself an original. */
#pragma once

#include "util/table.h"

enum name_kind {
	NAME_HOST,
	NAME_DOMAIN,
	NAME_PROCESS,
	NAME_CGROUP,
	NAME_CONTAINER,
	NAME_JOB,
	NAME_POD,
	NAME_WORD, /* of a version, or of a function's name */
	NAME_DEVICE,
	NAME_INTERFACE,
	NAME_FILE,
	NAME_BOOT,
	NAME_HARDWARE, /* a GUID or MAC address in a sentence */
	NAME_KINDS
};

/* A zeroed one is empty. The texts that it returns last as long as it does. */
struct pseudonyms {
	struct table originals, texts, subnets, addresses;
	struct table names[NAME_KINDS];
	unsigned int issued[NAME_KINDS], ipv4_subnets, ipv6_subnets;
};

/* Keeps @original from being given out. Reserve everything before asking for a pseudonym. */
void pseudonyms_reserve(struct pseudonyms *pseudonyms, const char *original);
const char *pseudonym_of_name(struct pseudonyms *pseudonyms, enum name_kind kind, const char *name);
/* Addresses of one /24 or /64 stay in one. NULL if @text is not an address. */
const char *pseudonym_of_address(struct pseudonyms *pseudonyms, const char *text);
/* The machine and its domain are replaced apart, so that a short name still matches a full one. */
const char *pseudonym_of_host(struct pseudonyms *pseudonyms, const char *host);
/* Replaces only the runs of letters and digits that are not public. */
const char *pseudonym_of_words(struct pseudonyms *pseudonyms, const char *words,
			       bool (*is_public)(const char *word, size_t len));
void pseudonyms_free(struct pseudonyms *pseudonyms);
