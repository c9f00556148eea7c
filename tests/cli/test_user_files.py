"""Property: no command changes or deletes a file that it did not write."""

import os
import shutil
from pathlib import Path
from tempfile import mkdtemp

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

DATASET = Path(__file__).parents[1] / "cases" / "overlap.csv"
REPORT_NAMES = ["report.md", "results.csv", "table.tex", "report.html", "run.json", ".lock"]
REPORT_NAMES += ["figures/frontier.pdf", "figures/gain.svg", "cells/notes.json", "datasets.json"]
REPORT_NAMES += [".mda-leaderboard.json", ".mda-leaderboard.lock"]
#: For each command, the files in its output directory that it might replace or delete.
OUTPUT_NAMES = {
    "leaderboard": REPORT_NAMES,
    "report": REPORT_NAMES,
    "profile": ["fits.csv", "summary.csv", "profile.md", "rows.svg", ".mda-profile.json"],
    "new": ["mine.py"],
    "adapt": ["labels.csv", "model.npz"],
    "predict": ["labels.csv"],
}
DIRECTORY_SPELLINGS = ["out", "missing/../out", "link", "~/out", "link/../out/."]


def build_arguments(command, directory):
    options = ["--dataset", "data.csv", "--methods", "source-only", "--pairs", "a:b"]
    output = ["--out", f"{directory}/labels.csv"]
    adapt = ["source.csv", "target.csv", "--method", "source-only", *output]
    return {
        "leaderboard": [*options, "--out", directory],
        "report": [directory],
        "profile": [*options, "--repeats", "1", "--out", directory],
        "new": ["mine"],
        "adapt": [*adapt, "--save", f"{directory}/model.npz"],
        "predict": ["model.npz", "target.csv", *output],
    }[command]


def create_user_file(path, kind):
    """Put the user's content at `path`, and return the paths that are now the user's."""
    path.parent.mkdir(exist_ok=True)
    content = b"text,label\nthe user's work,positive\n"
    if kind == "edited" and path.exists() and path.suffix != ".npz":  # Nobody edits a model file.
        content = path.read_bytes().replace(b"e", b"E", 1) + b"My note\n"
    path.unlink(missing_ok=True)
    other = Path(f"original-{path.name}").absolute()
    if kind in ("file", "edited"):
        path.write_bytes(content)
    elif kind == "input":
        path.symlink_to(Path("target.csv").absolute())
    elif kind == "symlink":
        other.write_bytes(content)
        path.symlink_to(other)
    else:
        other.write_bytes(content)
        path.hardlink_to(other)
    return [path, *filter(Path.exists, [other])]


def read_state(paths):
    return {path: (path.is_symlink(), path.exists() and path.read_bytes()) for path in paths}


@pytest.mark.parametrize("command", OUTPUT_NAMES)
def test_command_preserves_user_files(run, tmp_path, monkeypatch, command):
    template = tmp_path / "template"
    (template / "out").mkdir(parents=True)
    monkeypatch.chdir(template)
    table = pd.read_csv(DATASET)
    table.to_csv("data.csv", index=False)
    table.loc[table.domain == "a", ["text", "label"]].to_csv("source.csv", index=False)
    table.loc[table.domain == "b", ["text"]].to_csv("target.csv", index=False)
    if command == "predict":
        assert run("adapt", *build_arguments("adapt", "."))[0] == 0
    inputs = list(Path().glob("*.*"))
    first_command = "leaderboard" if command == "report" else command
    assert run(first_command, *build_arguments(first_command, "out"))[0] == 0

    @settings(max_examples=20, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(
        spelling=st.sampled_from(DIRECTORY_SPELLINGS),
        has_outputs=st.booleans(),
        user_files=st.dictionaries(
            st.sampled_from(OUTPUT_NAMES[command]),
            st.sampled_from(["file", "edited", "symlink", "hardlink", "input"]),
            min_size=1,
            max_size=2,
        ),
    )
    def check_example(spelling, has_outputs, user_files):
        home = mkdtemp(dir=tmp_path)
        ignored = shutil.ignore_patterns(*() if has_outputs else ["out", "mine.py"])
        shutil.copytree(template, home, ignore=ignored, dirs_exist_ok=True)
        os.chdir(home)
        monkeypatch.setenv("HOME", home)
        Path("out").mkdir(exist_ok=True)
        Path("link").symlink_to("out")
        paths = list(inputs)
        for name, kind in user_files.items():
            paths += create_user_file(Path("." if command == "new" else "out", name), kind)
        before = read_state(paths)
        status, output = run(command, *build_arguments(command, spelling))
        assert status in (0, 2), output
        assert read_state(paths) == before

    check_example()
