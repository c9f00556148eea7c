"""Recognising generated files in a directory that has stored results but no manifest."""

import re
from contextlib import suppress

from mda.errors import InputError
from mda.evaluation.store import DATASETS_FILE, RUN_FILE, Store

_TITLE = rb"(Domain adaptation|In-domain classification) on "
_FIGURE_STEM = r"figures/(frontier|ranking|transfer-loss|gain|heat-maps|sweep-\w+)(-\d+)?"
#: For each pattern of a path, the pattern that the whole of a generated file matches.
_SIGNATURES = {
    r"results\.csv": rb"dataset,protocol,selection,target_labels,method,.*\n",
    r"report\.md": rb"# " + _TITLE + rb".*\n- [^\n]*\n",
    r"table\.tex": rb"% Compile this file by itself.*\\mdaend\r?\n",
    r"report\.html": rb"(?=.*<title>" + _TITLE + rb").*</html>\r?\n",
    # An editor saves an SVG on several lines, and with an XML declaration.
    _FIGURE_STEM + r"\.svg": rb"<svg [^\n]*</svg> ?",
    # Matplotlib writes a creation date by default, and a PDF editor appends after the end marker.
    _FIGURE_STEM + r"\.pdf": rb"(?=.*\(Matplotlib)(?!.*/CreationDate)(?>.*?%%EOF\n)",
}


def adopt_reports(store: Store) -> None:
    """Adopt the files in `store` that have the form of a leaderboard's output.

    A signature cannot exclude every edit, so the reports are backed up before they are replaced.
    """
    outputs = store.outputs
    if outputs.has_manifest:
        return
    record_files = [DATASETS_FILE] if store.read_datasets() else []
    with suppress(InputError):
        store.read_run()
        record_files.append(RUN_FILE)
    if not record_files:
        return
    for name in filter(outputs.read_file, record_files):
        outputs.adopt_file(name, is_verified=True)
    for path in [*outputs.path.glob("*"), *outputs.path.glob("figures/*")]:
        name = path.relative_to(outputs.path).as_posix()
        if any(
            re.fullmatch(name_pattern, name)
            and re.fullmatch(signature, outputs.read_file(name), re.DOTALL)
            for name_pattern, signature in _SIGNATURES.items()
        ):
            outputs.adopt_file(name, is_verified=False)
