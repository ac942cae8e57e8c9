"""What tracing costs. All but `sustained` run in the lab, where only ratios mean anything."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Bench, Broken, Word, benchmark, expect

LAB = Path(__file__).resolve().parent.parent / "lab" / "lab"
STEPS = "/lab/src/tools/bench/live"
NANOSECONDS_PER_INSTRUCTION = 4  # of `lab --icount`
EVENTS_PER_LIFE = 5


def output_of(*command: Word) -> str:
    done = subprocess.run([str(word) for word in command], stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Broken(f"{' '.join(done.args)} ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout


class Guest:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(self, text: str) -> str:
        return output_of(LAB, "exec", "-t", 900, self.folder, text)

    def step(self, *words: Word) -> list[float]:
        """The figures that a function of guest.bash prints."""
        printed = self.run(f"bash {STEPS}/guest.bash {' '.join(map(str, words))}")
        return [float(word) for word in printed.split()]


@contextmanager
def booted(bench: Bench, *options: str, set_up: str) -> Iterator[Guest]:
    guest = Guest(bench.build / "bench" / "guest")
    os.environ["LAB_BUILD"] = str(bench.build)
    output_of(LAB, "start", *options, "--owner", os.getpid(), guest.folder)
    try:
        guest.run(set_up)
        yield guest
    finally:
        output_of(LAB, "stop", guest.folder)


@benchmark
def completions(bench: Bench) -> None:
    """Probe runs against successful completions, on mlx5 and the model NIC."""
    few, many = 10, 10 + bench.scaled(50_000)
    with booted(bench, "--nic", set_up="mlx5_up") as guest:
        def runs(count: int) -> float:
            probe_runs, completed = guest.step("completion_runs", count)
            expect("successful completions", completed, count)
            expect("whether probes ran at all", probe_runs > 0, True)
            return probe_runs

        guest.step("start_recorder", "-o", "seen")
        # Its own reads of the counters are firmware commands, which go by time and are probed.
        guest.run("kill -STOP $(</tmp/recorder.pid)")
        for_few, for_many = bench.alternate(3, lambda: runs(few), lambda: runs(many))
    least = bench.figure(f"a job with {few} completions", for_few, "runs")
    most = bench.figure(f"a job with {many:,} completions", for_many, "runs")
    bench.at_most("more runs for each 1,000 completions", (most - least) / (many - few) * 1000, 1)


@benchmark
def message_rate(bench: Bench) -> None:
    """Soft-RoCE's rate of 64-byte writes, each with a completion, by instruction count."""
    count = bench.scaled(10_000)
    with booted(bench, "--icount", set_up="rxe_up") as guest:
        def rate(tracer: str) -> float:
            millions, probe_runs = guest.step("message_rate", tracer, count)
            expect(f"whether {tracer} saw each completion", probe_runs >= count, tracer != "none")
            return millions * 1e6

        traced, untraced = bench.alternate(2, lambda: rate("rdmatrace"), lambda: rate("none"))
    ours = bench.figure("traced", traced, "per s")
    bare = bench.figure("untraced", untraced, "per s")
    bench.at_least("rate beside the untraced one", 100 * ours / bare, 95, "%")


@benchmark
def qp_cost(bench: Bench) -> None:
    """The whole machine's instructions for a QP's create, connect and destroy, on Soft-RoCE."""
    count = bench.scaled(6_000)
    with booted(bench, "--icount", set_up="rxe_up; provoke churn >/dev/null") as guest:
        def cost(tracer: str) -> float:
            nanoseconds, seen = guest.step("qp_cost", tracer, count)
            expect(f"events of {tracer}", seen, 0 if tracer == "none" else count * EVENTS_PER_LIFE)
            return nanoseconds / NANOSECONDS_PER_INSTRUCTION / count

        samples = bench.alternate(2, lambda: cost("none"), lambda: cost("rdmatrace"),
                                  lambda: cost(f"{STEPS}/qp_life.bt"))
    bare, ours, peer = (bench.figure(label, side, "instr.")
                        for label, side in zip(("untraced", "rdmatrace", "bpftrace"), samples))
    bench.at_most("added cost beside bpftrace's", (ours - bare) / (peer - bare), 0.2, "x")


