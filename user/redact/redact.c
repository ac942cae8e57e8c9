#include "redact/redact.h"

#include "redact/public.h"
#include "redact/scrub.h"
#include "driver/explain.h"
#include "util/text.h"

/* Shorter parts of a name, such as "log" or "0", would match words that have nothing to do with it.
 */
#define SHORTEST_PART 4

enum treatment {
	BY_TYPE, /* so that a new field is safe: a text is scrubbed, and a number stays */
	KEEP,	 /* one of a few words of our own */
	VERSION, /* whoever builds a kernel or a driver may add any word to it */
	VERB,	 /* a log may name a function of the program's own */
	HOST,	 /* or an address: programs give either */
	NAME,
	NUMBER,
	DROP,
};

static const struct {
	enum treatment treatment;
	enum name_kind kind;
} rules[FIELD_COUNT] = {
	[F_HOST] = { HOST },
	[F_LOCAL] = { HOST },
	[F_PEER] = { HOST },
	[F_PEER_OOB] = { HOST },
	[F_COMM] = { NAME, NAME_PROCESS },
	[F_CGROUP] = { NAME, NAME_CGROUP },
	[F_CONTAINER] = { NAME, NAME_CONTAINER },
	[F_JOB] = { NAME, NAME_JOB },
	[F_POD] = { NAME, NAME_POD },
	[F_DEV] = { NAME, NAME_DEVICE },
	[F_NETDEV] = { NAME, NAME_INTERFACE },
	[F_FILE] = { NAME, NAME_FILE },
	[F_BOOT_ID] = { NAME, NAME_BOOT },
	[F_CARD] = { NUMBER },
	[F_LID] = { NUMBER },
	[F_PEER_LID] = { NUMBER },
	[F_UID] = { NUMBER },
	[F_INCIDENT_ID] = { NUMBER }, /* a hash, against which a host's name could be guessed */
	[F_LOG_TEXT] = { DROP },
	[F_KERNEL] = { VERSION },
	[F_DRIVER_VERSION] = { VERSION },
	[F_FW_VER] = { VERSION },
	[F_VERSION] = { VERSION },
	[F_PCI] = { KEEP },
	[F_QP_TYPE] = { KEEP },
	[F_API] = { KEEP },
	[F_STATE] = { KEEP },
	[F_FROM] = { KEEP },
	[F_TO] = { KEEP },
	[F_REASON] = { KEEP },
	[F_GID_TYPE] = { KEEP },
	[F_TYPE] = { KEEP },
	[F_CM_STATE] = { KEEP },
	[F_IB_CM_STATE] = { KEEP },
	[F_WC_STATUS] = { KEEP },
	[F_OPCODE] = { KEEP },
	[F_VERB] = { VERB },
	[F_MEMORY] = { KEEP },
	[F_COMMAND] = { KEEP },
	[F_ASSERT_VAR] = { KEEP },
	[F_REPORTER] = { KEEP },
	[F_OUTCOME] = { KEEP },
	[F_CABLE_STATUS] = { KEEP },
	[F_DRIVER] = { KEEP },
	[F_ECN_NP] = { KEEP },
	[F_ECN_RP] = { KEEP },
	[F_PFC] = { KEEP },
	[F_LINK_LAYER] = { KEEP },
	[F_UPLINK] = { NAME, NAME_INTERFACE },
	[F_BOND] = { NAME, NAME_INTERFACE },
	[F_BOND_MEMBERS] = { NAME, NAME_INTERFACE },
	[F_PROBE] = { KEEP },
	[F_STATUS] = { KEEP },
	[F_WCHAN] = { NAME, NAME_PROCESS },
	[F_KERNEL_MODULE] = { NAME, NAME_PROCESS },
	[F_STALL] = { KEEP },
	[F_ACTIVITY] = { KEEP },
	[F_VIA] = { KEEP },
	[F_CAUSE] = { KEEP },
	[F_CONFIDENCE] = { KEEP },
	[F_ACTION] = { KEEP },
};

