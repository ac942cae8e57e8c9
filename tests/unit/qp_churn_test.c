/* What is remembered of QPs that come and go, also when some of their records are lost. */
#include "fixture.h"
#include "trace/reader/qp.h"
#include "trace/reader/records.h"

/* The sanitizer has this, but gcc has no header for it. */
size_t allocated_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes");

static struct traced_host host;
static struct event last; /* only its numbers stay valid */
static int64_t counts[KIND_COUNT];

static void take(void *context, struct event *event)
{
	(void)context;
	last = *event;
	counts[event->kind]++;
}

static void submit(enum record_type type, uint32_t qpn, uint32_t pid)
{
	struct modify_record record = {
		{ uptime_now(), type, 1 },
		{ .qpn = qpn, .type = 2, .port = 1, .owner = { pid } },
		.attributes = { .mask = ATTR_STATE, .state = QP_INIT },
	};

	host_handle_record(&host, &record.head);
}

static void live(uint32_t first, uint32_t end)
{
	for (uint32_t qpn = first; qpn < end; qpn++) {
		submit(REC_QP_CREATED, qpn, 41);
		submit(REC_QP_MODIFIED, qpn, 41);
		submit(REC_QP_DESTROYED, qpn, 41);
	}
}

static int start(void **state)
{
	(void)state;
	memset(counts, 0, sizeof(counts));
	host_init(&host, &(struct sink){ take });
	return 0;
}

static int stop(void **state)
{
	(void)state;
	host_free(&host);
	return 0;
}

static void memory_is_flat_over_100000_lives_and_the_latest_are_still_known(void **state)
{
	(void)state;
	live(2, 20000);

	size_t warm = allocated_bytes();

	live(20000, 100002);
	assert_in_range(allocated_bytes(), 1, warm + (1 << 20));
	assert_int_equal(counts[EV_QP_CREATE], 100000);
	assert_int_equal(counts[EV_QP_DESTROY], 100000);
	assert_non_null(qp_find(&host, host_device(&host, 1), 97000, 1));
}

static void a_qp_whose_creation_was_lost_is_not_taken_for_an_earlier_one(void **state)
{
	(void)state;
	live(7, 8);

	int64_t first = event_number(&last, F_QP_ID, 0);

	submit(REC_QP_MODIFIED, 7, 41);

	int64_t second = event_number(&last, F_QP_ID, 0);

	assert_int_not_equal(second, first);
	/* Now its end is lost too. */
	submit(REC_QP_DESTROYED, 7, 42);
	assert_int_equal(event_number(&last, F_PID, 0), 42);
	assert_int_not_equal(event_number(&last, F_QP_ID, 0), second);
	assert_int_equal(counts[EV_QP_EXISTING], 2);
}

static void begin_and_exit(uint32_t qpn, uint32_t pid, bool exits)
{
	host_handle_record(&host, &(struct process_record){ { uptime_now(), REC_PROCESS_NAMED },
							    pid,
							    .comm = HELPER_NAME }
					   .head);
	submit(REC_QP_CREATED, qpn, pid);
	if (exits)
		host_handle_record(
			&host,
			&(struct exit_record){ { uptime_now(), REC_PROCESS_EXITED }, pid }.head);
}

static void a_qp_ends_with_its_process_only_if_its_own_end_can_have_been_lost(void **state)
{
	(void)state;
	begin_and_exit(7, 41, true);
	begin_and_exit(8, 42, false);
	host.last_loss = uptime_now() + 1;
	begin_and_exit(9, 43, true);
	host_tick(&host, uptime_now() + 60 * SEC);
	assert_int_equal(counts[EV_QP_DESTROY], 0);

	host_tick(&host, uptime_now() + 400 * SEC);
	host_tick(&host, uptime_now() + 800 * SEC);
	assert_int_equal(counts[EV_QP_DESTROY], 1);
	assert_int_equal(event_number(&last, F_QPN, 0), 7);
	assert_in_range(event_number(&last, F_WINDOW_MS, 0), 400000, 460000);
	assert_null(qp_find(&host, host_device(&host, 1), 7, 1));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(memory_is_flat_over_100000_lives_and_the_latest_are_still_known),
		TEST(a_qp_ends_with_its_process_only_if_its_own_end_can_have_been_lost),
		TEST(a_qp_whose_creation_was_lost_is_not_taken_for_an_earlier_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
