"""Whether the rank or path that holds a job up is named, on three guests and with real MPI."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from harness import Bench, Broken, benchmark, expect
from live_bench import LAB, NANOSECONDS_PER_INSTRUCTION, STEPS, Guest, booted, output_of

NODES = (1, 2, 3)
HOSTS = "node1,node2,node3"
DRIVERS: dict[str, list[str]] = {"the model": ["--nic"], "Soft-RoCE": []}
JUDGED_AFTER = 17  # seconds of a hang
HEALTHY_FOR = 25  # longer than it takes to judge a job's pace
REAL_CORE = 3e9  # instructions a second

Incident = dict[str, Any]


class Cluster:
    """Times are the host's, in seconds."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.folder = bench.build / "bench" / "cluster"
        self.fabric = self.folder / "fabric"
        self.guests = {node: Guest(self.folder / f"node{node}") for node in NODES}
        self.clock_error: dict[str, float] = {}

    def on(self, node: int, text: str) -> str:
        return self.guests[node].run(f"source {STEPS}/job.bash; {text}")

    def on_each(self, function: Callable[[int], object]) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(function, NODES))

    def boot(self, node: int, options: list[str], recorder: str) -> None:
        folder = self.guests[node].folder
        output_of(LAB, "start", *options, "--cpus", 1, "--fabric", self.fabric, "--node", node,
                  "--owner", os.getpid(), folder)
        self.on(node, f"rdma_up; start_recorder {recorder}; echo $EPOCHREALTIME >clock")
        clock = folder / "clock"
        self.clock_error[f"node{node}"] = float(clock.read_text()) - clock.stat().st_mtime

    def timed(self, node: int, text: str) -> float:
        return float(self.on(node, text)) - self.clock_error[f"node{node}"]

    def read(self, since: float, *command: str) -> str:
        done = subprocess.run(
            [str(self.bench.rdmatrace), *command, "--json", "--since",
             datetime.fromtimestamp(since, timezone.utc).isoformat(),
             *(str(guest.folder / "main.rdt") for guest in self.guests.values())],
            capture_output=True, text=True)
        if done.returncode > 1:
            raise Broken(done.stderr)
        return done.stdout

    def incidents(self, since: float) -> list[Incident]:
        found: list[Incident] = json.loads(self.read(since, "postmortem"))["incidents"]
        return found

    def times_of(self, since: float, condition: str) -> list[float]:
        events = map(json.loads, self.read(since, "dump", "-f", condition).splitlines())
        return [datetime.fromisoformat(event["ts"]).timestamp() - self.clock_error[event["host"]]
                for event in events]

    def path(self, a: int, b: int, fault: str) -> None:
        output_of(LAB, "path", self.fabric, a, b, fault)

    def start_job(self, options: str, hosts: str = HOSTS) -> None:
        nccl = output_of(LAB, "nccl").strip() if "--pattern nccl" in options else "-"
        self.on(1, f"start_job {nccl} {hosts} {options}")

    def end_job(self) -> float:
        """Returns a time from which nothing of that job is recorded."""
        self.on_each(lambda node: self.on(node, "end_job"))
        time.sleep(2)
        return time.time()


@contextmanager
def cluster_on(bench: Bench, driver: str, store_port: int = 0) -> Iterator[Cluster]:
    """Each guest records to a file, or runs an agent that ships to the store at that port."""
    options, recorder = DRIVERS[driver], "record -o main.rdt"
    if store_port:
        options = [*options, "--reach", str(store_port)]
        recorder = f"agent --ship clickhouse://203.0.113.100:{store_port}"
    cluster = Cluster(bench)
    os.environ["LAB_BUILD"] = str(bench.build)
    shutil.rmtree(cluster.folder, ignore_errors=True)
    try:
        cluster.on_each(lambda node: cluster.boot(node, options, recorder))
        yield cluster
    finally:
        for guest in cluster.guests.values():
            subprocess.run([LAB, "stop", guest.folder])


@dataclass
class Fault:
    began: float
    is_named_by: Callable[[Incident], bool]