struct original {
	enum field field;
	const char *text;
};

struct redactor {
	struct pseudonyms pseudonyms;
	struct scrubber scrubber;
	struct table seen[FIELD_COUNT], numbers[FIELD_COUNT];
	VEC(struct original) unlearnt;
	struct table scrubbed, texts;
	struct buffer scratch;
};

static bool is_private(const struct event *event, enum field field)
{
	return rules[field].treatment == HOST || rules[field].treatment == VERSION ||
	       ((rules[field].treatment == NAME || rules[field].treatment == VERB) &&
		!name_is_public(event, field));
}

static const char *pseudonym_of(struct redactor *redactor, enum field field, const char *text)
{
	if (rules[field].treatment == HOST)
		return pseudonym_of_host(&redactor->pseudonyms, text);
	if (rules[field].treatment == VERSION)
		return pseudonym_of_words(&redactor->pseudonyms, text, version_word_is_public);
	if (rules[field].treatment == VERB)
		return pseudonym_of_words(&redactor->pseudonyms, text, verb_word_is_public);
	return pseudonym_of_name(&redactor->pseudonyms, rules[field].kind, text);
}

/* Sentences also use a host's short name or domain, and a cgroup's or file's last part. */
static void learn_name(struct redactor *redactor, enum field field, const char *name)
{
	struct scrubber *scrubber = &redactor->scrubber;
	const char *dot = strchr(name, '.'), *slash = strrchr(name, '/');

	if ((rules[field].treatment == HOST && pseudonym_of_address(&redactor->pseudonyms, name)) ||
	    (field == F_JOB && strlen(name) < SHORTEST_PART))
		return;

	const char *pseudonym = pseudonym_of(redactor, field, name);

	scrubber_learn(scrubber, name, strlen(name), pseudonym);
	if (rules[field].treatment == HOST && dot) {
		char *machine = xasprintf("%.*s", (int)(dot - name), name);

		scrubber_learn(scrubber, machine, strlen(machine),
			       pseudonym_of(redactor, field, machine));
		if (strlen(dot + 1) >= SHORTEST_PART)
			scrubber_learn(scrubber, dot + 1, strlen(dot + 1),
				       strchr(pseudonym, '.') + 1);
		free(machine);
	} else if (field != F_COMM && rules[field].treatment == NAME && slash &&
		   strlen(slash + 1) >= SHORTEST_PART) {
		scrubber_learn(scrubber, slash + 1, strlen(slash + 1), pseudonym);
	}
}

struct redactor *redactor_new(void)
{
	struct redactor *redactor = xcalloc(1, sizeof(*redactor));

	redactor->scrubber.pseudonyms = &redactor->pseudonyms;
	return redactor;
}

void redactor_study(struct redactor *redactor, const struct event *event)
{
	for_each_field(field, event) {
		enum treatment treatment = rules[field].treatment;

		if (treatment != HOST && treatment != NAME && treatment != VERSION &&
		    treatment != VERB)
			continue;

		const char *text = event->values[field].text;
		struct table *seen = &redactor->seen[field];

		if (table_find(seen, text, strlen(text)) || !is_private(event, field))
			continue;
		vec_append(&redactor->unlearnt,
			   ((struct original){ field, table_intern(seen, text) }));
		pseudonyms_reserve(&redactor->pseudonyms, text);
	}
}

/* Names keep their order, which decides whose clock is believed and how a report is laid out. */
static int compare_originals(const void *left, const void *right)
{
	const struct original *a = left, *b = right;

	return a->field != b->field ? COMPARE(a->field, b->field) : strverscmp(a->text, b->text);
}

static const char *scrubbed(struct redactor *redactor, const char *text)
{
	const char **done =
		table_insert(&redactor->scrubbed, text, strlen(text), sizeof(*done), NULL);

	if (!*done) {
		redactor->scratch.len = 0;
		scrub(&redactor->scrubber, text, &redactor->scratch);
		*done = table_intern(&redactor->texts, buffer_text(&redactor->scratch));
	}
	return *done;
}

