"""`audit`: check the problems themselves."""

import contextlib

from harness.cli import options
from harness.cli.output import say
from harness.cli.suite import find_suite
from harness.core.jobs import Job
from harness.core.records import Key
from harness.core.settings.config import load_config
from harness.judge.protocol import Audit
from harness.problem.planning import read_reference
from harness.problem.reading import Unreadable
from harness.problem.sizes import sweep
from harness.schedule.local import LocalPool


def audit(
    paths: options.Paths = None,
    only: options.Only = None,
    device: options.DeviceChoice = "auto",
    config: options.Profile = None,
    cache: options.CacheFolder = None,
    seed: options.Seed = None,
    timeout: options.Timeout = None,
    emulate: options.Emulate = False,
    shrink: options.Shrink = False,
) -> None:
    """Find problems on which a pass would mean little."""
    flags = options.given(seed=seed, timeout_s=timeout, emulate=emulate, shrink=shrink)
    loaded = load_config(config, flags).seeded()
    problems = find_suite(paths, None, only).problems
    flawed = 0
    with contextlib.closing(LocalPool(device, cache)) as pool:
        for problem in problems:
            settings = loaded.for_problem(problem.name)
            try:
                reference = read_reference(problem.path, settings)
                job = Job(
                    key=Key(problem.name, ""),
                    reference=reference,
                    solution=reference,
                    settings=settings,
                )
                found = pool.device_workers[0].audit(job)
            except Unreadable as error:
                found = Audit(flaws={"fails": str(error)})
            flawed += bool(found.flaws)
            sizes = f" (at {sweep.label(found.sizes)})" if found.sizes else ""
            for line in [f"{flaw}: {seen}" for flaw, seen in found.flaws.items()] or ["clean"]:
                say(f"{problem.name}: {line}{sizes}")
    say(f"{len(problems) - flawed} clean, {flawed} with flaws")
