import pytest
from support import write

from harness.core.config import load_config
from harness.core.errors import UserError


def load(tmp_path, text, **flags):
    return load_config(write(tmp_path, {"c.yaml": text}) / "c.yaml", flags)


def test_defaults_then_the_file_then_overrides_then_flags(tmp_path):
    text = "trials: 3\ntimeout_s: 7\noverrides:\n  'level3/*': {trials: 4, timeout_s: 8}\n"
    config = load(tmp_path, text, timeout_s=9)
    usual, deep = config.for_problem("level1/a"), config.for_problem("level3/a")
    assert (usual.l2, usual.trials, deep.trials, deep.timeout_s) == ("cold", 3, 4, 9)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(tmp_path, encoding):
    text = "# tolérance\r\ntolerance_fp32: 1e-3\r\nknown_failures: {é/x: déjà vu}\r\n"
    settings = load(tmp_path, text.encode(encoding)).base
    assert (settings.tolerance_fp32, settings.known_failures) == (0.001, {"é/x": "déjà vu"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trails: 3", "unknown setting 'trails'; did you mean 'trials'"),
        ("l2: wram", "l2 cannot be 'wram'; did you mean 'warm'"),
        ("reject: [fragle]", "did you mean 'fragile'"),
        ("trials: 0", "trials cannot be 0"),
        ("trials: yes", "trials cannot be True"),
        ("timeout_s: .nan", "timeout_s cannot be nan"),
        ("overrides: {'*': {timout_s: 1}}", r"overrides for '\*'.*did you mean 'timeout_s'"),
        ("overrides: {'*': {seed: 1}}", "holds for the whole run"),
        ("trials: 1\n  l2: [", "line 2: not valid YAML"),
        ("- trials", "expected lines of the form"),
        ("#" * (2 << 20), "at most 1 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=rf"c\.yaml.*{message}"):
        load(tmp_path, text)


def test_profiles_go_by_name():
    assert "fragile" in load_config("strict").base.reject
    assert load_config("kernelbench").base.allow_input_changes
    with pytest.raises(UserError, match="did you mean 'strict'"):
        load_config("strickt")
