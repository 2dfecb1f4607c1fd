"""`run`: judge solutions and store the results."""

import contextlib
import shlex
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from pathlib import Path

from harness import store
from harness.cli.options import RunOptions, find_suite, takes_run_options
from harness.cli.output import progress_of, say, show_results
from harness.core.config import Config
from harness.core.errors import UserError
from harness.core.files import write_whole
from harness.core.jobs import Job
from harness.core.records import Outcome, Result, Status
from harness.core.runs import RunInfo
from harness.core.text import one_line
from harness.problem.discovery import Suite
from harness.problem.planning import JobPlan, plan
from harness.problem.sweep import parse_sweep
from harness.report import rows
from harness.schedule.executor import Executor
from harness.schedule.opening import open_queue

_MOST_NAMED = 20


@takes_run_options
def run(options: RunOptions) -> int:
    """Judge every solution of the problems under PATHS."""
    results = judge_suite(options, options.load_config())
    return int(any(result.status is Status.HARNESS_ERROR for result in results))


def judge_suite(
    options: RunOptions, config: Config, approve: Callable[[RunInfo], None] = lambda info: None
) -> list[Result]:
    """Returns the results of the solutions asked for. `approve` may refuse the run as it starts."""
    if options.resume and not options.out:
        raise UserError("--resume needs --out, the folder of the run to go on with")
    suite = find_suite(options.paths, options.solutions, options.only)
    entries = plan(suite, config, parse_sweep(options.sweep or []))[options.part]
    name_unpaired(suite)
    with contextlib.ExitStack() as stack:
        # A folder that is refused should be so at once. A new one should not be made in vain.
        writer = options.out and stack.enter_context(
            store.RunWriter(options.out, resume=options.resume)
        )
        queue = open_queue(options.device, options.cache, options.jobs, options.ray)
        stack.callback(queue.close)
        config = config.seeded(writer.earlier.seed if writer and writer.earlier else None)
        info = RunInfo(
            started=datetime.now(timezone.utc).isoformat(timespec="seconds"),
            seed=config.base.seed,
            settings=config.as_json(),
            hardware=queue.hardware,
            versions=queue.versions,
            label=one_line(options.label),
            unsolved=suite.unsolved,
        )
        approve(info)
        writer = writer or stack.enter_context(
            store.RunWriter(store.new_folder(Path("results")), resume=False)
        )
        writer.begin(info)
        say(f"Judging {len(entries)} on {info.hardware_names}, with seed {info.seed}")
        try:
            _judge(entries, config, queue, writer)
        except (KeyboardInterrupt, UserError):
            queue.close()
            with contextlib.suppress(UserError):
                _conclude(writer.folder, entries, options)
            say(f"Stopped early. To go on, add: --resume --out {shlex.quote(str(writer.folder))}")
            raise
        queue.close()
        return _conclude(writer.folder, entries, options)


def name_unpaired(suite: Suite) -> None:
    for title, names in (("No solution", suite.unsolved), ("No problem", suite.strays)):
        if names:
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            listed = ", ".join(one_line(str(name)) for name in names[:_MOST_NAMED])
            say(f"{title} for: {listed}{more}")


def _judge(
    entries: list[JobPlan], config: Config, queue: Executor, writer: store.RunWriter
) -> None:
    with progress_of(len(entries)) as advance:

        def missing() -> Iterator[Job | Outcome]:
            for entry in entries:
                job = entry.read(config.for_problem(entry.key.problem))
                if isinstance(job, Job) and writer.has(job.key, job.digest):
                    advance(None)
                else:
                    yield job

        for outcome in queue.run(missing()):
            advance(writer.append(outcome))


def _conclude(folder: Path, entries: list[JobPlan], options: RunOptions) -> list[Result]:
    stored = store.open_run(folder).results
    write_whole(folder / store.TABLE, [rows.results_csv(stored)])
    asked = {entry.key for entry in entries}
    results = [result for result in stored if result.key in asked]
    show_results(results, in_detail=options.detail)
    say(f"Results are in {folder}")
    return results
