"""measure.py BUILD: times the report of 1,000 hosts, 64,000 QPs and 1.3 million events.

It fails if the page takes longer than its target to open.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from browser import console_messages, next_frame, start_browser

RUNS = 3
TARGET_SECONDS = 3
CLUSTER = ["1000", "1000", "64000", "1280000", "60", "few"]

# The time from one frame to the next while an action is repeated, drawing included.
FRAMES = """
const [action, done] = arguments;
const lanes = document.getElementById('lanes');
const press = (key) => lanes.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
const step = {
  zoom: (frame) => press(frame % 20 < 10 ? '+' : '-'),
  scroll: () => { lanes.scrollTop += 300; },
}[action];
const times = [];
requestAnimationFrame(function next(now) {
  step(times.length);
  if (times.push(now) < 120) requestAnimationFrame(next);
  else done(times.slice(1).map((time, i) => time - times[i]));
});
"""

SEARCH = """
const [query, done] = arguments;
const start = performance.now();
document.getElementById('search').value = query;
document.getElementById('level').dispatchEvent(new Event('change'));
requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now() - start)));
"""


def export(rdmatrace: Path, kind: str, source: Path, target: Path) -> None:
    start = time.monotonic()
    with subprocess.Popen([rdmatrace, "export", "--format", kind, "-o", target, source]) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"export --format {kind} failed")
    print(f"{kind}: {time.monotonic() - start:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of "
          f"CPU), {usage.ru_maxrss / 1024:.0f} MiB of memory, {target.stat().st_size / 1e6:.1f} MB")


def cpu_seconds(driver: Any) -> float:
    """Of the page's process. Unlike the time on the clock, other work does not stretch it much."""
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return float(next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime"))


def browse(report: Path) -> float:
    """Returns the seconds that it took to open."""
    driver = start_browser()
    try:
        driver.get(report.with_name("blank.html").as_uri())  # lets the browser finish its start
        next_frame(driver)
        driver.execute_cdp_cmd("Performance.enable", {})
        start = time.monotonic()
        driver.get(report.as_uri())
        next_frame(driver)
        opening = time.monotonic() - start
        results = [f"open {opening:.2f} s ({cpu_seconds(driver):.2f} s of CPU)"]
        driver.execute_script("document.getElementById('timeline').scrollIntoView()")
        results.append(f"search {driver.execute_async_script(SEARCH, 'retransmit'):.0f} ms")
        for action in "zoom", "scroll":
            before = cpu_seconds(driver)
            frames = driver.execute_async_script(FRAMES, action)
            cpu = (cpu_seconds(driver) - before) * 1000 / len(frames)
            results.append(f"{action} {statistics.median(frames):.0f} ms a frame "
                           f"(95%: {statistics.quantiles(frames, n=20)[-1]:.0f}; "
                           f"{cpu:.0f} of CPU)")
        print(", ".join(results), f"at load {os.getloadavg()[0]:.1f}", *console_messages(driver))
        return opening
    finally:
        driver.quit()


def main() -> None:
    build = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hosts = folder / "hosts"
        hosts.mkdir()
        subprocess.run([build / "bench" / "make_cluster", hosts, *CLUSTER], check=True)
        export(build / "rdmatrace", "perfetto", hosts, folder / "trace.json")
        export(build / "rdmatrace", "html", hosts, folder / "report.html")
        (folder / "blank.html").write_text("<p>blank")
        opening = statistics.median(browse(folder / "report.html") for _ in range(RUNS))
    if opening > TARGET_SECONDS:
        raise SystemExit(f"it took {opening:.1f} s to open, and the target is {TARGET_SECONDS} s")


if __name__ == "__main__":
    main()
