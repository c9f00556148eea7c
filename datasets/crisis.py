"""Tweets from CrisisLex, with one domain for each disaster."""

import html
from collections.abc import Mapping

from mda.data import Corpus, Split
from mda.data.download import Download, requires
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .csv_records import read_records
from .manifest import downloads
from .one_domain import labelled

RELEVANCE_FILES, TYPE_FILES = downloads("crisis"), downloads("crisis-types")
MISSING_LABELS = ("Not labeled", "Not applicable")


@register_dataset("crisis", citation="Olteanu, Castillo, Diaz and Vieweg 2014", groups=["natural"])
@requires(RELEVANCE_FILES.values())
def crisis() -> Corpus:
    """On-topic and off-topic tweets from six disasters, as raw text."""
    domains = _read_events(RELEVANCE_FILES, text_column="tweet", label_column="label")
    return Corpus("crisis", split_stratified(domains), n_terms=2000)


@register_dataset("crisis-types", citation="Olteanu, Vieweg and Castillo 2015", groups=["natural"])
@requires(TYPE_FILES.values())
def crisis_types() -> Corpus:
    """Tweets from six disasters, in six types of information, as raw text."""
    domains = _read_events(TYPE_FILES, text_column="Tweet Text", label_column="Information Type")
    return Corpus("crisis-types", split_stratified(domains), n_terms=2000)


def _read_events(
    files: Mapping[str, Download], text_column: str, label_column: str
) -> dict[str, Split]:
    domains = {}
    for file_name, file in files.items():
        # "2012_Sandy_Hurricane-ontopic_offtopic.csv" is the domain "sandy-hurricane".
        _year, *words = file_name.partition("-")[0].lower().split("_")
        domains["-".join(words)] = labelled(
            (record[label_column], html.unescape(record[text_column]))
            for record in read_records(file)
            if record[label_column] not in MISSING_LABELS
        )
    return dict(sorted(domains.items()))
