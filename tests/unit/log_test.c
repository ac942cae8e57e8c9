/* The log parser's cases, each in a few lines. log_samples_test.c has the families' messages. */
#include "log_fixture.h"

#define MISS "mlx5_core 0000:3b:00.0: device's health compromised - reached miss count"

static void every_framing_is_taken_off(void **state)
{
	static const char *const framings[][2] = {
		{ "[   12.500000] ", " uptime=12.500000" },
		{ "[12.500000][  T123] ", " uptime=12.500000" },
		{ "<3>[   12.500000] ", " uptime=12.500000" },
		{ "kern  :err   : [   12.500000] ", " uptime=12.500000" },
		{ "[   12.500000 <    0.000100>] ", " uptime=12.500000" },
		{ "3,801,12500000,-;", " uptime=12.500000" },
		{ "[   12.500000] n1 kernel: ", " uptime=12.500000 host=n1" },
		{ "n1: [   12.500000] ", " uptime=12.500000 host=n1" },
		{ "[Sat Feb  2 03:04:05 2030] ",
		  " ts=2030-02-02T03:04:05.000000000Z ts_guessed=1" },
		{ "[Feb 2 03:04] ", " ts=2030-02-02T03:04:00.000000000Z ts_guessed=1" },
		{ "2030-02-02T03:04:05,250000+01:00 ", " ts=2030-02-02T02:04:05.250000000Z" },
		{ "2030-02-02T03:04:05-0800 n1 kernel: ",
		  " ts=2030-02-02T11:04:05.000000000Z host=n1" },
		{ "Sat 2030-02-02 03:04:05 UTC n1 kernel: ",
		  " ts=2030-02-02T03:04:05.000000000Z host=n1" },
		{ "<3>1 2030-02-02T03:04:05Z n1 kernel - - - ",
		  " ts=2030-02-02T03:04:05.000000000Z host=n1" },
		{ "1900000000.500000 n1 kernel: ", " ts=2030-03-17T17:46:40.500000000Z host=n1" },
		{ "messages.log:41:Feb  2 03:04:05 n1 kernel: [12.500000] ",
		  " ts=2030-02-02T03:04:05.000000000Z uptime=12.500000 host=n1 ts_guessed=1" },
		{ "Okt 02 03:04:05 n1 kernel: ",
		  " ts=2029-10-02T03:04:05.000000000Z host=n1 ts_guessed=1" },
		{ "févr. 02 03:04:05 n1 kernel: ",
		  " ts=2030-02-02T03:04:05.000000000Z host=n1 ts_guessed=1" },
		{ " 2月 02 03:04:05 n1 kernel: ",
		  " ts=2030-02-02T03:04:05.000000000Z host=n1 ts_guessed=1" },
		{ "[Sa Mär  2 03:04:05 2030] ", " ts=2030-03-02T03:04:05.000000000Z ts_guessed=1" },
		{ "Xyz 02 03:04:05 n1 kernel: ", " host=n1" },
		{ "1900000000500\t2030-03-17T17:46:40.500Z\t",
		  " ts=2030-03-17T17:46:40.500000000Z" },
		{ "[9999-12-31 00:00:00] ", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(framings); i++) {
		char *line = xasprintf("%s" MISS, framings[i][0]);
		char *expected =
			xasprintf("health.miss error%s log_text=" MISS "\n", framings[i][1]);

		check_log(line,
			  (struct reading){
				  .shown = SHOW(F_TS, F_UPTIME, F_HOST, F_TS_GUESSED, F_LOG_TEXT) },
			  expected);
		free(expected);
		free(line);
	}
}

static void years_and_zones_are_given_or_guessed(void **state)
{
	const char *log = "Dec 31 23:59:59 n1 kernel: " MISS "\nJan  1 00:00:01 n1 kernel: " MISS
			  "\nJul  1 00:00:00 n1 kernel: " MISS;
	const enum field *shown = SHOW(F_TS, F_TS_GUESSED);

	(void)state;
	check_log(log, (struct reading){ { "+02:00" }, .shown = shown },
		  "health.miss error ts=2029-12-31T21:59:59.000000000Z ts_guessed=1\n"
		  "health.miss error ts=2029-12-31T22:00:01.000000000Z ts_guessed=1\n"
		  "health.miss error ts=2030-06-30T22:00:00.000000000Z ts_guessed=1\n");
	assert_true(log_zone_valid("-0530") && log_zone_valid("UTC"));
	assert_false(log_zone_valid("Mars/Olympus") || log_zone_valid("") ||
		     log_zone_valid("Europe"));
	if (!log_zone_valid("Europe/Berlin"))
		skip(); /* no tzdata */
	check_log(log, (struct reading){ { "Europe/Berlin", 2020 }, .shown = shown },
		  "health.miss error ts=2020-12-31T22:59:59.000000000Z\n"
		  "health.miss error ts=2020-12-31T23:00:01.000000000Z\n"
		  "health.miss error ts=2021-06-30T22:00:00.000000000Z\n");
	assert_string_equal(getenv("TZ"), "UTC");
}

static void lines_without_dates_get_clocks(void **state)
{
	struct reading reading = { .shown = SHOW(F_T, F_TS) };

	(void)state;
	check_log(MISS "\n[50.000] " MISS "\n" MISS "\n[49.900] " MISS "\n[3.000] " MISS
		       "\nn2: [60.000] " MISS,
		  reading,
		  "health.miss error 1@0\nhealth.miss error 1@50\nhealth.miss error 1@50\n"
		  "health.miss error 1@49\nhealth.miss error 2@3\nhealth.miss error 3@60\n");
	check_log(MISS "\n2030-03-17T17:46:40Z " MISS "\n" MISS, reading,
		  "health.miss error 0@1900000000\n"
		  "health.miss error 0@1900000000 ts=2030-03-17T17:46:40.000000000Z\n"
		  "health.miss error 0@1900000000\n");
}

static void a_record_stops_at_an_unrelated_line(void **state)
{
	(void)state;
	check_log("iser: iser_err_comp: command failure: local protection error (4) vend_err 5\n"
		  "connection1:0: detected conn error (1011)\n"
		  "mlx5_core 0000:3b:00.0: MLX5 is up\n"
		  "the backup failed\n",
		  (struct reading){ .shown = SHOW(F_VENDOR_ERR) }, "cq.error error vendor_err=5\n");
	check_log("[1.000] " MISS "\ncq completion failed status 4\n",
		  (struct reading){ .shown = SHOW(F_LINE) },
		  "health.miss error line=1\ncq.error error line=2\n");
}

static void messages_explain_what_codes_do_not(void **state)
{
	(void)state;
	check_log(
		"mlx5_core 0000:3b:00.0: Port module event[error]: module 0, Cable error, Bus stuck\n"
		"mlx5_core 0000:3b:00.0: frobnication failed\n",
		(struct reading){ .shown = SHOW(F_MESSAGE) },
		"health.cable error message=the cable or module failed: its management bus is stuck\n"
		"log.unknown warn message=mlx5_core 0000:3b:00.0: frobnication failed\n");
}

static void what_editors_do_to_a_paste_is_undone(void **state)
{
	(void)state;
	check_log(
		"[500.100000] " MISS " [  500.200000] usb 1-1: reset [500.300000]\n"
		"mlx5_core 0000:3b:00.0: 0000:3b:00.0:poll_health:90:(pid 0): Fatal error 3 detected\n",
		(struct reading){ .shown = SHOW(F_UPTIME) },
		"health.miss error uptime=500.100000\nhealth.fatal fatal uptime=500.300000\n");
	check_log("NCCL WARN NET/IB : Got completion from peer [192.0.2.7](http://192.0.2.7/)<40> "
		  "with error 12, opcode 0, len 0, vendor err 129\n",
		  (struct reading){ .shown = SHOW(F_PEER_OOB) },
		  "cq.error error peer_oob=192.0.2.7\n");
}

static void a_port_is_empty_only_at_the_drivers_start(void **state)
{
	struct reading reading = { .shown = SHOW(F_LINE) };

	(void)state;
	check_log("[9.100] mlx5_core 0000:3b:00.0: firmware version: 22.39.1002\n"
		  "[9.200] mlx5_core 0000:3b:00.0: Port module event: module 0, Cable unplugged\n"
		  "[9.300] mlx5_core 0000:3b:00.1 eth1: Link down\n"
		  "[9.400] mlx5_core 0000:3b:00.1: Port module event: module 1, Cable unplugged\n",
		  reading,
		  "host.facts info line=1\nhealth.cable info line=2\n"
		  "async info line=3\nhealth.cable warn line=4\n");
}

static void only_rdma_cores_functions_are_verbs(void **state)
{
	(void)state;
	check_log("ibv_devinfo failed\n\nrdma_rxe module load failed\n\nibv_reg_mr() failed\n",
		  (struct reading){ .shown = SHOW(F_VERB) },
		  "log.unknown warn\nlog.unknown warn\nverb.error error verb=reg_mr\n");
}

static void a_programs_healthy_log_is_a_log(void **state)
{
	static const char *const lines[] = {
		"rdma.c:2900:nvmf_rdma_listen: *NOTICE*: *** NVMe/RDMA Target Listening ***\n",
		"I0304 10:00:00.300000   90 rdma_context.cpp:400] Find best gid index: 3\n",
		" local address: LID 0x02 QPN 0x0032 PSN 0x1234\n",
		"gpu1:50:60 [0] NCCL INFO Connected all rings\n",
		"[rank3]: step 100, loss 2.5\n",
		"[hpc4:700:0] parser.c:1900 UCX  INFO  UCX_* env variable: UCX_TLS=rc\n",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		struct reading reading = {};
		char *events = read_log(lines[i], &reading);

		assert_string_equal(events, "");
		assert_int_equal(reading.summary.families, LOG_FAMILY_APPLICATION);
		free(events);
	}
}

static void a_bundle_has_files_that_are_not_logs(void **state)
{
	const enum field *shown = SHOW(F_LINE);

	(void)state;
	check_log(MISS, (struct reading){ .member = "b.tar:dmesg", .shown = shown },
		  "health.miss error line=1\n");
	assert_true(log_name_is_unlikely("b.tar:notes.md") && !log_name_is_unlikely("b.tar:dmesg"));
	check_log("Raise it if you see a remote access error.\nsvcrdma: fix an overflow\n",
		  (struct reading){ .member = "b.tar:README" }, "");
}

static void the_summary_counts_and_names_families(void **state)
{
	struct reading reading = {};

	(void)state;
	free(read_log("[1.000] usb 1-1: reset\n", &reading));
	assert_int_equal(reading.summary.families, LOG_FAMILY_KERNEL);
	assert_int_equal(reading.summary.recognised, 0);
	free(read_log("it ended with IBV_WC_REM_OP_ERR\n", &reading));
	assert_int_equal(reading.summary.families, LOG_FAMILY_APPLICATION);
	free(read_log("hello\ncq completion failed status 4\nmlx5_core 0000:3b:00.0: it failed\n",
		      &reading));
	assert_int_equal(reading.summary.families, LOG_FAMILY_APPLICATION);
	assert_int_equal(reading.summary.lines, 3);
	assert_int_equal(reading.summary.recognised, 1);
	assert_int_equal(reading.summary.unknown, 1);
}

static void sockets_are_a_fault_only_between_nodes_and_unasked(void **state)
{
#define NCCL(host, text) host ":7:7 [0] NCCL INFO " text "\n"
#define SOCKETS NCCL("n1", "Using network Socket")
	static const char *const logs[][2] = {
		{ SOCKETS, "error" },
		{ SOCKETS NCCL("n1", "comm 0x1 rank 0 nRanks 2 nNodes 1 localRanks 2"), "info" },
		{ SOCKETS NCCL("n1", "comm 0x1 rank 0 nranks 2 cudaDev 0 - Init COMPLETE"),
		  "info" },
		{ SOCKETS NCCL("n1", "comm 0x1 rank 0 nRanks 2 nNodes 1 localRanks 2")
			  NCCL("n1", "comm 0x2 rank 0 nRanks 4 nNodes 2 localRanks 2"),
		  "error" },
		{ SOCKETS NCCL("n1", "Channel 00 : 1[0] -> 0[0] [receive] via NET/Socket/0")
			  NCCL("n1", "comm 0x1 rank 0 nranks 2 cudaDev 0 - Init COMPLETE"),
		  "error" },
		{ NCCL("n1", "NCCL_IB_DISABLE set by environment to 1.")
			  SOCKETS NCCL("n1", "comm 0x2 rank 0 nRanks 4 nNodes 2 localRanks 2"),
		  "info" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(logs); i++) {
		char *expected = xasprintf("app.status %s status=tcp_fallback\n", logs[i][1]);

		check_log(logs[i][0], (struct reading){ .shown = SHOW(F_STATUS) }, expected);
		free(expected);
	}
}

static void an_exception_counts_only_if_a_job_fails_of_it(void **state)
{
	struct reading reading = { .shown = SHOW(F_STATUS) };

	(void)state;
	check_log("ValueError: no\n", reading, "");
	check_log(NCCL("n1", "Connected all rings") "OSError: busy\n", reading, "");
	check_log("ValueError: no\nsrun: error: n1: task 0: Exited with exit code 1\n", reading,
		  "app.status error status=process_exit\napp.status warn status=process_exit\n");
	check_log("[rank1]: torch.distributed.DistBackendError: NCCL error\n", reading,
		  "log.unknown warn\n");
}

static void ranks_may_write_into_each_others_lines(void **state)
{
#define FAILS(host) \
	host ":7:9 [0] net_ib.cc:1 NCCL WARN NET/IB : Got completion with error 12, opcode 0, len 0, vendor err 129"
	(void)state;
	check_log(
		NCCL("n2", "Connected all rings") "n1:7:7 [0] NCCL INFO set by environm" FAILS(
			"n2") "\nn1:7:7 [0] NCCL INFO set by environm" FAILS("n3") "\nn1:7:7 [0] NC[rank4]: ValueError: no\n",
		(struct reading){ .shown = SHOW(F_HOST, F_RANK) },
		"cq.error error host=n2\ncq.error error\napp.status error rank=4\n");
}

static void a_posts_title_and_prose_are_no_evidence(void **state)
{
#define POST \
	"\n\nHi all, we see a remote access error when RDMA is under load, and the job\nfails soon after with RDMA errors\n\n"
	struct reading reading = { .shown = SHOW(F_LINE) };

	(void)state;
	check_log("transport retry counter exceeded on ConnectX-6" POST, reading, "");
	check_log("device's health compromised" POST "[1.000] " MISS, reading,
		  "health.miss error line=6\n");
	check_log(MISS POST, reading, "health.miss error line=1\n");
}

static void a_listing_of_ports_is_a_fault_only_without_an_active_one(void **state)
{
#define LINK(dev, state) "link " dev "/1 state " state " physical_state POLLING\n"
	struct reading reading = { .shown = SHOW(F_DEV, F_STATUS) };

	(void)state;
	check_log(LINK("mlx5_0", "DOWN") LINK("mlx5_1", "ACTIVE"), reading,
		  "async info dev=mlx5_0\n");
	check_log(LINK("mlx5_0", "DOWN") LINK("mlx5_0", "ACTIVE"), reading,
		  "async error dev=mlx5_0\n");
	check_log(LINK("mlx5_0", "DOWN"), reading,
		  "app.status error dev=mlx5_0 status=no_device\n");
}

static void another_devices_iommu_fault_is_none_of_ours(void **state)
{
	(void)state;
	check_log(
		"[1.000] mlx5_core 0000:3b:00.0: E-Switch: Enable\n"
		"[2.000] DMAR: [INTR-REMAP] Request device [f0:1f.0] fault index 0x0 [fault reason 0x25] Blocked\n",
		(struct reading){}, "");
}

static void live_records_come_out_at_once_and_dumps_at_a_flush(void **state)
{
	struct reading reading = { .shown = SHOW(F_SYND) };
	uint32_t next_clock = 1;
	struct log_parser *parser = log_parser_new("/dev/kmsg", &reading.options, &next_clock,
						   &(struct sink){ add_event, &reading });

	(void)state;
	for (int round = 0; round < 2; round++) {
		reading.events.len = 0;
		log_parser_line(parser, "3,1,5000000,-;" MISS "\n SUBSYSTEM=pci\n");
		log_parser_line(
			parser,
			"3,2,5000001,-;mlx5_core 0000:3b:00.0: synd 0x9: firmware CRC error\n");
		assert_string_equal(buffer_text(&reading.events), "health.miss error\n");
		log_parser_flush(parser);
		assert_string_equal(buffer_text(&reading.events),
				    "health.miss error\nhealth.syndrome error synd=9\n");
	}
	log_parser_line(parser, "3,3,5000002,-;mlx5_0:dump_cqe:1:(pid 0): dump error cqe");
	log_parser_free(parser);
	buffer_free(&reading.events);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_framing_is_taken_off),
		cmocka_unit_test(years_and_zones_are_given_or_guessed),
		cmocka_unit_test(lines_without_dates_get_clocks),
		cmocka_unit_test(a_record_stops_at_an_unrelated_line),
		cmocka_unit_test(messages_explain_what_codes_do_not),
		cmocka_unit_test(what_editors_do_to_a_paste_is_undone),
		cmocka_unit_test(a_port_is_empty_only_at_the_drivers_start),
		cmocka_unit_test(only_rdma_cores_functions_are_verbs),
		cmocka_unit_test(a_programs_healthy_log_is_a_log),
		cmocka_unit_test(a_bundle_has_files_that_are_not_logs),
		cmocka_unit_test(the_summary_counts_and_names_families),
		cmocka_unit_test(sockets_are_a_fault_only_between_nodes_and_unasked),
		cmocka_unit_test(an_exception_counts_only_if_a_job_fails_of_it),
		cmocka_unit_test(ranks_may_write_into_each_others_lines),
		cmocka_unit_test(a_posts_title_and_prose_are_no_evidence),
		cmocka_unit_test(a_listing_of_ports_is_a_fault_only_without_an_active_one),
		cmocka_unit_test(another_devices_iommu_fault_is_none_of_ours),
		cmocka_unit_test(live_records_come_out_at_once_and_dumps_at_a_flush),
	};

	setenv("TZ", "UTC", true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
