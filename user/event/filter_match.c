#include <fnmatch.h>

#include "event/address.h"
#include "event/filter_tree.h"

static bool accepts(const struct filter *test, int order)
{
	return test->accepted & (order < 0 ? ORDER_LESS : order ? ORDER_GREATER : ORDER_EQUAL);
}

static bool text_matches(const struct filter *test, const char *text)
{
	uint8_t address[16];

	if (test->prefix_bits >= 0)
		return accepts(
			test, !address_parse(text, address) ||
				      !address_in_prefix(address, test->prefix, test->prefix_bits));
	if (test->is_glob)
		return accepts(test, fnmatch(test->text, text, 0) != 0);
	/* Version order, so that fw_ver<26.35.1012 does what it looks like. */
	return accepts(test, strverscmp(text, test->text));
}

static bool comparison_matches(const struct filter *test, const struct event *event)
{
	const union value *value = &event->values[test->field];
	const struct counter *counter;

	if (test->field == F_EVENT)
		return accepts(test, !test->kind_matches[event->kind]);
	if (test->field == F_LEVEL)
		return accepts(test, COMPARE(event->level, test->number));
	if (!event_has(event, test->field))
		return false;

	switch (fields[test->field].type) {
	case TYPE_TEXT:
	case TYPE_ADDRESS:
		return text_matches(test, value->text);
	case TYPE_COUNTERS:
		counter = event_counter(event, test->text);
		return counter && accepts(test, COMPARE(counter->increase, test->number));
	case TYPE_HEX:
		return accepts(test, COMPARE((uint64_t)value->number, (uint64_t)test->number));
	case TYPE_SECONDS: /* as printed, to the microsecond */
		return accepts(test, COMPARE(value->number / 1000, test->number / 1000));
	default:
		return accepts(test, COMPARE(value->number, test->number));
	}
}

bool filter_matches(const struct filter *filter, const struct event *event)
{
	if (!filter)
		return true;
	if (filter->node == FILTER_COMPARISON)
		return comparison_matches(filter, event);
	if (filter->node == FILTER_NOT)
		return !filter_matches(filter->operands.at[0], event);

	bool deciding = filter->node == FILTER_ANY;

	vec_for_each(operand, &filter->operands)
		if (filter_matches(*operand, event) == deciding)
			return deciding;
	return !deciding;
}

/* Whether @filter could give @outcome for an event of which only some fields are known. */
static bool may_give(const struct filter *filter, bool outcome, const struct event *event,
		     bool (*is_known)(enum field))
{
	if (filter->node == FILTER_NOT)
		return may_give(filter->operands.at[0], !outcome, event, is_known);
	if (filter->node == FILTER_COMPARISON)
		return !is_known(filter->field) || comparison_matches(filter, event) == outcome;

	bool one_suffices = outcome == (filter->node == FILTER_ANY);

	vec_for_each(operand, &filter->operands)
		if (may_give(*operand, outcome, event, is_known) == one_suffices)
			return one_suffices;
	return !one_suffices;
}

static bool is_of_event(enum field field)
{
	return !field_is_of_incident(field);
}

bool filter_may_match_in_incident(const struct filter *filter, const struct event *event)
{
	return !filter || may_give(filter, true, event, is_of_event);
}

static bool is_kind_or_level(enum field field)
{
	return field == F_EVENT || field == F_LEVEL;
}

bool filter_may_match(const struct filter *filter, enum kind kind, enum level highest)
{
	struct event event;

	if (!filter)
		return true;
	for (enum level level = 0; level <= highest; level++) {
		event_init(&event, kind, level);
		if (may_give(filter, true, &event, is_kind_or_level))
			return true;
	}
	return false;
}
