#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "chunk_fixture.h"
#include "fixture.h"
#include "store/reader.h"
#include "store/writer.h"

#define CHUNKS 4

/* A recording in memory, with where each chunk ends, in its bytes and in its events' lines. */
struct sample {
	struct buffer bytes, lines;
	size_t byte_ends[CHUNKS + 1], line_ends[CHUNKS + 1];
};

static const struct selection everything;
static struct sample sample;
static struct buffer found;
static struct reader reader;
static VEC(int) open_files;

static void read_back(int fd, struct buffer *bytes)
{
	size_t size = lseek(fd, 0, SEEK_END);

	bytes->len = 0;
	assert_int_equal(pread(fd, buffer_reserve(bytes, size), size, 0), size);
	bytes->len = size;
	close(fd);
}

/* Takes over @fd until drain(). */
static int add_file(struct merge *merge, int fd)
{
	reader.merge = merge;
	vec_append(&open_files, fd);
	return reader_add(&reader,
			  &(struct recording_source){ "x.rdt", fd, .size = lseek(fd, 0, SEEK_END),
						      .is_required = true });
}

static int add_input(struct merge *merge, const void *bytes, size_t len)
{
	int fd = memfd_create("test", 0);

	assert_int_equal(write_all(fd, bytes, len), 0);
	return add_file(merge, fd);
}

static void close_inputs(struct merge *merge)
{
	merge_free(merge);
	reader_free(&reader);
	reader = (struct reader){};
	while (open_files.len)
		close(open_files.at[--open_files.len]);
}

static void drain(struct merge *merge, const struct selection *wanted)
{
	found.len = 0;
	for (struct event *event; (event = merge_next(merge, wanted));)
		describe(&found, event);
	buffer_text(&found);
	close_inputs(merge);
}

/* Leaves the events in `found`. */
static int read_bytes(const void *bytes, size_t len, const struct selection *wanted)
{
	struct merge merge = MERGE_INIT;
	int result = add_input(&merge, bytes, len);

	drain(&merge, wanted);
	return result;
}

static void write_random(struct sample *to, uint64_t seed, size_t per_chunk)
{
	int fd = memfd_create("test", 0);
	struct writer *writer = writer_new(dup(fd));
	int64_t time = EPOCH;
	struct event event;

	to->lines.len = 0;
	for (size_t chunk = 1; chunk <= CHUNKS; chunk++) {
		writer_flush(writer);
		to->byte_ends[chunk - 1] = writer_size(writer);
		for (size_t i = 0; i < per_chunk; i++) {
			random_event(&seed, &event);
			event.time = time += random_below(&seed, 3) * random_below(&seed, SEC);
			assert_int_equal(writer_add(writer, &event, EPOCH), 0);
			describe(&to->lines, &event);
		}
		to->line_ends[chunk] = to->lines.len;
	}
	assert_int_equal(writer_close(writer), 0);
	read_back(fd, &to->bytes);
	to->byte_ends[CHUNKS] = to->bytes.len;
	buffer_text(&to->lines);
}

static int small_sample(void **state)
{
	(void)state;
	write_random(&sample, 1, 3);
	messages();
	return 0;
}

/* `found` is the sample without the chunks from @first to before @end. */
static void assert_found_all_but(size_t first, size_t end)
{
	char *expected = xasprintf("%.*s%s", (int)sample.line_ends[first], sample.lines.data,
				   sample.lines.data + sample.line_ends[end]);

	assert_string_equal(found.data, expected);
	free(expected);
}

static size_t chunk_at(size_t offset)
{
	size_t chunk = 0;

	while (sample.byte_ends[chunk + 1] <= offset)
		chunk++;
	return chunk;
}

static void any_events_come_back(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 30; seed++) {
		write_random(&sample, seed, 1 + seed * 5);
		assert_int_equal(read_bytes(sample.bytes.data, sample.bytes.len, &everything), 0);
		assert_string_equal(found.data, sample.lines.data);
		assert_string_equal(messages(), "");
	}
}

