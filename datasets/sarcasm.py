"""The Sarcasm Corpus V2, with one domain for each kind of forum post."""

from mda.data import Corpus
from mda.data.download import requires
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .csv_records import read_records
from .manifest import downloads
from .one_domain import labelled

FILES = downloads("sarcasm")
FILE_PREFIXES = {"general": "GEN", "hyperbole": "HYP", "rhetorical-questions": "RQ"}


@register_dataset("sarcasm", citation="Oraby et al. 2016", groups=["natural"])
@requires(FILES.values())
def sarcasm() -> Corpus:
    """Sarcastic and other forum posts of three kinds, as raw text."""
    domains = {}
    for name, prefix in FILE_PREFIXES.items():
        records = read_records(FILES[f"{prefix}-sarc-notsarc.csv"])
        domains[name] = labelled((record["class"], record["text"]) for record in records)
    return Corpus("sarcasm", split_stratified(domains), n_terms=2000)
