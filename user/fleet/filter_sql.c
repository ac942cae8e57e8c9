#include "fleet/filter_sql.h"

#include <inttypes.h>

#include "event/filter_tree.h"
#include "fleet/clickhouse.h"

#define IPV4_PREFIX_BITS 96

/* By the orderings that they accept. */
static const char *const operators[] = { NULL, "<", "=", "<=", ">", "!=", ">=" };

static bool is_equality(const struct filter *test)
{
	return test->accepted == ORDER_EQUAL || test->accepted == (ORDER_LESS | ORDER_GREATER);
}

static void add_kinds(struct buffer *sql, const struct filter *test)
{
	buffer_printf(sql, "event %sIN (''", test->accepted == ORDER_EQUAL ? "" : "NOT ");
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		if (test->kind_matches[kind])
			buffer_printf(sql, ", '%s'", kinds[kind].name);
	buffer_add_char(sql, ')');
}

/* The value of @name, or 0 or '' where there is none. */
static void add_member(struct buffer *sql, const char *column, const char *name)
{
	buffer_printf(sql, "`%1$s.value`[indexOf(`%1$s.name`, ", column);
	sql_add_text(sql, name);
	buffer_add_text(sql, ")]");
}

static void add_number_test(struct buffer *sql, const struct filter *test, const char *column,
			    const char *name)
{
	buffer_printf(sql, "has(`%s.name`, ", column);
	sql_add_text(sql, name);
	buffer_add_text(sql, ") AND ");
	add_member(sql, column, name);
	buffer_printf(sql, " %s %" PRId64, operators[test->accepted], test->number);
}

static void add_text_field(struct buffer *sql, enum field field)
{
	if (field == F_HOST || field == F_JOB || field == F_DEV || field == F_LOCAL ||
	    field == F_PEER)
		buffer_add_text(sql, fields[field].name);
	else
		add_member(sql, "texts", fields[field].name);
}

static void add_text_test(struct buffer *sql, enum field field, const char *relation,
			  const char *text)
{
	add_text_field(sql, field);
	buffer_printf(sql, " %s ", relation);
	sql_add_text(sql, text);
}

static void add_contains(struct buffer *sql, enum field field, const char *part)
{
	buffer_add_text(sql, "position(");
	add_text_field(sql, field);
	buffer_add_text(sql, ", ");
	sql_add_text(sql, part);
	buffer_add_text(sql, ") > 0");
}

/* What a glob's matches have in them, or the whole bytes of an IPv4 prefix. It may be "". */
static char *common_part(const struct filter *test)
{
	static const uint8_t mapped[IPV4_PREFIX_BITS / 8] = { [10] = 0xff, 0xff };
	const char *literal = test->text + strspn(test->text, "*?");
	struct buffer part = {};

	if (test->prefix_bits < 0)
		return xasprintf("%.*s", (int)strcspn(literal, "*?[\\"), literal);
	for (int byte = sizeof(mapped);
	     byte < test->prefix_bits / 8 && !memcmp(test->prefix, mapped, sizeof(mapped)); byte++)
		buffer_printf(&part, "%d%s", test->prefix[byte], byte < 15 ? "." : "");
	buffer_text(&part);
	return part.data;
}

/* For a glob or an address, of which SQL only narrows down the matches. */
static void add_candidates(struct buffer *sql, const struct filter *test)
{
	char *part = test->accepted == ORDER_EQUAL ? common_part(test) : NULL;

	if (!part || !*part) {
		add_text_test(sql, test->field, "!=", "");
	} else {
		add_contains(sql, test->field, part);
		/* As a GID, the same address is spelt otherwise. */
		if (test->prefix_bits >= 0) {
			buffer_add_text(sql, " OR ");
			add_contains(sql, test->field, ":");
		}
	}
	free(part);
}

/* Where it is not exact, it holds for more rows if @is_wider, and otherwise for fewer. */
static void add_comparison(struct buffer *sql, const struct filter *test, bool is_wider)
{
	enum field_type type = fields[test->field].type;
	const char *relation = operators[test->accepted];
	bool is_text = field_is_text(test->field);

	if (test->field == F_EVENT) {
		add_kinds(sql, test);
	} else if (test->field == F_LEVEL) {
		buffer_printf(sql, "toInt8(level) %s %" PRId64, relation, test->number);
	} else if (test->field == F_TS) {
		buffer_printf(sql, "undated = 0 AND ts %s %" PRId64, relation, test->number);
	} else if (type == TYPE_COUNTERS) {
		add_number_test(sql, test, "counters", test->text);
	} else if (type == TYPE_INT || type == TYPE_BOOL ||
		   (type == TYPE_HEX && is_equality(test))) {
		add_number_test(sql, test, "numbers", fields[test->field].name);
	} else if (is_text && is_equality(test) && !test->is_glob && test->prefix_bits < 0) {
		add_text_test(sql, test->field, "!=", "");
		buffer_add_text(sql, " AND ");
		add_text_test(sql, test->field, relation, test->text);
	} else if (is_text && is_wider) {
		add_candidates(sql, test);
	} else {
		buffer_add_text(sql, is_wider ? "1" : "0");
	}
}

static void add_node(struct buffer *sql, const struct filter *filter, bool is_wider,
		     bool picks_incidents)
{
	buffer_add_text(sql, filter->node == FILTER_NOT ? "(NOT " : "(");
	if (filter->node == FILTER_COMPARISON && picks_incidents &&
	    field_is_of_incident(filter->field))
		buffer_add_char(sql, is_wider ? '1' : '0');
	else if (filter->node == FILTER_COMPARISON)
		add_comparison(sql, filter, is_wider);
	vec_for_each(operand, &filter->operands) {
		if (operand != filter->operands.at)
			buffer_add_text(sql, filter->node == FILTER_ALL ? " AND " : " OR ");
		add_node(sql, *operand, is_wider != (filter->node == FILTER_NOT), picks_incidents);
	}
	buffer_add_char(sql, ')');
}

void sql_add_filter(struct buffer *sql, const struct filter *filter, bool picks_incidents)
{
	if (filter)
		add_node(sql, filter, true, picks_incidents);
	else
		buffer_add_char(sql, '1');
}