static void more_than_a_chunk_holds_comes_back(void **state)
{
	int fd = memfd_create("test", 0);
	struct writer *writer = writer_new(dup(fd));
	struct merge merge = MERGE_INIT;
	struct event event, *read;
	int64_t count = 0;

	(void)state;
	event_init(&event, EV_QP_RNR, LEVEL_WARN);
	for (event.time = 0; event.time <= CHUNK_MAX_EVENTS; event.time++) {
		event_set(&event, F_COUNT, event.time);
		writer_add(writer, &event, 0);
	}
	assert_int_equal(writer_close(writer), 0);
	assert_int_equal(add_file(&merge, fd), 0);
	while ((read = merge_next(&merge, &everything)))
		assert_int_equal(event_number(read, F_COUNT, -1), count++);
	assert_int_equal(count, CHUNK_MAX_EVENTS + 1);
	close_inputs(&merge);
}

static void texts_from_one_reused_buffer_come_back_for_many_qps(void **state)
{
	int fd = memfd_create("test", 0);
	struct writer *writer = writer_new(dup(fd));
	struct buffer lines = {};
	struct event event;
	char text[16];

	(void)state;
	event_init(&event, EV_QP_STATE, LEVEL_INFO);
	for (event.time = 0; event.time < 20000; event.time++) {
		snprintf(text, sizeof(text), "%d", (int)(event.time / 2 % 3000));
		event_set_text(&event, F_COMM, text);
		event_set_text(&event, F_TO, text);
		event_set(&event, F_QPN, event.time / 3);
		writer_add(writer, &event, 0);
		describe(&lines, &event);
	}
	assert_int_equal(writer_close(writer), 0);
	read_back(fd, &sample.bytes);
	assert_int_equal(read_bytes(sample.bytes.data, sample.bytes.len, &everything), 0);
	assert_string_equal(found.data, buffer_text(&lines));
	buffer_free(&lines);
}

static void a_cut_anywhere_leaves_the_whole_chunks(void **state)
{
	(void)state;
	for (size_t len = 1; len < sample.bytes.len; len++) {
		size_t whole = chunk_at(len);

		assert_true(looks_like_recording(sample.bytes.data, len));
		assert_int_equal(read_bytes(sample.bytes.data, len, &everything),
				 whole ? 0 : -EINVAL);
		assert_found_all_but(whole, CHUNKS);
		assert_contains(messages(),
				whole ? "x.rdt: it is incomplete" : "no part of it is intact");
	}
}

static void a_changed_byte_costs_only_its_chunk(void **state)
{
	static const uint8_t changes[] = { 0x01, 0x80, 0xff };

	(void)state;
	for (size_t at = 0; at < sample.bytes.len; at++) {
		for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
			sample.bytes.data[at] ^= changes[i];
			assert_true(looks_like_recording(sample.bytes.data, sample.bytes.len));
			assert_int_equal(
				read_bytes(sample.bytes.data, sample.bytes.len, &everything), 0);
			assert_found_all_but(chunk_at(at), chunk_at(at) + 1);
			assert_contains(messages(), "warning: x.rdt: it is ");
			sample.bytes.data[at] ^= changes[i];
		}
	}
}

static void bytes_missing_from_the_middle_cost_only_their_chunk(void **state)
{
	struct buffer torn = {};

	(void)state;
	for (size_t at = sample.byte_ends[1]; at < sample.byte_ends[2]; at++) {
		torn.len = 0;
		buffer_add(&torn, sample.bytes.data, at);
		buffer_add(&torn, sample.bytes.data + sample.byte_ends[2],
			   sample.bytes.len - sample.byte_ends[2]);
		assert_int_equal(read_bytes(torn.data, torn.len, &everything), 0);
		assert_found_all_but(1, 2);
		assert_contains(messages(), "x.rdt: it is damaged at byte");
	}
	buffer_free(&torn);
}

static void a_damaged_copy_does_not_hide_a_good_one(void **state)
{
	struct merge merge = MERGE_INIT;

	(void)state;
	sample.bytes.data[sample.bytes.len - 1] ^= 1;
	add_input(&merge, sample.bytes.data, sample.bytes.len);
	sample.bytes.data[sample.bytes.len - 1] ^= 1;
	add_input(&merge, sample.bytes.data, sample.bytes.len);
	add_input(&merge, sample.bytes.data, sample.bytes.len);
	drain(&merge, &everything);
	assert_string_equal(found.data, sample.lines.data);
}

