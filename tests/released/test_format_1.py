"""A run folder of the first release must open whole, and resume."""

import json
import shutil
from pathlib import Path

import pytest
from scripted import Queue, command, refused
from support import read_csv, read_records, write

from harness.store import open_run

STORED = Path(__file__).parent / "format1"
PROFILES = json.loads((STORED / "profiles.json").read_text())
RESUME = ["problems", "--sweep", "size=8,16", "--out", "run", "--resume"]


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(STORED / "run", tmp_path / "run")
    return write(tmp_path, json.loads((STORED / "sources.json").read_text()))


def info(folder):
    return json.loads((folder / "run/run.json").read_text())


def as_if_under(folder, settings):
    changed = info(folder) | {"settings": settings | {"seed": 7}}
    (folder / "run/run.json").write_text(json.dumps(changed))


def same_machine(folder):
    return Queue(
        hardware=info(folder)["hardware"][0]["name"], torch=info(folder)["versions"]["torch"]
    )


def test_it_opens_whole(tmp_path):
    run = open_run(STORED / "run")
    assert (run.name, run.info.seed, run.info.unsolved, run.gaps) == ("first", 7, ["alone"], [])
    assert all(run.log(result) for result in run.results)
    command(tmp_path, "report", STORED / "run", "--csv", "again.csv")
    # Intervals are worked out from the samples on reading, and the method may be refined.
    for was, now in zip(
        read_csv(STORED / "run/results.csv"), read_csv(tmp_path / "again.csv"), strict=True
    ):
        kept = [name for name in was if name not in ("speedup_low", "speedup_high")]
        assert [now[name] for name in kept] == [was[name] for name in kept]


@pytest.mark.parametrize("profile", PROFILES)
def test_it_resumes_under_each_profile_and_becomes_format_2_with_a_new_row(folder, profile):
    as_if_under(folder, PROFILES[profile])
    resume, queue = [*RESUME, "--config", profile], same_machine(folder)
    before = read_records(folder / "run")
    if profile != "strict":
        command(folder, *resume, queue=queue)
        assert (queue.jobs, info(folder)["format_version"]) == ([], 1)
        assert read_records(folder / "run") == before

    shutil.copy(folder / "solutions/double/right.py", folder / "solutions/fixed/added.py")
    command(folder, *resume, queue=queue)
    # The passes have `no_custom_kernel`, which is no pass under strict.
    assert len(queue.jobs) == (4 if profile == "strict" else 1)
    assert (info(folder)["format_version"], info(folder)["seed"]) == (2, 7)
    assert len(read_records(folder / "run")) == len(info(folder)["planned"]) == 8
    command(folder, *resume, queue=queue)
    assert queue.jobs == []


def test_it_resumes_under_a_users_own_file(folder):
    own = {"trials": 3, "reject": ["fragile"], "overrides": {"double": {"min_samples": 4}}}
    as_if_under(folder, PROFILES["default"] | own)
    write(folder, {"own.yaml": json.dumps(own)})
    said = command(folder, *RESUME, "--config", "own.yaml", queue=same_machine(folder))
    assert "7 of these were in the folder already" in said


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--config", "strict"], "reject was [] and is now ['extension_unused', 'fragile'"),
        (["--config", "ci", "--no-timing"], "timing was True and is now False"),
        (["--config", "ci", "--seed", 8], "seed was 7 and is now 8"),
    ],
)
def test_other_rules_are_still_refused(folder, flags, said):
    assert said in refused(folder, *RESUME, *flags, queue=same_machine(folder))