def blames(node: int, rank: int) -> Callable[[Incident], bool]:
    def is_named_by(incident: Incident) -> bool:
        culprit = incident.get("culprit") or {}
        return (culprit.get("host"), culprit.get("rank")) == (f"node{node}", rank)
    return is_named_by


def stopped(cluster: Cluster, node: int, job: str) -> Fault:
    cluster.start_job(job)
    return Fault(cluster.timed(node, "stop_rank mpi_job"), blames(node, node - 1))


def misbehaving(cluster: Cluster, node: int, job: str, how: str) -> Fault:
    cluster.start_job(f"{job} --fault {how} --rank {node - 1} --wait-for /tmp/trigger")
    return Fault(cluster.timed(node, "trigger_fault"), blames(node, node - 1))


def blocked(cluster: Cluster, node: int, job: str) -> Fault:
    return misbehaving(cluster, node, job, "block")


def spinning(cluster: Cluster, node: int, job: str) -> Fault:
    return misbehaving(cluster, node, job, "spin")


def black_hole(cluster: Cluster, node: int, job: str) -> Fault:
    other = node % len(NODES) + 1

    def is_named_by(incident: Incident) -> bool:
        holdup = incident.get("holdup", {})
        if holdup.get("kind") != "path":
            return False
        wait, ends = holdup["waits"][0], {f"node{node}", f"node{other}"}
        if wait["stall"] != "unacknowledged":  # only a port's counters show it, at one end
            return wait["from"]["host"] in ends
        return {wait["from"]["host"], wait.get("to", {}).get("host")} == ends

    cluster.start_job(job)
    cluster.path(node, other, "cut")
    return Fault(time.time(), is_named_by)


def endless_rnr(cluster: Cluster, node: int, job: str) -> Fault:
    """UCX's flow control prevents it, so this is perftest, whose server stops."""
    number, started = int(time.time()), time.time()
    cluster.on(node, f"JOB={number} perftest 1")
    cluster.on(node % len(NODES) + 1, f"JOB={number} perftest 0 node{node}")
    while not cluster.times_of(started, f"event=traffic and job={number} and rank=0"):
        expect("whether perftest started in a minute", time.time() - started < 60, True)
        time.sleep(1)
    return Fault(cluster.timed(node, "stop_rank ib_send_bw"), blames(node, 1))


def describe(incidents: list[Incident]) -> str:
    return "; ".join(f"{each['cause']} ({each['confidence']}): {each['message']}"
                     for each in incidents) or "no incident"


@benchmark
def hangs(bench: Bench) -> None:
    """Five kinds of hang, over UCX and over NCCL's transport, on the model and on Soft-RoCE."""
    delays, right, wrongly_certain, runs = [], 0, 0, 0
    for driver in DRIVERS:
        with cluster_on(bench, driver) as cluster:
            for pattern in ("mixed", "nccl")[:bench.rounds or 2]:
                for cause in (stopped, blocked, spinning, black_hole, endless_rnr):
                    node, since = NODES[runs % len(NODES)], cluster.end_job()
                    fault = cause(cluster, node, f"--pattern {pattern} --compute 50 --seconds 900")
                    time.sleep(max(fault.began + JUDGED_AFTER - time.time(), 0))
                    found = cluster.incidents(since)
                    stalls = [each for each in cluster.times_of(since, "event=qp.stall")
                              if each > fault.began]
                    cluster.path(node, node % len(NODES) + 1, "ok")
                    runs += 1
                    delays.append(min(stalls, default=time.time()) - fault.began)
                    is_right = len(found) == 1 and fault.is_named_by(found[0])
                    right += is_right
                    wrongly_certain += any(each["confidence"] == "certain"
                                           and not fault.is_named_by(each) for each in found)
                    print(f"  {driver}, {pattern}, {cause.__name__} on node{node}: "
                          f"{delays[-1]:.1f} s, {'right' if is_right else 'WRONG'}: "
                          f"{describe(found)}",
                          flush=True)
    bench.figure("until a stall is recorded", delays, "s")
    bench.at_most("the longest of those", max(delays), 5, "s")
    bench.at_least(f"right culprits in {runs} runs", right, runs * 0.95)
    bench.at_most("wrong and certain", wrongly_certain, 0)


