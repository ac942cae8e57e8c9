/* Each sample in tests/data/logs must give the events listed beside it, however it is pasted. */
#include "log_fixture.h"

#include <glob.h>
#include <sys/param.h>

#define SAMPLES "tests/data/logs/*.log"

static char *read_file(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL;
	size_t size = 0;

	assert_non_null(file);
	assert_true(getdelim(&text, &size, '\0', file) > 0);
	fclose(file);
	return text;
}

static int differences;

/* Prints the first event that differs, and goes on, since a change may affect many samples. */
static void compare_events(const char *path, int form, const char *found, const char *expected)
{
	size_t len;

	while (len = strcspn(found, "\n") + 1, *found && !strncmp(found, expected, len)) {
		found += len;
		expected += len;
	}
	if (!*found && !*expected)
		return;
	print_error("%s, form %d, gives\n  %.*s\nand not\n  %.*s\n", path, form, (int)len - 1,
		    found, (int)strcspn(expected, "\n"), expected);
	differences++;
}

static void for_each_sample(void (*check)(const char *path, const char *text))
{
	glob_t samples;

	differences = 0;
	assert_int_equal(glob(SAMPLES, 0, NULL, &samples), 0);
	for (size_t i = 0; i < samples.gl_pathc; i++) {
		char *text = read_file(samples.gl_pathv[i]);

		check(samples.gl_pathv[i], text);
		free(text);
	}
	globfree(&samples);
	assert_int_equal(differences, 0);
}

static void check_listed_events(const char *path, const char *text)
{
	char *list_path = xasprintf("%.*s.events", (int)(strlen(path) - strlen(".log")), path);
	char *expected = read_file(list_path);

	check_log(text, (struct reading){ { "UTC", 2030 } }, expected);
	free(expected);
	free(list_path);
}

static void samples_give_their_events(void **state)
{
	(void)state;
	for_each_sample(check_listed_events)
		;
}

struct pasting {
	const char *before, *after; /* each line; a "#" before it becomes its number */
	size_t width;
	bool in_words, quoted_printable;
};

static void add_quoted_printable(struct buffer *out, const char *line, size_t len)
{
	for (size_t i = 0, column = 0; i < len; i++) {
		if (column >= 73) {
			buffer_add_text(out, "=\n");
			column = 0;
		}
		buffer_printf(out, line[i] == '=' ? "=3D" : "%c", line[i]);
		column += line[i] == '=' ? 3 : 1;
	}
}

static char *paste(const char *text, const struct pasting *how)
{
	struct buffer out = {};

	for (int number = 98; *text; number++) {
		size_t whole = strcspn(text, "\n"),
		       len = how->width ? MIN(whole, how->width) : whole;
		const char *blank =
			len < whole && !how->in_words ? memrchr(text, ' ', len + 1) : NULL;

		if (blank && blank > text)
			len = blank - text;
		if (*how->before == '#')
			buffer_add_int(&out, number);
		buffer_add_text(&out, how->before + (*how->before == '#'));
		if (how->quoted_printable)
			add_quoted_printable(&out, text, len);
		else
			buffer_add(&out, text, len);
		buffer_printf(&out, "%s\n", how->after);
		text += len + (len == whole || text + len == blank);
	}
	return (char *)buffer_text(&out);
}

static void check_pasted_forms(const char *path, const char *text)
{
	static const struct pasting forms[] = {
		{ "> > ", "" },
		{ "\t", "  \r" },
		{ "\033[1;31m", "\033[0m" },
		{ "#:", "" },
		{ "#\t", "" },
		{ "[1,7]<stderr>:", "" },
		{ "node-7: ", "" },
		{ "", "\n" },
		{ "", "", .quoted_printable = true },
		{ "", "", 72 },
		{ "> ", "", 76 },
		{ "", "", 80, true },
		{ "node-7: ", "", 100, true },
	};
	struct reading reading = { .hidden = SHOW(F_LINE, F_HOST, F_RANK, F_WORLD_SIZE) };
	char *clean = read_log(text, &reading);

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		char *pasted = paste(text, &forms[i]), *events = read_log(pasted, &reading);

		compare_events(path, i, events, clean);
		free(events);
		free(pasted);
	}
	free(clean);
}

static void pasting_changes_nothing(void **state)
{
	(void)state;
	for_each_sample(check_pasted_forms)
		;
}

/* Past a log's first lines, only the keywords lead to a record. */
static void check_deep_in_a_log(const char *path, const char *text)
{
	struct reading reading = { .hidden = SHOW(F_LINE) };
	char *alone = read_log(text, &reading);
	struct buffer log = {};

	for (int i = 0; i < 1500; i++)
		buffer_add_text(&log, "nothing to see\n");
	/* Lines with times are whole, so others may come between them. */
	for (const char *line = text; *line; line = strchr(line, '\n') + 1) {
		if (!strncmp(line, "[ ", 2) || !strncmp(line, "Mar ", 4))
			buffer_printf(&log, "%.15s idle\n%.15s idle\n", line, line);
		buffer_add(&log, line, strcspn(line, "\n") + 1);
	}

	char *events = read_log(buffer_text(&log), &reading);

	compare_events(path, 0, events, alone);
	free(events);
	free(alone);
	buffer_free(&log);
}

static void the_prefilter_loses_nothing(void **state)
{
	(void)state;
	for_each_sample(check_deep_in_a_log)
		;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_give_their_events),
		cmocka_unit_test(pasting_changes_nothing),
		cmocka_unit_test(the_prefilter_loses_nothing),
	};

	setenv("TZ", "UTC", true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
