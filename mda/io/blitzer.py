"""Reader for Blitzer's processed reviews: "great:2 not_bad:1 #label#:positive" on each line."""

import re
from pathlib import Path

from mda.data.text import TermCounts
from mda.io.limits import MAX_TERM_COUNT
from mda.io.lines import Records, build_row_error, read_lines

_TERM_COUNT = re.compile(r"\S*:(\d{1,9})")


def read_records(path: Path, encoding: str) -> Records:
    yield 0, ["text", "label"]
    for row, line in read_lines(path, encoding):
        if not line.strip():
            continue
        terms, _, label = line.partition("#label#:")
        for token in terms.split():
            match = _TERM_COUNT.fullmatch(token)
            if not match or int(match[1]) > MAX_TERM_COUNT:
                cause = f"{token[:40]!r} is not term:count, with a count up to {MAX_TERM_COUNT}."
                raise build_row_error(path, row, cause)
        if len(label.split()) > 1:
            raise build_row_error(path, row, "the label must end the line.")
        yield row, [TermCounts(terms.strip()), label.strip()]
