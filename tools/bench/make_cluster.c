/*
 * make_cluster FOLDER HOSTS RECORDED QPS EVENTS SECONDS few|all
 *
 * Writes the recordings of the first RECORDED of a made-up cluster's HOSTS, with QPS and EVENTS
 * between them, in chunks as short as a live recorder's. Every host is connected to every other.
 * With "few" a firmware hangs, a link falls and one QP fails by itself; with "all" every QP does.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>

#include "store/writer.h"
#include "util/diag.h"

#define EPOCH (1900000000 * SEC)
#define ADAPTERS 4
#define PROCESSES 8
/* A QP is connected, has trouble getting through, is reset, and is connected again. */
#define SESSION_STEPS 16
#define SETUP_STEPS 6
#define ENDING_STEPS 4
#define RETRY_TIME (4 * SEC)
#define HEARTBEAT (2 * SEC)
#define OUTAGE (10 * SEC)
#define HUNG_HOST 1
#define UNPLUGGED_HOST 2

enum ending {
	ORDERLY,
	NO_ANSWER,
	NO_ACCESS
};

struct qp {
	int64_t connection, start, end;
	int side, peer, adapter;
	enum ending ending;
};

/* One event to come. Those of no QP have their kind for a step. */
struct plan {
	int64_t time;
	int32_t qp, step;
};

static struct {
	int64_t hosts, recorded, qps, steps, length;
	bool all_fail;
	int64_t hang, link_loss, access_error;
} cluster;

static struct {
	int number;
	char name[32];
	VEC(struct qp) qps;
	VEC(struct plan) plans;
} host;