@benchmark
def stragglers(bench: Bench) -> None:
    """One rank makes its job three times slower."""
    delays = []
    for node, driver in enumerate(DRIVERS, 2):
        with cluster_on(bench, driver) as cluster:
            since = time.time()
            cluster.start_job("--pattern ring --size 4096 --compute 300 --seconds 900 --fault slow "
                              f"--slow 700 --rank {node - 1} --wait-for /tmp/trigger")
            time.sleep(HEALTHY_FOR)
            expect("incidents before the fault", describe(cluster.incidents(since)), "no incident")
            began = cluster.timed(node, "trigger_fault")
            while not (found := cluster.incidents(since)) and time.time() < began + 90:
                time.sleep(0.5)
            delays.append(time.time() - began)
            print(f"  {driver}: {describe(found)}", flush=True)
            expect("whether that rank is named", [(each["cause"], blames(node, node - 1)(each))
                                                  for each in found], [("straggler", True)])
    bench.figure("until it is named", delays, "s")
    bench.at_most("the longer of those", max(delays), 30, "s")


HEALTHY_JOBS = (
    (HOSTS, "--pattern mixed"),
    (HOSTS, "--pattern allreduce --size 1048576 --compute 200 --busy"),
    (HOSTS, "--pattern ring --size 8 --compute 1000"),
    (HOSTS, "--pattern mixed --compute 12000 --busy"),
    (HOSTS, "--pattern allreduce --compute 12000"),
    (HOSTS, "--pattern nccl --compute 100"),
    (HOSTS, "--pattern nccl --compute 6000 --busy"),
    ("node1,node1,node2,node3", "--pattern ring --compute 300"),
    (HOSTS, "--pattern mixed --compute 100 --fault spin --for 15"),
    (HOSTS, "--pattern mixed --compute 100 --fault checkpoint --at-step 20 --for 60"),
)


@benchmark
def healthy_jobs(bench: Bench) -> None:
    """Jobs that are busy, compute for long, or write a checkpoint, each from start to end."""
    alarms = runs = 0
    for driver in DRIVERS:
        with cluster_on(bench, driver) as cluster:
            for hosts, options in HEALTHY_JOBS[:bench.scaled(len(HEALTHY_JOBS))]:
                since = time.time()
                cluster.start_job(f"{options} --seconds {HEALTHY_FOR}", hosts)
                cluster.on(1, "wait_until -t 300 eval 'sleep 1; ! pgrep -x mpirun >/dev/null'")
                done = (cluster.guests[1].folder / "job").read_text().count('"done"')
                expect("ranks that ended well", done, hosts.count(",") + 1)
                cluster.end_job()
                found = cluster.incidents(since)
                expect("whether its traffic was seen",
                       bool(cluster.times_of(since, "event=traffic and rank=0")), True)
                runs += 1
                alarms += bool(found)
                print(f"  {driver}, {options}: {describe(found)}", flush=True)
    bench.at_most(f"runs with an incident, of {runs}", alarms, 0)


@benchmark
def watch_cost(bench: Bench) -> None:
    """The recorder and its helpers beside 10,000 busy QPs on the model, by instruction count."""
    count = bench.scaled(10_000)
    with booted(bench, "--icount", "--nic", set_up="mlx5_up") as guest:
        guest.step("start_busy_qps", count)
        nanoseconds, start, end = guest.step("idle", 10)
        receives, = guest.step("receives_seen")
    expect("whether every QP was seen to move", receives >= count, True)
    millions = bench.figure("the recorder", [nanoseconds / NANOSECONDS_PER_INSTRUCTION
                                             / (end - start) / 1e6], "M instr/s")
    bench.at_most("share of a core of 3,000 million", 100 * millions * 1e6 / REAL_CORE, 1, "%")
