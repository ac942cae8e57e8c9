/* The short cuts in the searches for keywords and patterns must change no answer. */
#include "fixture.h"

#include "input/log/family.h"
#include "input/log/keywords.h"

static VEC(const char *) keywords;

static int list_keywords(void **state)
{
	(void)state;
	for (size_t i = 0; families[i]; i++)
		for (const char *const *word = families[i]->keywords; word && *word; word++)
			vec_append(&keywords, *word);
	return 0;
}

static void check_against_memmem(const char *original, size_t len)
{
	/* Of the exact size, so that the sanitizer sees a read past the end. */
	char *text = memcpy(xcalloc(len, 1), original, len);
	const char *first = NULL;
	uint64_t found_families = 0;

	for (size_t i = 0; families[i]; i++) {
		for (const char *const *word = families[i]->keywords; word && *word; word++) {
			const char *found = memmem(text, len, *word, strlen(*word));

			if (found && (!first || found < first))
				first = found;
			found_families |= (uint64_t) !!found << i;
		}
	}
	assert_ptr_equal(keywords_find(text, len), first);
	assert_int_equal(keywords_families(text, len), found_families);
	free(text);
}

static void a_keyword_is_found_wherever_it_stands(void **state)
{
	char text[300];

	(void)state;
	vec_for_each(keyword, &keywords) {
		size_t len = strlen(*keyword);

		for (size_t at = 0; at + len <= sizeof(text); at++) {
			memset(text, '~', sizeof(text));
			memcpy(text + at, *keyword, len);
			assert_ptr_equal(keywords_find(text, at + len), text + at);
			assert_ptr_equal(keywords_find(text, sizeof(text)), text + at);
		}
	}
}

/* Pieces of keywords make their entries move, and the first keyword must still be the answer. */
static void near_misses_hide_no_keyword(void **state)
{
	struct buffer text = {};
	uint64_t seed = 1;

	(void)state;
	for (int round = 0; round < 1500; round++) {
		const char *common = keywords.at[round % keywords.len];

		text.len = 0;
		for (size_t i = random_below(&seed, 400); i; i--)
			buffer_printf(&text, "%s~%.*s~", common + 1, (int)strlen(common) - 1,
				      common);
		keywords_families(buffer_text(&text), text.len);

		text.len = 0;
		for (size_t i = 1 + random_below(&seed, 30); i; i--) {
			const char *word = random_below(&seed, 4) ?
						   keywords.at[random_below(&seed, keywords.len)] :
						   common;

			buffer_add_text(&text, word + !!random_below(&seed, 5));
		}
		check_against_memmem(text.data, text.len);
	}
	buffer_free(&text);
	a_keyword_is_found_wherever_it_stands(state);
}

static void a_pattern_at_the_start_matches_as_in_a_search(void **state)
{
	static const char *const patterns[] = {
		"a b", "(?i) ab",    "(?i: A ) b | \\d", "a? b",    "x*",      "(?= a ) \\w b",
		"^ b", "(?<! a ) b", "[^a] b",		 "\\xe9 b", ".*? b $", "$",
	};
	static const char *const texts[] = {
		"", "ab", "Ab", "AB", "b", "7", "xab", "\351b", "\nb"
	};

	(void)state;
	for (size_t p = 0; p < ARRAY_SIZE(patterns); p++) {
		for (size_t t = 0; t < ARRAY_SIZE(texts); t++) {
			size_t len = strlen(texts[t]);
			struct match searched, at_start;
			bool expected =
				pattern_find(patterns[p], texts[t], len, len + 1, &searched) &&
				searched.start == texts[t];

			assert_int_equal(pattern_find(patterns[p], texts[t], len, 0, &at_start),
					 expected);
			if (expected)
				assert_ptr_equal(at_start.end, searched.end);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_keyword_is_found_wherever_it_stands),
		cmocka_unit_test(near_misses_hide_no_keyword),
		cmocka_unit_test(a_pattern_at_the_start_matches_as_in_a_search),
	};

	return cmocka_run_group_tests(tests, list_keywords, NULL);
}
