"""The manual keeps up with the closed sets in the code, and its links lead somewhere."""

import re
import subprocess

import pytest
import yaml
from support import ROOT

from harness import Finding, Status
from harness.report.leaderboard.board import ENTRANT_COLUMNS
from harness.report.rows import COLUMNS


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("verdicts.md", [*Status, *Finding]),
        ("results.md", COLUMNS),
        # Each threshold has bounds and each status a count, and the page gives one of each.
        ("leaderboards.md", [n for n in ENTRANT_COLUMNS if not re.match(r"n_|fast_.*_[lh]", n)]),
    ],
)
def test_every_name_is_documented(page, names):
    text = (ROOT / "docs" / page).read_text()
    assert [name for name in names if f"`{name}`" not in text] == []


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_readmes_example_and_its_feedback_hold(cpu):
    readme = (ROOT / "README.md").read_text()
    example = readme.split("```python\n")[1].partition("```")[0].replace("2000, 2000", "20, 2000")
    assert cpu.evaluate(example, emulate=True).correct
    spoilt = cpu.evaluate(example.replace("(n + 511) / 512", "n / 512"), emulate=True)
    assert "Only output[19, 1936:2000] is wrong." in spoilt.feedback


def test_the_example_workflow_says_what_it_lacks_before_it_installs():
    workflow = yaml.safe_load((ROOT / "examples/github-workflow.yml").read_text())
    steps = workflow["jobs"]["gate"]["steps"]
    script = next(step["run"] for step in steps if "SOURCE" in step.get("env", {}))
    done = subprocess.run(
        ["/bin/sh", "-ec", script], env={"SOURCE": "", "PATH": ""}, capture_output=True, text=True
    )
    assert done.returncode and "write the git URL" in done.stderr
