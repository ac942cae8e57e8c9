/* Judges facts, of this moment or saved. docs/reference/check.md has the rules. */
#pragma once

#include "model/facts.h"
#include "remedy/remedy.h"

enum check_status {
	CHECK_OK,
	CHECK_WARN,
	CHECK_FAIL,
	CHECK_UNKNOWN,
	CHECK_SKIP,
	CHECK_STATUS_COUNT
};

extern const char *const check_status_names[CHECK_STATUS_COUNT];

struct finding {
	const char *id;
	const char *host; /* borrowed; NULL for what concerns several */
	enum check_status status;
	char *subject, *found, *expected;
	/* From the table that all commands share: all that there is to do, or what comes first. */
	remedy_steps steps;
	bool steps_are_all; /* then what follows only sums them up */
	/* A shell command for root that fixes it or, where none can, shows more. NULL if all is
	 * well. */
	char *remedy;
	char *advice;	      /* what a command cannot say; may be NULL */
	const char *disrupts; /* what the remedy takes down; may be NULL */
};

typedef VEC(struct finding) findings;

struct judged_host {
	const char *name;
	const struct facts *facts;
};

void check_host(findings *all, const struct judged_host *host);
void check_against_baseline(findings *all, const struct judged_host *host,
			    const struct judged_host *baseline);
/* Points out the hosts that differ from most of the others. */
void check_fleet(findings *all, const struct judged_host *hosts, size_t count);

size_t findings_count(const findings *all, enum check_status status);
void findings_free(findings *all);