/* The same for both ends of a connection. */
static int64_t chance(int64_t subject, int64_t aspect, int64_t below)
{
	uint64_t mixed = subject * 0x9e3779b97f4a7c15 + aspect * 0xc2b2ae3d27d4eb4f;

	mixed = (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9;
	return (mixed ^ mixed >> 29) % MAX(below, 1);
}

static void plan(int64_t time, int32_t qp, int32_t step)
{
	*vec_push(&host.plans) = (struct plan){ time, qp, step };
}

static int64_t time_of_step(const struct qp *qp, int64_t step)
{
	int64_t middle = cluster.steps - 1 - ENDING_STEPS, place = (step - 1) % SESSION_STEPS;
	int64_t pace = (qp->end - RETRY_TIME - qp->start) / (middle + 1);
	int64_t jitter = chance(2 * qp->connection + qp->side, step, TIME_LIMIT);

	if (step > middle)
		return qp->end + (step - middle) * MSEC + jitter % MSEC;
	if (place >= SETUP_STEPS)
		return qp->start + step * pace + jitter % pace;

	int64_t haste = MIN(pace, MSEC);

	return qp->start + (step - place - 1) * pace + pace + place * haste + jitter % haste;
}

static void plan_qp(int64_t connection, int side, int peer)
{
	struct qp qp = { connection, .side = side, .peer = peer,
			 .adapter = chance(connection, -1, ADAPTERS) };

	qp.start = SEC + chance(connection, -2, cluster.length / 10);
	qp.end = cluster.length - SEC - chance(connection, -3, cluster.length / 20);
	if (cluster.all_fail) {
		qp.ending = NO_ACCESS;
		qp.end -= chance(connection, -4, cluster.length / 2);
	} else if (qp.adapter == 0 && (host.number == HUNG_HOST || peer == HUNG_HOST)) {
		qp.ending = NO_ANSWER;
		qp.end = cluster.hang + RETRY_TIME + chance(connection, -4, SEC);
	} else if (qp.adapter == 1 && (host.number == UNPLUGGED_HOST || peer == UNPLUGGED_HOST)) {
		qp.ending = NO_ANSWER;
		qp.end = cluster.link_loss + RETRY_TIME + chance(connection, -4, SEC);
	} else if (connection == 3) {
		qp.ending = NO_ACCESS;
		qp.end = cluster.access_error;
	}
	for (int32_t step = 0; step < cluster.steps; step++)
		plan(time_of_step(&qp, step), host.qps.len, step);
	vec_append(&host.qps, qp);
}

static int compare_plans(const void *a, const void *b)
{
	return COMPARE(((const struct plan *)a)->time, ((const struct plan *)b)->time);
}

static void plan_host(void)
{
	host.qps.len = host.plans.len = 0;
	for (int64_t i = 0; i < cluster.qps * cluster.hosts / cluster.recorded / 2; i++) {
		int client = i % cluster.hosts;
		int server = (client + 1 + i / cluster.hosts % (cluster.hosts - 1)) % cluster.hosts;

		if (host.number == client || host.number == server)
			plan_qp(i, host.number == server, client + server - host.number);
	}
	plan(0, -1, EV_TRACE_START);
	for (int64_t second = 1; second * SEC < cluster.length; second++)
		if (!chance(host.number, second / 10, 5))
			plan(second * SEC + host.number * MSEC, -1, EV_CONGESTION);
	for (int miss = 1; !cluster.all_fail && host.number == HUNG_HOST && miss <= 3; miss++)
		plan(cluster.hang + miss * HEARTBEAT, -1, EV_HEALTH_MISS);
	for (int up = 0; !cluster.all_fail && host.number == UNPLUGGED_HOST && up < 2; up++)
		plan(cluster.link_loss + up * OUTAGE, -1, EV_ASYNC);
	plan(cluster.length, -1, EV_TRACE_END);
	vec_sort(&host.plans, compare_plans);
}

static void set_adapter(struct event *event, int adapter)
{
	static const char *const names[ADAPTERS][3] = { { "mlx5_0", "ens1np0", "0000:1a:00.0" },
							{ "mlx5_1", "ens2np0", "0000:4c:00.0" },
							{ "mlx5_2", "ens3np0", "0000:9b:00.0" },
							{ "mlx5_3", "ens4np0", "0000:cd:00.0" } };

	event_set_text(event, F_DEV, names[adapter][0]);
	event_set_text(event, F_NETDEV, names[adapter][1]);
	event_set_text(event, F_PCI, names[adapter][2]);
	event_set(event, F_PORT, 1);
	event_set_text(event, F_VIA, "probe");
}

static void describe_host_event(struct event *event, const struct plan *plan)
{
	static struct counter counters[] = { { "rp_cnp_handled" }, { "np_cnp_sent" }, {} };

	event->kind = plan->step;
	if (event->kind == EV_CONGESTION) {
		event->level = LEVEL_WARN;
		set_adapter(event, 2 + host.number % 2);
		for (int i = 0; counters[i].name; i++)
			counters[i].increase = 1 + chance(plan->time, host.number + i, 500);
		event_set_value(event, F_COUNTERS, (union value){ .counters = counters });
		event_set(event, F_INTERVAL_MS, 1000);
		event_set(event, F_WINDOW_MS, 1000);
		event_set_text(event, F_VIA, "counter");
	} else if (event->kind == EV_HEALTH_MISS) {
		event->level =
			plan->time == cluster.hang + 3 * HEARTBEAT ? LEVEL_ERROR : LEVEL_WARN;
		set_adapter(event, 0);
		event_set(event, F_MISS_COUNT, (plan->time - cluster.hang) / HEARTBEAT);
		event_set(event, F_WINDOW_MS, 6000);
	} else if (event->kind == EV_ASYNC) {
		event->level = plan->time == cluster.link_loss ? LEVEL_ERROR : LEVEL_INFO;
		set_adapter(event, 1);
		event_set_text(event, F_TYPE, event->level ? "PORT_ERR" : "PORT_ACTIVE");
	}
}

static int64_t qpn_of(const struct qp *qp, int side)
{
	return 256 + (2 * qp->connection + side) % 0xfff000;
}

static void set_identity(struct event *event, const struct qp *qp, bool is_connected)
{
	static char cgroup[64], local[32], peer[32];
	int process = chance(qp->connection, -5, PROCESSES);

	set_adapter(event, qp->adapter);
	event_set(event, F_QPN, qpn_of(qp, qp->side));
	event_set(event, F_QP_ID, (0x4dac190000 + qp->connection) << 24 | qpn_of(qp, qp->side));
	event_set(event, F_PID, 41000 + 17 * host.number + process);
	event_set_text(event, F_COMM, process ? "python3" : "dataloader");
	event_set(event, F_UID, 1000);
	snprintf(cgroup, sizeof(cgroup), "/system.slice/slurmstepd.scope/job_7311/task_%d",
		 process);
	event_set_text(event, F_CGROUP, cgroup);
	if (!is_connected)
		return;
	snprintf(local, sizeof(local), "10.%d.%d.%d", qp->adapter, host.number / 250,
		 host.number % 250 + 1);
	snprintf(peer, sizeof(peer), "10.%d.%d.%d", qp->adapter, qp->peer / 250,
		 qp->peer % 250 + 1);
	event_set_text(event, F_LOCAL, local);
	event_set_text(event, F_PEER, peer);
	event_set(event, F_PEER_QPN, qpn_of(qp, !qp->side));
}

static void set_move(struct event *event, const char *from, const char *to)
{
	event->kind = EV_QP_STATE;
	event_set_text(event, F_FROM, from);
	event_set_text(event, F_TO, to);
}

static void set_message(struct event *event, const struct qp *qp, enum kind kind, const char *type,
			const char *message)
{
	event->kind = kind;
	event_set_text(event, F_TYPE, type);
	event_set_text(event, F_MESSAGE, message);
	event_set(event, F_CM_ID, 0x4dac190000 + qp->connection);
	event_set(event, F_COMM_ID, chance(qp->connection, -6 - qp->side, UINT32_MAX));
	event_set(event, F_PEER_COMM_ID, chance(qp->connection, -7 + qp->side, UINT32_MAX));
	event_set(event, qp->side ? F_LOCAL_PORT : F_PEER_PORT, 7471);
	event_set(event, qp->side ? F_PEER_PORT : F_LOCAL_PORT, 32768 + qp->connection % 28000);
}

static void describe_session(struct event *event, const struct qp *qp, int session, int place)
{
	int64_t psn = chance(qp->connection, -8 - 2 * session - (qp->side ^ (place == 3)), 1 << 24);

	if (place == 0) {
		set_move(event, "RESET", "INIT");
		event_set(event, F_PKEY_INDEX, 0);
		event_set(event, F_ACCESS_FLAGS, 14);
	} else if (place == 1) {
		set_message(event, qp, qp->side ? EV_CM_RECV : EV_CM_SEND, "REQ", "a request");
	} else if (place == 2) {
		set_move(event, "INIT", "RTR");
		event_set(event, F_MTU, 4096);
		event_set(event, F_GID_INDEX, 3);
		event_set_text(event, F_GID_TYPE, "ROCE_V2");
		event_set(event, F_TCLASS, 106);
		event_set(event, F_HOP_LIMIT, 64);
		event_set(event, F_MIN_RNR_TIMER, 12);
		event_set(event, F_RQ_PSN, psn);
	} else if (place == 3) {
		set_move(event, "RTR", "RTS");
		event_set(event, F_TIMEOUT, 16);
		event_set(event, F_RETRY_CNT, 7);
		event_set(event, F_RNR_RETRY, 7);
		event_set(event, F_SQ_PSN, psn);
	} else if (place == 4) {
		set_message(event, qp, qp->side ? EV_CM_SEND : EV_CM_RECV, "REP", "acceptance");
	} else if (place == 5) {
		set_message(event, qp, EV_CM_EVENT, "ESTABLISHED", "connected");
	} else if (place < SESSION_STEPS - 1) {
		event->kind = chance(event->time, 0, 5) ? EV_QP_RETRANSMIT : EV_QP_RNR;
		event->level = LEVEL_WARN;
		event_set(event, F_COUNT, 1 + chance(event->time, 1, 4));
	} else {
		set_move(event, "RTS", "RESET");
	}
}

static void describe_ending(struct event *event, const struct qp *qp, int place)
{
	if (place == 0 && qp->ending == ORDERLY) {
		set_message(event, qp, EV_CM_EVENT, "DISCONNECTED", "disconnected");
	} else if (place == 0) {
		event->kind = EV_CQ_ERROR;
		event->level = LEVEL_ERROR;
		event_set_text(event, F_WC_STATUS,
			       qp->ending == NO_ANSWER ? "RETRY_EXC_ERR" : "REM_ACCESS_ERR");
		event_set(event, F_VENDOR_ERR, qp->ending == NO_ANSWER ? 0x81 : 0x88);
	} else if (place == 1) {
		set_move(event, "RTS", "ERR");
		event->level = qp->ending == ORDERLY ? LEVEL_INFO : LEVEL_WARN;
	} else if (place == 2) {
		event->kind = EV_CQ_ERROR;
		event_set_text(event, F_WC_STATUS, "WR_FLUSH_ERR");
		event_set(event, F_COUNT, 1 + chance(event->time, 0, 128));
	} else {
		event->kind = EV_QP_DESTROY;
		event_set_text(event, F_REASON, "call");
	}
}

static void describe_qp_event(struct event *event, const struct qp *qp, int step)
{
	int ending = cluster.steps - ENDING_STEPS, place = (step - 1) % SESSION_STEPS;

	set_identity(event, qp, step >= ending || place >= 2);
	if (step >= ending) {
		describe_ending(event, qp, step - ending);
	} else if (step) {
		describe_session(event, qp, (step - 1) / SESSION_STEPS, place);
	} else {
		event->kind = EV_QP_CREATE;
		event_unset(event, F_PORT);
		event_set_text(event, F_QP_TYPE, "RC");
		event_set_text(event, F_API, "verbs");
		event_set(event, F_SEND_CQN, 1024 + qp->connection % 512);
		event_set(event, F_RECV_CQN, 1024 + qp->connection % 512);
	}
}

static void write_host(const char *folder)
{
	char *path = xasprintf("%s/%s.rdt", folder, host.name);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	int64_t flushed = 0;
	struct event event;

	if (fd < 0)
		die("cannot create %s: %m", path);

	struct writer *writer = writer_new(fd);

	vec_for_each(plan, &host.plans) {
		if (plan->time - flushed >= FLUSH_INTERVAL) {
			writer_flush(writer);
			flushed = plan->time;
		}
		event_init(&event, EV_NONE, LEVEL_INFO);
		event.time = EPOCH + plan->time;
		event_set(&event, F_TS, event.time);
		event_set(&event, F_UPTIME, (86400 + host.number) * SEC + plan->time);
		event_set_text(&event, F_HOST, host.name);
		if (plan->qp < 0)
			describe_host_event(&event, plan);
		else
			describe_qp_event(&event, &host.qps.at[plan->qp], plan->step);
		writer_add(writer, &event, EPOCH);
	}
	if ((errno = -writer_close(writer)))
		die("cannot write %s: %m", path);
	free(path);
}

/* Prints what a benchmark checks its answers against. */
int main(int argc, char **argv)
{
	int64_t *const numbers[] = { &cluster.hosts, &cluster.recorded, &cluster.qps,
				     &cluster.steps, &cluster.length };
	size_t events = 0, qps = 0, failed = 0;

	if (argc != 8)
		die("usage: make_cluster FOLDER HOSTS RECORDED QPS EVENTS SECONDS few|all");
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if ((*numbers[i] = strtoll(argv[2 + i], NULL, 10)) <= 0)
			die("'%s' is no positive number", argv[2 + i]);
	cluster.steps /= cluster.qps;
	if (cluster.hosts < 4 || cluster.hosts > 10000 || cluster.recorded > cluster.hosts ||
	    cluster.steps < SESSION_STEPS || cluster.length < 60)
		die("it takes 4 to 10,000 hosts, %d events a QP and 60 seconds", SESSION_STEPS);
	cluster.length *= SEC;
	cluster.all_fail = !strcmp(argv[7], "all");
	cluster.hang = cluster.length * 3 / 10;
	cluster.link_loss = cluster.length * 6 / 10;
	cluster.access_error = cluster.length * 9 / 10;

	for (; host.number < cluster.recorded; host.number++) {
		snprintf(host.name, sizeof(host.name), "gpu%03d", host.number + 1);
		plan_host();
		write_host(argv[1]);
		events += host.plans.len;
		qps += host.qps.len;
		vec_for_each(qp, &host.qps)
			failed += qp->ending != ORDERLY;
	}
	printf("{\"events\":%zu,\"qps\":%zu,\"failed\":%zu}\n", events, qps, failed);
	return 0;
}
