"""No control character in a user's text reaches the terminal."""

import re
import warnings
from pathlib import Path

import pandas as pd
import pytest

import mda

CASES = Path(__file__).parents[1] / "cases"
#: Sets the title, clears the screen, returns the carriage, and starts an 8-bit sequence.
SEQUENCE = "\x1b]0;title\x07\x1b[2J\r\x9b2J"
FILE_NAME = f"data{SEQUENCE}.csv"
OPTIONS = "--dataset", FILE_NAME, "--methods", "source-only"


@pytest.mark.parametrize(
    ("command", "expected_status"),
    [
        (["adapt", CASES / "ansi-labels.csv", FILE_NAME, "--out", f"out{SEQUENCE}.csv"], 0),
        (["leaderboard", *OPTIONS], 0),
        (["leaderboard", *OPTIONS, "--methods", "noisy"], 1),
        (["leaderboard", *OPTIONS, "--pairs", "x:y"], 2),
        (["leaderboard", *OPTIONS, "--label", "missing"], 2),
        (["profile", *OPTIONS, "--repeats", "1", "--out", f"out{SEQUENCE}"], 0),
        (["predict", FILE_NAME, FILE_NAME, "--out", "out.csv"], 2),
        (["report", SEQUENCE], 2),
        (["methods", SEQUENCE], 2),
    ],
)
def test_output_has_no_control_characters(run, command, expected_status):
    @mda.register("noisy")
    def make_noisy():
        warnings.warn(SEQUENCE, stacklevel=1)
        raise ValueError(SEQUENCE)

    table = pd.read_csv(CASES / "overlap.csv").assign(**{f"column{SEQUENCE}": "x"})
    table["domain"] += SEQUENCE
    if command[0] == "adapt":
        table = pd.read_csv(CASES / "ansi-labels.csv").drop(columns="label")
    table.to_csv(FILE_NAME, index=False, lineterminator="\r\n")
    status, output = run(*command)
    assert status == expected_status, output
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", output)
