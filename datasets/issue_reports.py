"""The GitHub issues of the NLBSE 2024 tool competition, with one domain for each repository."""

from collections import defaultdict

from mda.data import Corpus
from mda.data.download import requires
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .csv_records import read_records
from .manifest import downloads
from .one_domain import labelled

FILES = downloads("issue-reports")


@register_dataset("issue-reports", citation="Kallis et al. 2024", groups=["natural"])
@requires(FILES.values())
def issue_reports() -> Corpus:
    """Bug reports, feature requests and questions from five repositories, as raw text."""
    rows = defaultdict(list)
    for file in FILES.values():
        for record in read_records(file):
            _owner, repository = record["repo"].split("/")
            rows[repository].append((record["label"], f"{record['title']}\n{record['body']}"))
    domains = {repository: labelled(rows[repository]) for repository in sorted(rows)}
    return Corpus("issue-reports", split_stratified(domains), n_terms=2000)
