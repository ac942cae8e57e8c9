#include "input/log/pattern.h"

#include <ctype.h>
#include <errno.h>
#include <sys/param.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "util/diag.h"
#include "util/table.h"

#define MAX_CAPTURES 64
/* Far more than any real line needs; it stops a crafted one from backtracking for long. */
#define MATCH_STEP_LIMIT 50000

/* A pattern is compiled apart for matches at the text's start, which then need no search. */
struct source {
	const char *pattern;
	uintptr_t is_anchored; /* this wide, so that a table's key has no padding */
};

struct compiled {
	struct source source;
	pcre2_code *code;
	bool is_native;
	uint8_t first_bytes[256 / 8]; /* a bit for each that a match may start with */
	/* Each entry is a group's number in two bytes, then its name. */
	const uint8_t *names;
	uint32_t name_count, name_size;
};

/* These last as long as the program. */
static struct table compiled_patterns;
static pcre2_match_data *match_data;
static pcre2_match_context *match_context;

static void learn_first_bytes(struct compiled *compiled)
{
	const uint8_t *bitmap;
	uint32_t has_one, first;

	pcre2_pattern_info(compiled->code, PCRE2_INFO_FIRSTBITMAP, &bitmap);
	pcre2_pattern_info(compiled->code, PCRE2_INFO_FIRSTCODETYPE, &has_one);
	pcre2_pattern_info(compiled->code, PCRE2_INFO_FIRSTCODEUNIT, &first);
	if (bitmap) {
		memcpy(compiled->first_bytes, bitmap, sizeof(compiled->first_bytes));
	} else if (has_one == 1) {
		/* PCRE2 does not say whether its case matters. */
		setbit(compiled->first_bytes, tolower(first));
		setbit(compiled->first_bytes, toupper(first));
	} else {
		memset(compiled->first_bytes, 0xff, sizeof(compiled->first_bytes));
	}
}

static const struct compiled *compile(struct source source)
{
	const char *pattern = source.pattern;
	bool added;
	struct compiled *compiled = table_insert(&compiled_patterns, &source, sizeof(source),
						 sizeof(*compiled), &added);
	size_t offset;
	int error;

	if (!added)
		return compiled;
	compiled->code = pcre2_compile(
		(PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
		PCRE2_EXTENDED | PCRE2_DUPNAMES | PCRE2_NO_AUTO_CAPTURE |
			(source.is_anchored ? PCRE2_ANCHORED : PCRE2_USE_OFFSET_LIMIT),
		&error, &offset, NULL);
	if (!compiled->code)
		die("PCRE2 error %d at offset %zu of the log pattern %s", error, offset, pattern);
	/* Where executable memory is forbidden this fails, and the interpreter does the work. */
	compiled->is_native = !pcre2_jit_compile(compiled->code, PCRE2_JIT_COMPLETE);
	compiled->source = source;
	learn_first_bytes(compiled);
	pcre2_pattern_info(compiled->code, PCRE2_INFO_NAMETABLE, &compiled->names);
	pcre2_pattern_info(compiled->code, PCRE2_INFO_NAMECOUNT, &compiled->name_count);
	pcre2_pattern_info(compiled->code, PCRE2_INFO_NAMEENTRYSIZE, &compiled->name_size);
	if (!match_data) {
		match_data = pcre2_match_data_create(MAX_CAPTURES, NULL);
		match_context = pcre2_match_context_create(NULL);
		if (!match_data || !match_context)
			die("out of memory");
		pcre2_set_match_limit(match_context, MATCH_STEP_LIMIT);
	}
	return compiled;
}

/* A line meets a hundred patterns, and most fail sooner than the table can be searched. */
static const struct compiled *look_up(const char *pattern, bool is_anchored)
{
	static const struct compiled *recent[2][2048];
	const struct compiled **slot =
		&recent[is_anchored][(uintptr_t)pattern / 8 % ARRAY_SIZE(*recent)];

	if (!*slot || (*slot)->source.pattern != pattern)
		*slot = compile((struct source){ pattern, is_anchored });
	return *slot;
}

static bool find(const char *pattern, const char *text, size_t len, size_t first_start,
		 size_t last_start, struct match *match)
{
	const struct compiled *compiled = look_up(pattern, !last_start);

	if (!last_start && len && isclr(compiled->first_bytes, (uint8_t)*text))
		return false;
	pcre2_set_offset_limit(match_context, last_start ?: PCRE2_UNSET);

	int count = (compiled->is_native ? pcre2_jit_match : pcre2_match)(
		compiled->code, (PCRE2_SPTR)text, len, first_start, 0, match_data, match_context);

	if (count <= 0)
		return false;

	const size_t *offsets = pcre2_get_ovector_pointer(match_data);

	match->start = text + offsets[0];
	match->end = text + offsets[1];
	match->group_count = 0;
	for (uint32_t i = 0; i < compiled->name_count; i++) {
		const uint8_t *entry = compiled->names + i * compiled->name_size;
		int number = entry[0] << 8 | entry[1];

		if (number >= count || offsets[2 * number] == PCRE2_UNSET ||
		    match->group_count == MATCH_MAX_GROUPS)
			continue;
		match->groups[match->group_count++] =
			(struct group){ (const char *)entry + 2, text + offsets[2 * number],
					offsets[2 * number + 1] - offsets[2 * number] };
	}
	return true;
}

bool pattern_find(const char *pattern, const char *text, size_t len, size_t last_start,
		  struct match *match)
{
	return find(pattern, text, len, 0, last_start, match);
}

bool pattern_find_next(const char *pattern, const char *text, size_t len, size_t last_start,
		       struct match *match)
{
	size_t first_start = match->start - text + 1;

	return first_start <= last_start &&
	       find(pattern, text, len, first_start, last_start, match);
}

bool pattern_occurs(const char *pattern, const char *text)
{
	size_t len = strlen(text);
	struct match match;

	return pattern_find(pattern, text, len, len, &match);
}

const struct group *match_group(const struct match *match, const char *name)
{
	for (size_t i = 0; i < match->group_count; i++)
		if (*match->groups[i].name == *name && !strcmp(match->groups[i].name, name))
			return &match->groups[i];
	return NULL;
}

int64_t match_number(const struct match *match, const char *name, int64_t if_absent)
{
	const struct group *group = match_group(match, name);
	int64_t number;

	return group && group_number(group, 10, &number) ? number : if_absent;
}

bool match_copy(const struct match *match, const char *name, char *to, size_t size)
{
	const struct group *group = match_group(match, name);

	if (group)
		group_copy(group, to, size);
	return group;
}

bool group_number(const struct group *group, int base, int64_t *number)
{
	char text[32], *end;

	group_copy(group, text, sizeof(text));
	errno = 0;
	*number = strtoll(text, &end, strstr(text, "0x") ? 16 : base);
	return end != text && !errno && *number != INT64_MIN;
}

void group_copy(const struct group *group, char *to, size_t size)
{
	size_t len = MIN(group->len, size - 1);

	memcpy(to, group->text, len);
	to[len] = '\0';
}
