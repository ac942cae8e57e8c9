"""The reading commands, beside jq, grep and themselves on a tenth of the input."""

import filecmp
import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

import syslog_text
from harness import Bench, Broken, Usage, Word, benchmark, expect, run

ROUNDS = 5
# jq takes about a minute for each.
ROUNDS_OF_JQ = 2
# What a person would look for.
FEW_KEYWORDS = "mlx5|rdma|RDMA|ibv_|NCCL|UCX|nvme|infiniband|AER|DMAR|Xid"
FOUND = 1  # postmortem's status


def make_cluster(bench: Bench, name: str, hosts: int, recorded: int, qps: int, events: int,
                 seconds: int, failing: str = "few") -> tuple[Path, dict[str, int]]:
    """The folder of the recordings, and what they hold."""
    program = bench.build / "bench" / "make_cluster"
    # Even a small one needs QPs to every peer, and time between its incidents.
    sizes = [hosts, recorded, max(bench.scaled(qps), min(500, bench.scaled(events) // 20)),
             bench.scaled(events), max(bench.scaled(seconds), 120), failing]
    words: list[Word] = [str(size) for size in sizes]

    def make(folder: Path) -> None:
        (folder / "hosts").mkdir()
        run(program, folder / "hosts", *words, output=folder / "counts.json")

    folder = bench.cached(name, [program, *words], make)
    return folder / "hosts", json.loads((folder / "counts.json").read_text())


def one_host(bench: Bench) -> tuple[Path, Path, int]:
    """One recording, the same as JSON, and the number of events. It has 88 peer addresses."""
    hosts, counts = make_cluster(bench, "one-host", 23, 1, 50_000, 5_000_000, 1200)
    recording = hosts / "gpu001.rdt"
    folder = bench.cached("one-host-json", [recording], lambda folder: run(
        bench.rdmatrace, "dump", "--json", recording, output=folder / "events.jsonl"))
    return recording, folder / "events.jsonl", counts["events"]


def seconds_of(bench: Bench, label: str, usages: Sequence[Usage]) -> float:
    return bench.figure(label, [usage.seconds for usage in usages], "s")


def megabytes_of(bench: Bench, label: str, usages: Sequence[Usage]) -> float:
    return bench.figure(f"{label}, peak memory", [usage.megabytes for usage in usages], "MB")


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


def causes_in(report: Path) -> list[str]:
    return re.findall(r"^Incident \d+: (\w+)", report.read_text(), re.MULTILINE)


def scratch_folder(bench: Bench) -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(dir=bench.build / "bench")


@benchmark
def dump_some(bench: Bench) -> None:
    """dump --json of the 1% of 5 million events that concern one peer, beside jq"""
    recording, as_json, events = one_host(bench)
    ours = ["dump", "--json", "-f", "peer=10.2.0.7"]
    select = 'select(.peer == "10.2.0.7")'
    with scratch_folder(bench) as name:
        picked, by_jq = Path(name, "picked"), Path(name, "by-jq")
        our_runs, jq_runs = bench.alternate(
            ROUNDS_OF_JQ,
            lambda: [run(bench.rdmatrace, *ours, recording, output=picked) for _ in range(3)],
            lambda: [run("jq", "-c", select, as_json, output=by_jq)])
        # jq drops the trailing zeroes of times.
        run("jq", "-c", ".", picked, output=Path(name, "respelt"))
        expect("the same events as jq", filecmp.cmp(Path(name, "respelt"), by_jq, False), True)
        share = count_lines(picked) / events
    if not 0.005 < share < 0.02:
        raise Broken(f"the filter picks {share:.2%} of the events")
    we = seconds_of(bench, f"rdmatrace, picking {share:.2%}", sum(our_runs, []))
    jq = seconds_of(bench, "jq", sum(jq_runs, []))
    bench.at_least("dump of 1%, times faster than jq", jq / we, 100)


@benchmark
def dump_all(bench: Bench) -> None:
    """dump --json of 5 million events, beside jq"""
    recording, as_json, events = one_host(bench)
    # Both write to a pipe, which also counts what they wrote.
    with scratch_folder(bench) as name:
        count = Path(name, "count")

        def counted(*command: Word) -> Usage:
            usage = run("bash", "-o", "pipefail", "-c", '"$@" | wc -l', "-", *command, output=count)
            expect(f"lines from {command[0]}", int(count.read_text()), events)
            return usage

        our_runs, jq_runs = bench.alternate(
            ROUNDS_OF_JQ,
            lambda: [counted(bench.rdmatrace, "dump", "--json", recording) for _ in range(2)],
            lambda: [counted("jq", "-c", ".", as_json)])
    we = seconds_of(bench, "rdmatrace", sum(our_runs, []))
    jq = seconds_of(bench, "jq", sum(jq_runs, []))
    bench.at_least("dump of all, times faster than jq", jq / we, 20)


def scan_syslog(bench: Bench, title: str, sorts: list[str]) -> None:
    size = bench.scaled(1_000_000_000)
    folder = bench.cached(title, [Path(syslog_text.__file__), size], lambda folder: (
        folder / "count").write_text(
            str(syslog_text.write_syslog(folder / "messages", size, sorts))))
    with scratch_folder(bench) as name:
        keywords, report, count = (Path(name, part) for part in ("keywords", "report", "count"))
        run(bench.build / "bench" / "print_keywords", output=keywords)
        pattern = "|".join(re.sub(r"[][().*+?{}|^$\\]", r"\\\g<0>", keyword)
                           for keyword in keywords.read_text().splitlines())
        our_runs, grep_runs, few_runs = bench.alternate(
            ROUNDS,
            lambda: run(bench.rdmatrace, "postmortem", "--year", syslog_text.YEAR,
                        folder / "messages", output=report, status=FOUND),
            lambda: run("grep", "-cE", pattern, folder / "messages", output=count),
            lambda: run("grep", "-cE", FEW_KEYWORDS, folder / "messages", output=Path(name, "few")))
        expect("incidents", causes_in(report), list(syslog_text.INCIDENTS))
        expect("grep's count", int(count.read_text()), int((folder / "count").read_text()))
    we = seconds_of(bench, "rdmatrace", our_runs)
    # It has two threads, and grep one.
    bench.figure("rdmatrace, CPU time", [usage.cpu_seconds for usage in our_runs], "s")
    grep = seconds_of(bench, "grep", grep_runs)
    few = seconds_of(bench, "grep for eleven keywords", few_runs)
    bench.at_most(f"{title}, times grep's time", we / grep, 0.5)
    bench.at_most(f"{title}, times that for eleven keywords", we / few, 0.5)
    bench.at_most(f"{title}, memory", megabytes_of(bench, "rdmatrace", our_runs), 64, "MB")


@benchmark
def syslog(bench: Bench) -> None:
    """postmortem on a 1 GB syslog with three incidents, beside grep"""
    scan_syslog(bench, "syslog", syslog_text.ORDINARY)


@benchmark
def syslog_short(bench: Bench) -> None:
    """The same on a syslog of short lines"""
    scan_syslog(bench, "syslog-short", syslog_text.SHORT)


def explain(bench: Bench, command: str, hosts: Path, counts: dict[str, int]) -> Usage:
    with scratch_folder(bench) as name:
        report = Path(name, "report")
        usage = run(bench.rdmatrace, command, hosts, output=report,
                    status=FOUND if command == "postmortem" else 0)
        if command == "postmortem":
            expect("incidents", causes_in(report), ["fw_hang", "link_down", "remote_access"])
        else:
            told = re.findall(r"(\d+) QPs, (\d+) failed", report.read_text())
            expect("QPs, and failed ones", told, [(str(counts["qps"]), str(counts["failed"]))])
    return usage


@benchmark
def cluster(bench: Bench) -> None:
    """timeline and postmortem on 64 hosts, 100,000 QPs and 10 million events, and on a tenth"""
    whole = make_cluster(bench, "cluster", 64, 64, 100_000, 10_000_000, 1200)
    tenth = make_cluster(bench, "cluster-tenth", 64, 64, 10_000, 1_000_000, 120)
    for command, most_seconds, most_megabytes in ("timeline", 10, 500), ("postmortem", 3.2, 128):
        large, small = bench.alternate(3, lambda: explain(bench, command, *whole),
                                       lambda: explain(bench, command, *tenth))
        seconds = seconds_of(bench, command, large)
        growth = seconds / seconds_of(bench, f"{command} on a tenth", small)
        megabytes = megabytes_of(bench, command, large)
        swelling = megabytes / megabytes_of(bench, f"{command} on a tenth", small)
        bench.at_most(f"{command} on a cluster, time", seconds, most_seconds, "s")
        bench.at_most(f"{command} on a cluster, memory", megabytes, most_megabytes, "MB")
        # Caches serve the smaller better. What is quadratic would give 100.
        bench.at_most(f"{command} on a cluster, times a tenth's time", growth, 15)
        bench.at_most(f"{command} on a cluster, times a tenth's memory", swelling, 15)