@benchmark
def start_up(bench: Bench) -> None:
    """From the start until the probes are live, by instruction count, and peak memory."""
    with booted(bench, "--icount", set_up="rxe_up") as guest:
        def start(tracer: str, less: float = 0) -> tuple[float, float, float]:
            started, live, resident, whole, seen = guest.step("start_up", tracer)
            expect(f"creations that {tracer} saw", seen, 0 if tracer == "none" else 2)
            millions = (live - started) / NANOSECONDS_PER_INSTRUCTION / 1e6
            return millions - less, resident / 1e6, whole / 1e6

        guest.step("warm_up", "rdmatrace", "bpftrace", "bash")
        print(f"  on {guest.step('copy_hooks')[0]:.0f} hooks", flush=True)
        # What the command itself takes to start is no part of a tracer's time.
        command_takes = min(start("none")[0] for _ in range(2))
        ours, peer = bench.alternate(2, lambda: start("rdmatrace", command_takes),
                                     lambda: start("hooks.bt", command_takes))
        nanoseconds, armed = guest.step("arm_kprobes")
        expect("whether the kernel armed any", armed > 0, True)
    floor = bench.figure(f"the kernel's floor, for {armed:.0f} kprobes",
                         [nanoseconds / NANOSECONDS_PER_INSTRUCTION / 1e6], "M instr.")
    bench.figure("that floor beside bpftrace's start", [floor / each[0] for each in peer], "x")
    for column, (what, unit, target) in enumerate((("start", "M instr.", 0.4),
                                                   ("main process's resident set", "MB", 0.25),
                                                   ("with helpers and kernel memory", "MB", 0.25))):
        ratio = (bench.figure(f"{what}, rdmatrace", [each[column] for each in ours], unit)
                 / bench.figure(f"{what}, bpftrace", [each[column] for each in peer], unit))
        bench.at_most(f"{what}, beside bpftrace", ratio, target, "x")


@benchmark
def idle(bench: Bench) -> None:
    """The idle flight recorder with its helpers, on a core of 250 million instructions a second."""
    with booted(bench, "--icount", set_up="rxe_up") as guest:
        def share() -> float:
            nanoseconds, start, end = guest.step("idle", bench.scaled(20))
            return 100 * nanoseconds / 1e9 / (end - start)

        guest.step("start_recorder", "--keep", "1G", "-o", "flight")
        with_two, = bench.alternate(3, share)
        expect("errors that it then saw", guest.step("idle_recorder_sees"), [1])
        guest.run("rdma link delete rxe1")
        with_one, = bench.alternate(3, share)
    bench.at_most("share of the core, with one device",
                  bench.figure("one device", with_one, "%"), 0.1, "%")
    bench.at_most("share of the core, with two devices",
                  bench.figure("two devices", with_two, "%"), 0.1, "%")


@benchmark
def sustained(bench: Bench) -> None:
    """QPs' lives from a SYNTHETIC BPF producer, through the real ring and writer, natively."""
    events, target = bench.scaled(10_000_000), 2_000_000
    output = bench.build / "bench" / "sustained.out"

    def record(kind: str, rate: int) -> dict[str, float]:
        output_of("rm", "-rf", output)
        result: dict[str, float] = json.loads(
            output_of(bench.build / "bench" / "sustained", kind, output, events, rate))
        expect("written and lost", result["written"] + result["lost"], result["produced"])
        return result | {"bytes": int(output_of("du", "-sb", output).split()[0])}

    for kind in "file", "flight":
        paced, unpaced = bench.alternate(3, lambda: record(kind, target), lambda: record(kind, 0))
        read_back = output_of("bash", "-o", "pipefail", "-c", '"$0" dump "$1" | wc -l',
                              bench.rdmatrace, output)
        expect("events read back", int(read_back), unpaced[-1]["produced"])
        rate = bench.figure(f"{kind}: as fast as one core takes them",
                            [each["written"] / each["seconds"] / 1e6 for each in unpaced], "M/s")
        lost = [each["lost"] for each in paced]
        bench.figure(f"{kind}: lost when 2 million come a second", lost, "events")
        size = bench.figure(f"{kind}: on disk",
                            [each["bytes"] / each["written"] for each in unpaced], "B/event")
        bench.at_least(f"{kind}: sustained rate", rate, target / 1e6, "M/s")
        bench.at_most(f"{kind}: most events lost", max(lost), 0)
        bench.at_most(f"{kind}: size of an event", size, 8, "B")
    output_of("rm", "-r", output)