/* Spelt out from docs/reference/format.md, as a later release might write it. */
static const char later_kinds[] = "qp.create\0\0qp.teleport\0\1";
static const char later_columns[] = "\6train\0"	       /* strings */
				    "\3\0\5\5"	       /* times */
				    "\3\0\1\1"	       /* identities: a new one, then that again */
				    "\4\0\1\2\1"       /* shapes of the rows */
				    "\4"	       /* columns */
				    "comm\0\1\1\0"     /* text 0 */
				    "colour\0\7\1\1"   /* a new field, in a new encoding */
				    "cqn\0\0\3\16\2\3" /* 7, +1, -2 */
				    "mtu\0\1\2\0\0"    /* not the type that it has */
				    "\16"	       /* shapes */
				    "\0\0\1\0"
				    "\1\0\2\3\4\0"
				    "\2\1\3\0"
				    "what a later release appends";
static const struct chunk_header later_header = {
	.version = 1,
	.flags = CHUNK_IS_LAST | 0x8000,
	.event_count = 3,
	.kinds_size = sizeof(later_kinds) - 1,
	.raw_size = sizeof(later_columns) - 1,
	.first_time = 100,
	.last_time = 110,
};

static void unknown_kinds_fields_and_flags_are_skipped(void **state)
{
	(void)state;
	seal(&sample.bytes, later_header, later_kinds, later_columns);
	assert_int_equal(read_bytes(sample.bytes.data, sample.bytes.len, &everything), 0);
	assert_string_equal(found.data, "100 qp.create info comm=train cqn=7\n"
					"110 qp.create info comm=train cqn=6\n");
	assert_contains(messages(), "skipped 1 event of a kind that only a newer rdmatrace knows");
}

static void a_newer_version_is_refused(void **state)
{
	struct chunk_header header = later_header;

	(void)state;
	header.version = 2;
	seal(&sample.bytes, header, later_kinds, later_columns);
	assert_int_equal(read_bytes(sample.bytes.data, sample.bytes.len, &everything), -EINVAL);
	assert_string_equal(found.data, "");
	assert_contains(messages(),
			"x.rdt: it has format version 2, and this rdmatrace reads up to 1");
}

static void a_chunk_past_the_limits_is_not_unpacked(void **state)
{
	struct chunk_header *header;

	(void)state;
	seal(&sample.bytes, later_header, later_kinds, later_columns);
	header = (struct chunk_header *)sample.bytes.data;
	header->raw_size = CHUNK_MAX_BYTES + 1;
	header->header_crc = chunk_header_crc(header);
	assert_int_equal(read_bytes(sample.bytes.data, sample.bytes.len, &everything), -EINVAL);
	assert_contains(messages(), "no part of it is intact");
}

/* Checksums do not stop a stranger, so the sanitizers watch the decoder meet nonsense. */
static void nonsense_with_good_checksums_is_safe(void **state)
{
	struct chunk_header header;
	struct buffer chunk = {};
	size_t refused = 0;
	uint64_t seed = 7;

	(void)state;
	write_random(&sample, 2, 20);
	memcpy(&header, sample.bytes.data, sizeof(header));
	header.flags = CHUNK_IS_LAST;

	const char *kind_list = sample.bytes.data + sizeof(header);
	char *raw = xcalloc(header.raw_size, 1);

	for (size_t at = 0; at < header.raw_size; at++) {
		ZSTD_decompress(raw, header.raw_size, kind_list + header.kinds_size,
				header.stored_size);
		raw[at] = random_next(&seed);
		seal(&chunk, header, kind_list, raw);
		assert_int_equal(read_bytes(chunk.data, chunk.len, &everything), 0);
		refused += strstr(messages(), "is damaged") != NULL;
	}
	assert_in_range(refused, header.raw_size / 10, header.raw_size - 1);
	buffer_free(&chunk);
	free(raw);
}

