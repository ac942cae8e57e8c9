"""read_trace.py FILE: prints, as JSON, what the trace engine of Chromium's DevTools reads in FILE.

It reads Perfetto's format, apart from its counters. perfetto_processor.bats uses Perfetto itself.
"""

import sys
from pathlib import Path

from browser import start_browser

IMPORT = """
const [text, done] = arguments;
(async () => {
  const { Handlers, TraceModel } = await import('./models/trace/trace.js');
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(JSON.parse(text).traceEvents);
  const { data } = model.parsedTrace(0);
  const threads = Handlers.Threads.threadsInTrace(data);
  const processName = ({ pid }) => data.Meta.processNames.get(pid).args.name;
  const threadName = ({ pid, tid }) => data.Meta.threadsInProcess.get(pid).get(tid).args.name;
  return {
    threads: threads.map((thread) => ({
      process: processName(thread),
      name: thread.name,
      slices: [...thread.tree.roots].map(({ entry }) => [entry.name, entry.dur]),
    })),
    flows: data.Flows.flows.map((flow) => flow.map((end) => `${threadName(end)}: ${end.name}`)),
  };
})().then((read) => done(JSON.stringify(read)), (error) => done(error.stack));
"""


def main() -> None:
    driver = start_browser()
    try:
        driver.get("devtools://devtools/bundled/trace_app.html")
        print(driver.execute_async_script(IMPORT, Path(sys.argv[1]).read_text()))
    finally:
        driver.quit()


if __name__ == "__main__":
    main()
