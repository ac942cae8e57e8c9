/* A diagnosis in words. The text, the JSON and the HTML page all show this one report. */
#pragma once

#include "incident/engine.h"
#include "view/output.h"

struct finding {
	char *text;
	bool is_certain;
};

struct step {
	char *message, *shell; /* the second may be NULL */
	bool changes;
	const char *disrupts; /* the message ends with it; may be NULL */
};

struct incident_report {
	const struct incident *incident;
	char *what;    /* the first sentence of the message, without its full stop */
	char *message; /* what broke, whom it hit, how it ended and what to do */
	char *suspect; /* the peer that most hosts failed towards, or NULL */
	VEC(struct finding) findings;
	VEC(struct step) next_steps;
};

#define UNCOUNTED_LOSS \
	"An unknown number of events was lost before these were exported or stored, and a first cause could be among them."

struct report {
	const struct diagnosis *diagnosis;
	VEC(struct incident_report) incidents; /* in the diagnosis's order */
	const struct incident_report *gravest;
	char *summary;
	/* No incident, and nothing was left unread or cut off that could hide one. */
	bool is_all_clear;
	sentences notes, blind_spots;
};

/* The diagnosis must outlive the report. */
void report_build(struct report *report, const struct diagnosis *diagnosis);
void report_free(struct report *report);
void incident_report_build(struct incident_report *report, const struct incident *incident);
void incident_report_free(struct incident_report *report);

/* "failed", "stalled" or "was open". */
const char *victim_word(const struct victim *victim);

/* With @all, no list is cut short. */
void report_print_text(struct output *out, const struct report *report, bool all);
void report_add_json(struct buffer *out, const struct report *report, bool all);
/* One of its incidents, into an object that the caller has opened. */
void incident_add_json_members(struct buffer *out, const struct incident_report *report, bool all);

/* The parts of that JSON that the HTML page has too. It escapes texts in its own way. */
typedef void json_text_writer(struct buffer *out, const char *key, const char *text);
void report_add_json_words(struct buffer *out, const struct report *report, json_text_writer *add);
void incident_add_json_words(struct buffer *out, const struct incident_report *report,
			     json_text_writer *add);

/* Gives @sink the `incident.*` event that tells of @change. It has no time yet. */
void incident_change_deliver(const struct incident_change *change, const struct sink *sink);

/* For report_build(). */
void write_headline(struct incident_report *report);
void write_findings(struct incident_report *report);
void write_advice(struct incident_report *report);
/* Takes @shell over. */
void add_next_step(struct incident_report *report, const char *message, char *shell, bool changes,
		   const char *disrupts);
void write_notes(struct report *report);
void write_blind_spots(struct report *report);
