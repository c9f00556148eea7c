"""Two corpora of emotions, restricted to four classes that they share."""

from mda.data import Corpus, Split
from mda.data.download import Download, requires
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .csv_records import read_records
from .manifest import downloads
from .one_domain import labelled

FILES = downloads("emotion")
FILE_NAMES = {"isear": "isear.csv", "stimulus": "emotion-stimulus.csv"}
#: The class of each label in the files. Rows with any other label are dropped.
CLASSES = {
    "anger": "anger",
    "fear": "fear",
    "happy": "joy",
    "joy": "joy",
    "sad": "sadness",
    "sadness": "sadness",
}


@register_dataset(
    "emotion",
    citation="Scherer and Wallbott 1994; Ghazi, Inkpen and Szpakowicz 2015",
    groups=["natural"],
)
@requires(FILES.values())
def emotion() -> Corpus:
    """Anger, fear, joy and sadness in personal accounts and in published sentences, as raw text."""
    domains = {name: _read_domain(FILES[file_name]) for name, file_name in FILE_NAMES.items()}
    return Corpus("emotion", split_stratified(domains), n_terms=2000)


def _read_domain(file: Download) -> Split:
    return labelled(
        (CLASSES[record["Emotion"]], record["Text"])
        for record in read_records(file)
        if record["Emotion"] in CLASSES
    )
