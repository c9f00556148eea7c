"""An output file that changes between the start of a run and its write."""

import pytest

from mda.errors import InputError
from mda.inference.output_file import OverwriteGuard

OUTPUT = "text,prediction,score,probability\nFine.,good,1.0,0.9\n"


@pytest.mark.parametrize("initial_content", ["", OUTPUT])
def test_output_modified_during_run_is_not_replaced(tmp_path, initial_content):
    path = tmp_path / "out.csv"
    path.write_text(initial_content)
    guard = OverwriteGuard(path, "text", None)
    path.write_text(OUTPUT.replace("good", "bad"))
    with pytest.raises(InputError, match="was modified during this run"):
        guard.check_predictions()