/* 0 is root, or "none". */
static int64_t renumbered(struct table *numbers, int64_t original)
{
	if (!original)
		return 0;

	int64_t *number = table_insert(numbers, &original, sizeof(original), sizeof(*number), NULL);

	return *number ? *number : (*number = table_size(numbers));
}

/* Scrubbing knows only the names in fields. A log's line has others, and so may an incident's. */
static bool has_unknown_names(const struct event *event)
{
	const char *line = event_text(event, F_LOG_TEXT);

	return event_has(event, F_INCIDENT_ID) || event->kind == EV_LOG_UNKNOWN ||
	       (event->kind == EV_APP_STATUS && !line) || event_is(event, F_MESSAGE, line);
}

/*
 * Returns true if it has removed the message, for our own words to take its place. Those are not
 * scrubbed: with "the" replaced in them, anyone could tell a process's name.
 */
static bool redact_message(struct redactor *redactor, struct event *event)
{
	const char *message = event_text(event, F_MESSAGE);
	bool is_unsafe = has_unknown_names(event);

	event_unset(event, F_MESSAGE);
	event_explain(event, &redactor->scratch);
	if (!is_unsafe && !event_is(event, F_MESSAGE, message)) {
		event_set_text(event, F_MESSAGE, scrubbed(redactor, message));
		return false;
	}
	event_unset(event, F_MESSAGE);
	return true;
}

static void explain_anew(struct redactor *redactor, struct event *event)
{
	event_explain(event, &redactor->scratch);
	if (event_has(event, F_MESSAGE))
		event_set_text(event, F_MESSAGE,
			       table_intern(&redactor->texts, event_text(event, F_MESSAGE)));
}

void redact(struct redactor *redactor, struct event *event)
{
	vec_sort(&redactor->unlearnt, compare_originals);
	vec_for_each(original, &redactor->unlearnt)
		learn_name(redactor, original->field, original->text);
	vec_free(&redactor->unlearnt);

	bool needs_words = event_has(event, F_MESSAGE) && redact_message(redactor, event);

	for_each_field(field, event) {
		enum treatment treatment = rules[field].treatment;
		union value *value = &event->values[field];

		if (treatment == DROP)
			event_unset(event, field);
		else if (treatment == NUMBER)
			value->number =
				renumbered(&redactor->numbers[field == F_LID ? F_PEER_LID : field],
					   value->number);
		else if (is_private(event, field))
			value->text = pseudonym_of(redactor, field, value->text);
		else if (treatment == BY_TYPE && field_is_text(field) && field != F_MESSAGE)
			value->text = scrubbed(redactor, value->text);
	}
	if (needs_words)
		explain_anew(redactor, event);
}

void redactor_visit(struct redactor *redactor, void *context,
		    void (*visit)(void *context, enum field field, const char *original,
				  const char *pseudonym))
{
	for (enum field field = 0; field < FIELD_COUNT; field++)
		table_for_each(char, entry, &redactor->seen[field]) {
			const char *pseudonym = pseudonym_of(redactor, field, table_key(entry));

			if (!text_equal(pseudonym, table_key(entry)))
				visit(context, field, table_key(entry), pseudonym);
		}
}

void redactor_free(struct redactor *redactor)
{
	pseudonyms_free(&redactor->pseudonyms);
	scrubber_free(&redactor->scrubber);
	for (enum field field = 0; field < FIELD_COUNT; field++) {
		table_clear(&redactor->seen[field]);
		table_clear(&redactor->numbers[field]);
	}
	vec_free(&redactor->unlearnt);
	table_clear(&redactor->scrubbed);
	table_clear(&redactor->texts);
	buffer_free(&redactor->scratch);
	free(redactor);
}
