"""Short texts in three classes, whose prevalences differ widely between domains."""

import html
import tarfile

from mda.data import Corpus, Split
from mda.data.download import requires
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .manifest import downloads
from .one_domain import labelled

FILES = downloads("snippets")
RATED_FILE_STEMS = {
    "editorials": "nytEditorialSnippets",
    "movies": "movieReviewSnippets",
    "products": "amazonReviewSnippets",
    "tweets": "tweets",
}
#: Ratings range from −4 to 4. An absolute value up to this threshold is neutral.
NEUTRAL_THRESHOLD = 0.5


@register_dataset(
    "snippets", citation="Hutto and Gilbert 2014; Malo et al. 2014 (finance)", groups=["suite"]
)
@requires(FILES.values())
def snippets() -> Corpus:
    """Positive, neutral and negative sentences from five kinds of writing, as raw text."""
    domains = _read_rated_domains() | {"finance": _read_finance_domain()}
    return Corpus("snippets", split_stratified(dict(sorted(domains.items()))), n_terms=2000)


def _read_rated_domains() -> dict[str, Split]:
    domains = {}
    with tarfile.open(FILES["hutto_ICWSM_2014.tar.gz"].fetch()) as archive:
        for name, stem in RATED_FILE_STEMS.items():
            file = archive.extractfile(f"hutto_ICWSM_2014/{stem}_GroundTruth.txt")
            assert file
            rows = (line.decode().split("\t") for line in file)
            domains[name] = labelled(
                (_classify_rating(float(rating)), html.unescape(text)) for _, rating, text in rows
            )
    return domains


def _classify_rating(rating: float) -> str:
    if abs(rating) <= NEUTRAL_THRESHOLD:
        return "neutral"
    return "positive" if rating > 0 else "negative"


def _read_finance_domain() -> Split:
    # Split as bytes: in Latin-1 text, str.splitlines would also break at the byte 0x85.
    lines = FILES["Sentences_75Agree.txt"].fetch().read_bytes().splitlines()
    rows = (line.decode("latin-1").rpartition("@") for line in lines)
    return labelled((label, text) for text, _, label in rows)
