/*
 * sustained file|flight PATH EVENTS RATE: records synthetic QP lives, which another process submits
 * to the real ring buffer at RATE events a second, by the path that `record` or `record --keep`
 * takes. At RATE 0 the producer goes as fast as the recorder does. Prints JSON.
 */
#include "tools/bench/sustained.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "event/filter.h"
#include "incident/engine.h"
#include "store/flight.h"
#include "store/writer.h"
#include "trace/probe/record_queue.h"
#include "trace/probe/sizing.h"
#include "trace/reader/records.h"
#include "util/diag.h"

#define FLIGHT_SIZE (1 << 30)

struct recorder {
	struct traced_host host;
	struct writer *writer; /* or else these two */
	struct engine *engine;
	struct flight *flight;
	int64_t origin, events;
};

static void on_event(void *context, struct event *event)
{
	struct recorder *recorder = context;

	if (!recorder->origin)
		recorder->origin = event->time;
	event_set_elapsed(event, recorder->origin);
	if (!filter_matches(NULL, event))
		return;
	if (recorder->writer) {
		writer_add(recorder->writer, event, recorder->origin);
	} else {
		engine_take(recorder->engine, event);
		flight_add(recorder->flight, event);
	}
	recorder->events += event->kind != EV_QP_EXISTING; /* it stands in for lost ones */
}

static void on_incident(void *context, const struct incident_change *change)
{
	(void)context;
	die("these healthy QPs made an incident: %s", causes[change->cause].name);
}

static void flush(struct recorder *recorder)
{
	int64_t now = recorder->host.boot_time + uptime_now();

	if (recorder->writer) {
		writer_flush(recorder->writer);
	} else {
		flight_tick(recorder->flight, now);
		engine_tick(recorder->engine, now, on_incident, NULL);
	}
}

static void open_output(struct recorder *recorder, const char *kind, const char *path)
{
	if (strcmp(kind, "flight") != 0) {
		int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

		if (fd < 0)
			die("cannot create %s: %m", path);
		recorder->writer = writer_new(fd);
		return;
	}
	recorder->engine = engine_new_live(NULL);
	recorder->flight =
		flight_open(&(struct flight_setup){ path, FLIGHT_SIZE,
						    .model = engine_model(recorder->engine) },
			    clock_now(CLOCK_REALTIME));
	if (!recorder->flight || flight_start(recorder->flight))
		exit(STATUS_FAILED);
}

static void on_record(void *host, const struct record *record)
{
	host_handle_record(host, record);
}

static void name_devices_and_processes(struct traced_host *host)
{
	for (unsigned int i = 0; i < DEVICES; i++) {
		struct device_record device = { { 0, REC_DEVICE_NAMED, i + 1 }, .is_mlx5 = true };

		snprintf(device.name, sizeof(device.name), "mlx5_%u", i);
		snprintf(device.bus_name, sizeof(device.bus_name), "0000:%02x:00.0", 0x18 + i);
		host_handle_record(host, &device.head);
	}
	for (unsigned int i = 0; i < PROCESSES; i++) {
		struct process_record process = {
			{ 0, REC_PROCESS_NAMED },
			FIRST_PID + i,
			1000,
			"train",
			.cgroup = "job_4711\0slurmstepd.scope\0system.slice",
			.cgroup_len = sizeof("job_4711\0slurmstepd.scope\0system.slice"),
		};

		host_handle_record(host, &process.head);
	}
}

/* To the @nth of the CPUs that we may use. */
static void pin(int nth)
{
	cpu_set_t allowed, one;

	CPU_ZERO(&one);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && !nth--)
			CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		die("this needs two CPUs: one records, and one produces");
}

static void sleep_until(int64_t uptime)
{
	clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME,
			&(struct timespec){ uptime / SEC, uptime % SEC }, NULL);
}

static _Noreturn void produce(int program, uint32_t lives, double rate)
{
	pin(0);

	int64_t started = uptime_now();

	for (struct order order = { 0, !rate }; order.first_life < lives;) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &order, .ctx_size_in = sizeof(order));
		double events = (double)order.first_life * EVENTS_PER_LIFE;

		if (rate)
			sleep_until(started + (int64_t)(events / rate * SEC));
		if (bpf_prog_test_run_opts(program, &run))
			die("cannot run the producer: %s", strerror(errno));
		if (run.retval)
			usleep(200);
		else
			order.first_life += LIVES_PER_RUN;
	}
	_exit(0);
}

static struct bpf_object *load_producer(const char *program_path)
{
	char *path = xasprintf("%s.bpf.o", program_path);
	struct bpf_object *object = bpf_object__open(path);

	if (object)
		size_maps(object);
	if (!object || bpf_object__load(object))
		die("cannot load %s, which needs root: %s", path, strerror(errno));
	free(path);
	return object;
}

static void record_until_exit(struct recorder *recorder, struct record_queue *ring, int producer)
{
	int64_t next_flush = 0;
	int status = 0;

	for (bool ended = false; !ended;) {
		ended = waitpid(producer, &status, WNOHANG);
		poll(&(struct pollfd){ record_queue_fd(ring), POLLIN }, 1, ended ? 0 : 100);
		record_queue_drain(ring);
		host_tick(&recorder->host, uptime_now());
		if (uptime_now() >= next_flush) {
			next_flush = uptime_now() + FLUSH_INTERVAL;
			flush(recorder);
		}
	}
	if (status ||
	    (recorder->writer ? writer_close(recorder->writer) : flight_stop(recorder->flight)))
		die("the producer or the writer has failed");
}

int main(int argc, char **argv)
{
	if (argc != 5)
		die("usage: sustained file|flight PATH EVENTS RATE");

	uint32_t lives =
		strtoull(argv[3], NULL, 10) / EVENTS_PER_LIFE / LIVES_PER_RUN * LIVES_PER_RUN;
	struct bpf_object *object = load_producer(argv[0]);
	struct recorder recorder = {};
	struct record_queue *ring = record_queue_new(
		bpf_object__find_map_fd_by_name(object, "records"), on_record, &recorder.host);
	struct shared shared;

	if (!ring || lives < QPS_ALIVE)
		die("cannot map the ring buffer, or too few events");
	open_output(&recorder, argv[1], argv[2]);
	host_init(&recorder.host, &(struct sink){ on_event, &recorder });
	name_devices_and_processes(&recorder.host);

	int64_t started = uptime_now(), cpu_before = clock_now(CLOCK_PROCESS_CPUTIME_ID);
	int producer = fork();

	if (producer < 0)
		die("cannot fork: %s", strerror(errno));
	if (!producer)
		produce(bpf_program__fd(bpf_object__find_program_by_name(object, "produce")), lives,
			strtod(argv[4], NULL));
	pin(1);
	record_until_exit(&recorder, ring, producer);
	if (bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(object, "shared"), &(__u32){ 0 },
				&shared))
		die("cannot read the losses: %s", strerror(errno));
	printf("{\"produced\":%" PRIu64 ",\"written\":%" PRId64
	       ",\"lost\":%llu,\"seconds\":%f,\"cpu_seconds\":%f}\n",
	       (uint64_t)lives * EVENTS_PER_LIFE - QPS_ALIVE, recorder.events, shared.lost_records,
	       (double)(uptime_now() - started) / SEC,
	       (double)(clock_now(CLOCK_PROCESS_CPUTIME_ID) - cpu_before) / SEC);
	return 0;
}
