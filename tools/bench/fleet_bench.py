"""The store under made-up fleets, on two shards of Debian's ClickHouse, and the idle agent."""

import json
import os
import subprocess
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from hang_bench import NODES, REAL_CORE, cluster_on, stopped
from harness import Bench, Usage, benchmark, expect, run
from live_bench import NANOSECONDS_PER_INSTRUCTION, booted, output_of

SERVER = Path(__file__).resolve().parent.parent / "fleet" / "server"
SIMULATOR = Path(__file__).resolve().parent / "simulate_fleet.c"
HOSTS, HOSTS_IN_JOB = 4000, 512
# As in simulate_fleet.c.
EPOCH = 1_900_000_000
BUSY_EVENTS_A_DAY = 86400 // 5 * 16 + 1440


class Store:
    def __init__(self, bench: Bench, folder: Path) -> None:
        self.simulator = bench.build / "bench" / "simulate_fleet"
        self.folder = folder
        self.ports = [int((folder / shard / "port").read_text()) for shard in "12"]
        self.urls = [f"clickhouse://127.0.0.1:{port}" for port in self.ports]

    def number(self, sql: str, shard: int = 0) -> int:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.ports[shard]}/?database=rdmatrace",
                         sql.encode()) as answer:
            return int(answer.read())

    def sum_of_shards(self, sql: str) -> int:
        return sum(self.number(sql, shard) for shard in range(len(self.ports)))

    def cpu_seconds(self) -> float:
        ticks = 0
        for shard in "12":
            pid = int((self.folder / shard / "pid").read_text())
            status = Path(f"/proc/{pid}/stat").read_text().split(") ")[1].split()
            ticks += int(status[11]) + int(status[12])
        return ticks / os.sysconf("SC_CLK_TCK")

    def simulate(self, hosts: int, seconds: int, in_insert: int, senders: int) -> Counter[str]:
        def send(sender: int) -> dict[str, int]:
            totals: dict[str, int] = json.loads(output_of(
                self.simulator, self.urls[sender % 2], hosts * sender // senders,
                hosts * (sender + 1) // senders, seconds, in_insert))
            return totals

        sums: Counter[str] = Counter()
        with ThreadPoolExecutor(senders) as pool:
            for each in pool.map(send, range(senders)):
                sums.update(each)
        return sums


@contextmanager
def store_in(bench: Bench, folder: Path) -> Iterator[Store]:
    os.environ["SERVER_OWNER"] = str(os.getpid())
    output_of(SERVER, "clickhouse", folder, 2)
    try:
        store = Store(bench, folder)
        for url in store.urls:
            output_of(bench.rdmatrace, "ship", "--init", "--cluster", "fleet", url)
        yield store
    finally:
        output_of(SERVER, "stop", folder)


@contextmanager
def new_store(bench: Bench) -> Iterator[Store]:
    with tempfile.TemporaryDirectory(dir=bench.build / "bench") as folder:
        with store_in(bench, Path(folder)) as store:
            yield store


@benchmark
def fleet_ingest(bench: Bench) -> None:
    """Two minutes of 4,000 SIMULATED busy hosts, each with its own insert for each minute."""
    hosts, seconds = bench.scaled(HOSTS), 120
    with new_store(bench) as store:
        started = time.monotonic()
        sent = store.simulate(hosts, seconds, 60, senders=16)
        took, cpu_seconds = time.monotonic() - started, store.cpu_seconds()
        stored = store.sum_of_shards("SELECT count() FROM events_v1_shard FINAL")
        expect("hosts", store.sum_of_shards("SELECT uniqExact(host) FROM events_v1_shard"), hosts)
    print(f"  {sent['events']:,} events in {sent['inserts']:,} inserts, "
          f"of which {sent['retries']} were refused at first")
    bench.figure("the time that they took", [took], "s")
    bench.figure("the servers' CPU time for an insert", [cpu_seconds / sent["inserts"] * 1e3], "ms")
    bench.figure("a busy host sends", [sent["bytes"] / sent["events"] * BUSY_EVENTS_A_DAY / 1e6],
                 "MB/day")
    bench.at_most("events lost or doubled", abs(stored - sent["events"]), 0)


@benchmark
def fleet_postmortem(bench: Bench) -> None:
    """An hour of a 512-host job, out of 50 million events of 4,000 SIMULATED busy hosts."""
    hosts, seconds = max(bench.scaled(HOSTS), 2 * HOSTS_IN_JOB), max(bench.scaled(3900), 120)
    since = datetime.fromtimestamp(EPOCH + seconds - 3600, timezone.utc).isoformat()
    sources = [SIMULATOR, SIMULATOR.parents[2] / "user" / "fleet" / "row_encode.c"]

    def fill(folder: Path) -> None:
        with store_in(bench, folder) as store:
            events = store.simulate(hosts, seconds, 0, senders=2)["events"]
            expect("events stored", store.number("SELECT count() FROM events_v1"), events)
            (folder / "files").mkdir()
            output_of(store.simulator, folder / "files", 0, 2 * HOSTS_IN_JOB, seconds, 0)

    with store_in(bench, bench.cached("store", sources, fill)) as store:
        answer = store.folder / "answer"

        def post_mortem(source: str | Path, job: int) -> tuple[Usage, float, Any]:
            before = store.cpu_seconds()
            usage = run(bench.rdmatrace, "postmortem", "--json", "-f", f"job={job}", "--since",
                        since, source, output=answer, status=1)
            return usage, store.cpu_seconds() - before, json.loads(answer.read_text())["incidents"]

        while store.sum_of_shards("SELECT count() FROM system.merges"):
            time.sleep(1)
        events = store.number("SELECT count() FROM events_v1")
        size = store.sum_of_shards("SELECT sum(bytes_on_disk) FROM system.parts "
                                   "WHERE active AND table = 'events_v1_shard'")
        print(f"  {events:,} events are stored", flush=True)
        bench.figure("on disk", [size / events], "B/event")
        bench.figure("a busy host stores", [size / events * BUSY_EVENTS_A_DAY / 1e6], "MB/day")
        for job, cause, host, rounds in ((4242, "fw_hang", "gpu0300", 5),
                                         (4243, "straggler", "gpu0520", 1)):
            expected = post_mortem(store.folder / "files", job)[2]
            expect("the files' causes", [(each["cause"], each["host"]) for each in expected],
                   [(cause, host)])
            runs, = bench.alternate(rounds, lambda: post_mortem(store.urls[0], job))
            expect("the store's incidents", runs[0][2], expected)
            bench.figure(f"{cause}, our CPU time", [each[0].cpu_seconds for each in runs], "s")
            bench.figure(f"{cause}, the servers' CPU time", [each[1] for each in runs], "s")
            took = bench.figure(f"{cause}, wall time", [each[0].seconds for each in runs], "s")
            bench.at_most(f"{cause}, time", took, 5, "s")
            bench.at_most(f"{cause}, memory", max(each[0].megabytes for each in runs), 256, "MB")


@benchmark
def fleet_follow(bench: Bench) -> None:
    """From stopping a rank until `fleet --follow` names it, with agents as they are by default."""
    with new_store(bench) as store, cluster_on(bench, "Soft-RoCE", store.ports[0]) as cluster:
        told = store.folder / "told"

        def delay(node: int) -> float:
            earlier = len(told.read_text().splitlines())
            fault = stopped(cluster, node, "--pattern ring --compute 50 --seconds 3600")
            while not any(fault.is_named_by(json.loads(line))
                          for line in told.read_text().split("\n")[earlier:-1]):
                expect("whether it was named in two minutes", time.time() < fault.began + 120, True)
                time.sleep(0.1)
            took = time.time() - fault.began
            cluster.end_job()
            return took

        with told.open("w") as out, subprocess.Popen(
                [bench.rdmatrace, "fleet", "--follow", "--json", store.urls[0]],
                stdout=out, stderr=subprocess.DEVNULL) as follower:
            try:
                delays = [delay(node) for node in NODES]
            finally:
                follower.terminate()
    bench.figure("a stopped rank is named after", delays, "s")
    bench.at_most("the longest", max(delays), 15, "s")


@benchmark
def agent_idle(bench: Bench) -> None:
    """The idle agent with 8 Soft-RoCE devices, scraped and shipping, by instruction count."""
    with booted(bench, "--icount", set_up="rxe_up") as guest:
        expect("devices on its page", guest.step("start_agent", 8), [8])
        runs, = bench.alternate(2, lambda: guest.step("agent_idle", bench.scaled(4)))
        expect("whether it shipped", guest.step("agent_inserts")[0] > 0, True)
        expect("errors that it then saw", guest.step("idle_recorder_sees"), [1])
    rate = bench.figure("all its processes",
                        [nanoseconds / NANOSECONDS_PER_INSTRUCTION / (end - start) / 1e6
                         for nanoseconds, start, end, _, _ in runs], "M instr/s")
    bench.at_most("share of a core of 3 billion instructions a second",
                  100 * rate * 1e6 / REAL_CORE, 0.1, "%")
    bench.figure("its processes' proportional sets", [each[3] / 1e6 for each in runs], "MB")
    bench.at_most("memory, with BPF maps and the kernel's",
                  max(each[4] for each in runs) / 1e6, 40, "MB")
