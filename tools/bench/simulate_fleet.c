/*
 * simulate_fleet URL|FOLDER FIRST END SECONDS SECONDS_IN_INSERT
 *
 * Plays the agents of the made-up hosts from FIRST to before END. Each has 8 busy adapters and 8
 * ranks, in rings of 512 hosts that are the jobs 4242 and up. Half a minute before the end, a
 * firmware hangs in job 4242, and a rank of job 4243 has been slow for as long. An insert has a
 * host's events of so many seconds, or with 0 all that fit. One in 20 of the former is sent twice,
 * as after a lost answer.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "fleet/batch.h"
#include "store/writer.h"
#include "util/diag.h"

#define EPOCH (1900000000 * SEC)
#define ADAPTERS 8
#define QPS_OF_RANK 4
#define HOSTS_IN_JOB 512
#define HUNG_HOST 300
#define SLOW_HOST 520
#define TRAFFIC_SECONDS 5
#define RESENT_EVERY 20
#define ATTEMPTS 100

static struct clickhouse store;
static struct batch batch;
static struct writer *writer; /* for a folder */
static struct {
	int64_t events, inserts, bytes, retries;
} total;

static struct {
	int number;
	int64_t time;
	char name[32], job[16];
} host;

/* The same in every run, and as hard to compress as real counts. */
static int64_t chance(int64_t below)
{
	uint64_t mixed = host.time * 0x9e3779b97f4a7c15 + host.number * 0xc2b2ae3d27d4eb4f;

	mixed = (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9;
	return (mixed ^ mixed >> 29) % below;
}

static void insert(void)
{
	struct buffer why = {};

	for (int attempt = 1; batch_send(&batch, &store, &why); attempt++, why.len = 0) {
		if (attempt == ATTEMPTS)
			die("%s", buffer_text(&why));
		total.retries++;
		sleep(1);
	}
	buffer_free(&why);
}

static void send_batch(bool may_resend)
{
	if (!batch.events)
		return;
	batch_seal(&batch);
	insert();
	if (++total.inserts % RESENT_EVERY == 0 && may_resend)
		insert();
	total.bytes += batch.gzipped.len;
	batch_clear(&batch);
}

static void emit(struct event *event)
{
	host.time += 1 + chance(20 * USEC);
	event->time = EPOCH + host.time;
	event_set(event, F_TS, event->time);
	event_set(event, F_UPTIME, (86400 + host.number) * SEC + host.time);
	event_set_text(event, F_HOST, host.name);
	if (writer)
		writer_add(writer, event, EPOCH);
	else
		batch_add(&batch, event, EPOCH, false);
	total.events++;
}

static void emit_plain(enum kind kind)
{
	struct event event;

	event_init(&event, kind, LEVEL_INFO);
	emit(&event);
}

static void set_adapter(struct event *event, int adapter)
{
	static char dev[] = "mlx5_0", netdev[] = "ens0np0", pci[] = "0000:0a:00.0";

	dev[5] = netdev[3] = pci[5] = (char)('0' + adapter);
	event_set_text(event, F_DEV, dev);
	event_set_text(event, F_NETDEV, netdev);
	event_set_text(event, F_PCI, pci);
	event_set(event, F_PORT, 1);
}

static void set_rank(struct event *event, int rank)
{
	static char cgroup[64];

	snprintf(cgroup, sizeof(cgroup), "/system.slice/slurmstepd.scope/job_%s/task_%d", host.job,
		 rank);
	event_set(event, F_PID, 41000 + 17 * host.number + rank);
	event_set_text(event, F_COMM, "python3");
	event_set(event, F_UID, 1000);
	event_set_text(event, F_CGROUP, cgroup);
	event_set_text(event, F_JOB, host.job);
	event_set(event, F_RANK, host.number % HOSTS_IN_JOB * ADAPTERS + rank);
	event_set(event, F_WORLD_SIZE, (int64_t)HOSTS_IN_JOB * ADAPTERS);
}

/* The even QPs lead to the next host, and the odd ones to the one before. */
static int peer_of(int qp)
{
	return host.number / HOSTS_IN_JOB * HOSTS_IN_JOB +
	       (host.number + (qp % 2 ? HOSTS_IN_JOB - 1 : 1)) % HOSTS_IN_JOB;
}

static void init_qp_event(struct event *event, enum kind kind, int rank, int qp)
{
	static char local[32], peer[32];

	event_init(event, kind, LEVEL_INFO);
	set_adapter(event, rank);
	set_rank(event, rank);
	event_set(event, F_QPN, 256 + qp);
	event_set(event, F_QP_ID, (0x4dac190000 + rank) << 24 | (256 + qp));
	if (kind == EV_QP_CREATE)
		return;
	snprintf(local, sizeof(local), "10.%d.%d.%d", rank, host.number / 256, host.number % 256);
	snprintf(peer, sizeof(peer), "10.%d.%d.%d", rank, peer_of(qp) / 256, peer_of(qp) % 256);
	event_set_text(event, F_LOCAL, local);
	event_set_text(event, F_PEER, peer);
	event_set(event, F_PEER_QPN, 256 + (qp ^ 1));
}

static void emit_start(void)
{
	static const char *const states[] = { "RESET", "INIT", "RTR", "RTS" };
	struct event event;

	emit_plain(EV_TRACE_START);
	for (int rank = 0; rank < ADAPTERS; rank++) {
		event_init(&event, EV_HOST_FACTS, LEVEL_INFO);
		set_adapter(&event, rank);
		event_set_text(&event, F_FW_VER, "28.39.1002");
		emit(&event);
		for (int qp = 0; qp < QPS_OF_RANK; qp++) {
			init_qp_event(&event, EV_QP_CREATE, rank, qp);
			event_set_text(&event, F_QP_TYPE, "RC");
			emit(&event);
			for (size_t to = 1; to < ARRAY_SIZE(states); to++) {
				init_qp_event(&event, EV_QP_STATE, rank, qp);
				event_set_text(&event, F_FROM, states[to - 1]);
				event_set_text(&event, F_TO, states[to]);
				emit(&event);
			}
		}
	}
}

static void emit_traffic(bool has_slow_rank)
{
	struct event event;

	for (int adapter = 0; adapter < ADAPTERS; adapter++) {
		event_init(&event, EV_TRAFFIC, LEVEL_INFO);
		set_adapter(&event, adapter);
		event_set(&event, F_INTERVAL_MS, 4995 + chance(10));
		event_set(&event, F_TX_BYTES, 90000000000 + chance(1000000000));
		event_set(&event, F_RX_BYTES, 90000000000 + chance(999999937));
		event_set(&event, F_PACKETS, 44000000 + chance(500000));
		event_set_text(&event, F_VIA, "counter");
		emit(&event);
	}
	for (int rank = 0; rank < ADAPTERS; rank++) {
		event_init(&event, EV_TRAFFIC, LEVEL_INFO);
		set_rank(&event, rank);
		event_set(&event, F_INTERVAL_MS, 4995 + chance(10));
		event_set(&event, F_SENDS, 170000 + chance(2000));
		event_set(&event, F_RECEIVES, 170000 + chance(1999));
		event_set(&event, F_POLLING_PCT, (has_slow_rank && !rank ? 5 : 60) + chance(11));
		emit(&event);
	}
}

/* @second counts from the hang. */
static void emit_failure(int64_t second)
{
	struct event event;

	if (host.number == HUNG_HOST && (second == 2 || second == 4 || second == 6)) {
		event_init(&event, EV_HEALTH_MISS, second == 6 ? LEVEL_ERROR : LEVEL_WARN);
		set_adapter(&event, 0);
		event_set(&event, F_MISS_COUNT, second / 2);
		event_set(&event, F_WINDOW_MS, 6000);
		emit(&event);
	}
	for (int qp = 0; second == 8 && qp < QPS_OF_RANK; qp++) {
		if (peer_of(qp) != HUNG_HOST)
			continue;
		init_qp_event(&event, EV_CQ_ERROR, 0, qp);
		event.level = LEVEL_ERROR;
		event_set_text(&event, F_WC_STATUS, "RETRY_EXC_ERR");
		emit(&event);
	}
}

static void play_host(int64_t seconds, int64_t seconds_in_insert)
{
	for (int64_t second = 0; second < seconds; second++) {
		host.time = second * SEC + host.number * USEC;
		if (!second)
			emit_start();
		if (second % 60 == 0)
			emit_plain(EV_TRACE_HEARTBEAT);
		if (second % TRAFFIC_SECONDS == TRAFFIC_SECONDS - 1)
			emit_traffic(host.number == SLOW_HOST && second >= seconds - 30);
		emit_failure(second - (seconds - 30));
		if (batch_is_full(&batch) ||
		    (seconds_in_insert && (second + 1) % seconds_in_insert == 0))
			send_batch(seconds_in_insert);
	}
}

static void open_recording(const char *folder)
{
	char *path = xasprintf("%s/%s.rdt", folder, host.name);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	if (fd < 0)
		die("cannot create %s: %m", path);
	writer = writer_new(fd);
	free(path);
}

int main(int argc, char **argv)
{
	if (argc != 6)
		die("usage: simulate_fleet URL|FOLDER FIRST END SECONDS SECONDS_IN_INSERT");
	if (is_store_url(argv[1]) && clickhouse_open(&store, argv[1]))
		return STATUS_FAILED;
	for (host.number = strtol(argv[2], NULL, 10); host.number < strtol(argv[3], NULL, 10);
	     host.number++) {
		snprintf(host.name, sizeof(host.name), "gpu%04d", host.number);
		snprintf(host.job, sizeof(host.job), "%d", 4242 + host.number / HOSTS_IN_JOB);
		if (!is_store_url(argv[1]))
			open_recording(argv[1]);
		play_host(strtol(argv[4], NULL, 10), strtol(argv[5], NULL, 10));
		if (writer && writer_close(writer))
			die("cannot write to %s", argv[1]);
	}
	send_batch(false);
	printf("{\"events\":%" PRId64 ",\"inserts\":%" PRId64 ",\"bytes\":%" PRId64
	       ",\"retries\":%" PRId64 "}\n",
	       total.events, total.inserts, total.bytes, total.retries);
	return 0;
}