static void skipping_chunks_loses_no_match(void **state)
{
	static const char *const filters[] = { "event=cq.*", "level>=fatal", "not event=qp.*",
					       "event=health.* or port>0",
					       "event=cm.* and level=warn" };
	struct buffer expected = {};
	size_t matches = 0;

	(void)state;
	for (uint64_t seed = 0; seed < 100; seed++) {
		struct selection wanted = {
			filter_parse(filters[seed % ARRAY_SIZE(filters)], &(struct filter_error){}),
			.since = { seed & 1, F_TS, TIME_LIMIT / 4 },
			.until = { seed & 2, F_T, 3 * SEC },
		};
		struct merge merge = MERGE_INIT;

		write_random(&sample, seed, 4);
		add_input(&merge, sample.bytes.data, sample.bytes.len);
		expected.len = 0;
		for (struct event *event; (event = merge_next(&merge, &everything));)
			if (selection_matches(&wanted, event))
				describe(&expected, event);
		close_inputs(&merge);
		read_bytes(sample.bytes.data, sample.bytes.len, &wanted);
		assert_string_equal(found.data, buffer_text(&expected));
		matches += expected.len > 0;
		filter_free(wanted.filter);
	}
	assert_true(matches > 20);
	buffer_free(&expected);
}

static void events_written_out_of_order_are_read_in_order(void **state)
{
	static const int64_t times[] = { 5, 9, 2, 7, 1 };
	int fd = memfd_create("test", 0);
	struct writer *writer = writer_new(dup(fd));
	struct event event;

	(void)state;
	event_init(&event, EV_ASYNC, LEVEL_INFO);
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		event.time = times[i];
		writer_add(writer, &event, 0);
	}
	writer_close(writer);
	read_back(fd, &sample.bytes);
	read_bytes(sample.bytes.data, sample.bytes.len, &everything);
	assert_string_equal(
		found.data,
		"1 async info\n2 async info\n5 async info\n7 async info\n9 async info\n");
}

static void a_full_disk_is_reported_and_its_losses_counted(void **state)
{
	struct writer *writer = writer_new(open("/dev/full", O_WRONLY));
	struct event event;

	(void)state;
	event_init(&event, EV_ASYNC, LEVEL_INFO);
	assert_int_equal(writer_add(writer, &event, 0), 0);
	assert_int_equal(writer_flush(writer), -ENOSPC);
	assert_int_equal(writer_add(writer, &event, 0), -ENOSPC);
	assert_int_equal(writer_lost(writer), 2);
	assert_int_equal(writer_close(writer), -ENOSPC);
}

static void a_list_gives_back_what_it_took_and_sorts_stably(void **state)
{
	struct buffer expected[3] = {};
	struct event_list list = {};
	struct event event;
	uint64_t seed = 3;

	(void)state;
	sample.lines.len = found.len = 0;
	for (size_t i = 0; i < 2000; i++) {
		size_t place = random_below(&seed, 3);

		random_event(&seed, &event);
		event.clock = place == 2;
		event.time = place == 1 ? EPOCH : -5;
		assert_int_equal(list_add(&list, &event), i);
		describe(&sample.lines, &event);
		describe(&expected[place], &event);
	}
	for (size_t i = 0; i < list_size(&list); i++) {
		list_get(&list, i, &event);
		assert_int_equal(list_time(&list, i, NULL), event.time);
		describe(&found, &event);
	}
	assert_string_equal(buffer_text(&found), buffer_text(&sample.lines));

	list_sort(&list);
	sample.lines.len = found.len = 0;
	for (size_t i = 0; i < list_size(&list); i++) {
		list_get(&list, i, &event);
		describe(&found, &event);
	}
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		buffer_add(&sample.lines, expected[i].data, expected[i].len);
		buffer_free(&expected[i]);
	}
	assert_string_equal(buffer_text(&found), buffer_text(&sample.lines));
	list_free(&list);
}

#define TEST(name) cmocka_unit_test_setup(name, small_sample)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(any_events_come_back),
		TEST(more_than_a_chunk_holds_comes_back),
		TEST(texts_from_one_reused_buffer_come_back_for_many_qps),
		TEST(a_cut_anywhere_leaves_the_whole_chunks),
		TEST(a_changed_byte_costs_only_its_chunk),
		TEST(bytes_missing_from_the_middle_cost_only_their_chunk),
		TEST(a_damaged_copy_does_not_hide_a_good_one),
		TEST(unknown_kinds_fields_and_flags_are_skipped),
		TEST(a_newer_version_is_refused),
		TEST(a_chunk_past_the_limits_is_not_unpacked),
		TEST(nonsense_with_good_checksums_is_safe),
		TEST(skipping_chunks_loses_no_match),
		TEST(events_written_out_of_order_are_read_in_order),
		TEST(a_full_disk_is_reported_and_its_losses_counted),
		TEST(a_list_gives_back_what_it_took_and_sorts_stably),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
