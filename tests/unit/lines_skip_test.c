/* Skipping must lose no wanted line and miscount none, whether one thread reads or two. */
#include "fixture.h"

#include <fcntl.h>
#include <sys/param.h>

#include "input/file/lines.h"
#include "input/file/walk.h"

#define WANTED "wanted"
#define KEEP 3
#define BLOCK STREAM_BLOCK_SIZE
/* Far more than is read ahead. */
#define LARGE (64 * BLOCK)

struct scene {
	struct buffer text;
	VEC(size_t) starts; /* of each line, and then the end */
	int fd;
	bool is_read_ahead;
	void (*disturb)(struct scene *scene, struct stream *stream); /* after the first line */
	size_t readable;					     /* if not all of the text */
	long given;
	struct unread_list unread;
};

static const char *find_wanted(const char *text, size_t len)
{
	return memmem(text, len, WANTED, strlen(WANTED));
}

static void add_line(struct scene *scene, size_t padding, const char *word, const char *ending)
{
	if (!scene->starts.len)
		vec_append(&scene->starts, 0);
	memset(buffer_reserve(&scene->text, padding), 'a' + scene->starts.len % 20, padding);
	scene->text.len += padding;
	buffer_printf(&scene->text, "%s%s", word, ending);
	vec_append(&scene->starts, scene->text.len);
}

static void add_lines(struct scene *scene, size_t until, const char *ending)
{
	for (uint64_t seed = until; scene->text.len < until;)
		add_line(scene, random_below(&seed, 200), random_below(&seed, 300) ? "" : WANTED,
			 ending);
}

static void check_line(const struct scene *scene, long number, const char *line, size_t len)
{
	size_t start = scene->starts.at[number - 1], end = scene->starts.at[number];
	const char *expected = scene->text.data + start;

	while (end > start && strchr("\r\n", scene->text.data[end - 1]))
		end--;
	assert_int_equal(len, MIN(end, scene->readable) - start);
	assert_memory_equal(line, expected, len);
}

/* None of the lines after @last and before @next is wanted, nor are the next few. */
static void check_skipped(const struct scene *scene, long last, long next)
{
	const size_t *starts = scene->starts.at;

	assert_true(next - 1 + KEEP < (long)scene->starts.len);
	assert_null(find_wanted(scene->text.data + starts[last],
				starts[next - 1 + KEEP] - starts[last]));
}

static int read_lines(struct stream *stream, void *context)
{
	struct scene *scene = context;
	long last = 0;
	size_t len;

	if (!scene->is_read_ahead)
		stream->origin.file = NULL;

	struct lines *lines = lines_open(stream);

	lines_peek(lines);
	lines_search(lines, find_wanted);
	for (const char *line; (line = lines_next(lines, &len)); scene->given++) {
		long number = lines_number(lines);

		check_line(scene, number, line, len);
		if (number > last + 1)
			check_skipped(scene, last, number);
		if (!last && scene->disturb)
			scene->disturb(scene, stream);
		last = number;
		lines_skip(lines, KEEP);
	}
	lines_close(lines);
	assert_true(scene->starts.at[last - 1] < scene->readable &&
		    scene->starts.at[last] >= scene->readable);
	return 0;
}

static void read_file(struct scene *scene, size_t size, int (*visit)(struct stream *, void *))
{
	scene->fd = memfd_create("log", MFD_CLOEXEC);
	scene->readable = scene->readable ?: scene->text.len;
	scene->given = 0;
	assert_int_equal(write_all(scene->fd, scene->text.data, size), 0);

	char *path = xasprintf("/proc/self/fd/%d", scene->fd);

	assert_int_equal(walk_input(path, &scene->unread, visit, scene), 0);
	free(path);
	close(scene->fd);
}

static void free_scene(struct scene *scene)
{
	buffer_free(&scene->text);
	vec_free(&scene->starts);
	unread_free(&scene->unread);
}

static void check_both_ways(struct scene *scene, size_t size)
{
	read_file(scene, size, read_lines);

	long given = scene->given;

	assert_in_range(given, 1, scene->starts.len / 10);
	scene->is_read_ahead = true;
	read_file(scene, size, read_lines);
	assert_int_equal(scene->given, given);
	assert_int_equal(scene->unread.files.len, 0);
	free_scene(scene);
}

