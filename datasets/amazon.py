"""The standard benchmark, as Ganin et al. distribute it."""

from mda.data import Corpus
from mda.data.download import requires
from mda.io.loading import load_svmlight_corpus
from mda.registry import register_dataset

from .manifest import downloads

FILES = downloads("amazon")


@register_dataset(
    "amazon",
    citation="Blitzer, Dredze and Pereira 2007; features by Chen et al. 2012; "
    "files by Ganin et al. 2016",
    groups=["suite"],
)
@requires(FILES.values())
def amazon() -> Corpus:
    """Reviews of books, DVDs, electronics and kitchenware, as counts of 5,000 terms."""
    return load_svmlight_corpus("amazon", [file.fetch() for file in FILES.values()])