static void a_block_may_end_anywhere_in_a_word_or_a_line_end(void **state)
{
	static const char *const endings[] = { "\n", "\r\n" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		struct scene scene = {};

		for (size_t block = 1; block <= 40; block++) {
			add_lines(&scene, block * BLOCK - 300, endings[i]);
			add_line(&scene, block * BLOCK - scene.text.len - block % 10, WANTED,
				 endings[i]);
		}
		check_both_ways(&scene, scene.text.len);
	}
}

static void a_line_may_be_longer_than_a_block(void **state)
{
	struct scene scene = {};

	(void)state;
	add_lines(&scene, LARGE / 2, "\n");
	add_line(&scene, 3 * BLOCK, WANTED, "\n");
	add_lines(&scene, LARGE, "\n");
	check_both_ways(&scene, scene.text.len);
}

static void a_file_may_end_with_a_block_and_without_a_line_end(void **state)
{
	(void)state;
	for (size_t size = LARGE - 1; size <= LARGE + 1; size++) {
		struct scene scene = {};

		add_lines(&scene, size - 300, "\n");
		add_line(&scene, size - scene.text.len - strlen(WANTED), WANTED, "");
		check_both_ways(&scene, size);
	}
}

static void resize(struct scene *scene, struct stream *stream)
{
	(void)stream;
	assert_int_equal(
		pwrite(scene->fd, scene->text.data + LARGE, scene->text.len - LARGE, LARGE),
		scene->text.len - LARGE);
	assert_int_equal(ftruncate(scene->fd, scene->readable), 0);
}

static void a_file_that_shrinks_or_grows_is_read_to_its_new_end(void **state)
{
	static const size_t sizes[] = { LARGE / 2, LARGE / 2 + 1000, LARGE + 5 * BLOCK / 2 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct scene scene = { .disturb = resize, .readable = sizes[i] };

		add_lines(&scene, LARGE + 3 * BLOCK, "\n");
		check_both_ways(&scene, LARGE);
	}
}

static int skip_all_and_fail(struct stream *stream, void *context)
{
	struct lines *lines = lines_open(stream);
	int folder = open("/", O_RDONLY | O_CLOEXEC);

	(void)context;
	lines_peek(lines);
	dup2(folder, stream->origin.fd);
	close(folder);
	lines_search(lines, find_wanted);
	while (lines_next(lines, NULL))
		lines_skip(lines, KEEP);
	lines_close(lines);
	assert_true(stream->failed);
	return 0;
}

static void a_read_that_fails_is_reported(void **state)
{
	struct scene scene = {};

	(void)state;
	add_lines(&scene, LARGE, "\n");
	read_file(&scene, scene.text.len, skip_all_and_fail);
	assert_int_equal(scene.unread.total[UNREAD_DAMAGED], 1);
	assert_string_equal(scene.unread.files.at[0].reason, "reading it failed: Is a directory");
	free_scene(&scene);
}

static int stop_at_once(struct stream *stream, void *context)
{
	struct lines *lines = lines_open(stream);

	(void)context;
	lines_peek(lines);
	lines_search(lines, find_wanted);
	lines_close(lines);
	assert_int_equal(stream->offset, BLOCK);
	return 0;
}

static void the_reader_may_stop_early(void **state)
{
	struct scene scene = {};

	(void)state;
	add_lines(&scene, LARGE, "\n");
	read_file(&scene, scene.text.len, stop_at_once);
	free_scene(&scene);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_block_may_end_anywhere_in_a_word_or_a_line_end),
		cmocka_unit_test(a_line_may_be_longer_than_a_block),
		cmocka_unit_test(a_file_may_end_with_a_block_and_without_a_line_end),
		cmocka_unit_test(a_file_that_shrinks_or_grows_is_read_to_its_new_end),
		cmocka_unit_test(a_read_that_fails_is_reported),
		cmocka_unit_test(the_reader_may_stop_early),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
