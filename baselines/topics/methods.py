"""The topic-model systems as registered methods: one table of scikit-learn pipelines."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Binarizer, Normalizer
from sklearn.svm import SVC, LinearSVC

from mda.methods.msda import REVIEW
from mda.registry import register

from .. import SDA, GloveLSTM
from . import ClassSDA, CoTraining, MostConfident, Opinions, Terms, Topics
from .logistic import LogisticClassifier

PAPER = (
    "Al Moubayed et al., Beyond the topics: how deep learning can improve the discriminability of "
    "probabilistic topic modelling, PeerJ Computer Science 2020"
)

_ROOTS, _ONE_LDA = Topics(power=0.5), Topics(per_class=False, power=0.5)
_WORDS = Terms(n_terms=100_000, pairs=False)
_TF_IDF = TfidfTransformer(sublinear_tf=True)
_LR = LogisticClassifier()

#: Each method's summary, cost and steps. One that starts with `Topics` takes counts, not text.
PIPELINES: dict[str, tuple[str, float, Sequence[Any]]] = {
    "tm-sda-smallest": (
        "An LDA and an SDA for each class; the smallest error decides.",
        1.5,
        [Topics(), ClassSDA(decider="smallest")],
    ),
    "tm-sda-softmax": (
        "An LDA and an SDA for each class; a softmax layer on the errors decides.",
        1.5,
        [Topics(), ClassSDA(decider="softmax")],
    ),
    "tm-sda-fisher": (
        "An LDA and an SDA for each class; Fisher's discriminant on the errors decides.",
        1.5,
        [Topics(), ClassSDA(decider="fisher")],
    ),
    "tm-svm": ("A Gaussian SVM on the topics of all classes' LDAs.", 1, [Topics(), SVC()]),
    "tm-csvm": (
        "A Gaussian SVM on each class's LDA; the most confident decides.",
        1,
        [Topics(), MostConfident(OneVsRestClassifier(SVC()))],
    ),
    "tm-lr": ("Logistic regression on the topics of all classes' LDAs.", 1, [_ROOTS, _LR]),
    "tm-clr": (
        "Logistic regression on each class's LDA; the most confident decides.",
        1,
        [_ROOTS, MostConfident(_LR)],
    ),
    "lda-svm": ("A Gaussian SVM on the topics of one LDA.", 1, [_ONE_LDA, SVC()]),
    "bow-svm": ("A linear SVM on word counts.", 0.05, [_WORDS, Normalizer(), LinearSVC()]),
    "unigram-svm": ("A linear SVM on the tf-idf of words.", 0.05, [_WORDS, _TF_IDF, LinearSVC()]),
    "bigram-svm": (
        "A linear SVM on the tf-idf of words and pairs of words.",
        0.1,
        [Terms(n_terms=100_000), _TF_IDF, LinearSVC()],
    ),
    "lexicon-svm": (
        "A linear SVM on the words of an opinion lexicon.",
        0.05,
        [Opinions(), LinearSVC(C=0.1)],
    ),
}

#: A pipeline is searched over those of these settings that it has.
GRID: dict[str, Sequence[Any]] = {
    "n_topics": [10, 30, 100, 300],
    "noise": [0.1, 0.3, 0.6],
    "C": [0.1, 1.0, 10.0],
}


def _register(name: str, summary: str, cost: float, steps: Sequence[Any]) -> None:
    def make() -> Any:
        return clone(make_pipeline(*steps))

    make.__doc__, make.__qualname__ = summary, name
    settings = {key.rpartition("__")[2] for step in steps for key in step.get_params()}
    register(
        name,
        citation=PAPER,
        grid={setting: values for setting, values in GRID.items() if setting in settings},
        needs=("terms",) if isinstance(steps[0], Topics) else ("text",),
        groups=("topic",),
        cost=cost,
    )(make)


for _name, _row in PIPELINES.items():
    _register(_name, *_row)


@register(
    "co-training",
    citation=f"Yang et al., as described in {REVIEW}",
    grid={"C": GRID["C"]},
    needs=("text",),
    groups=("topic",),
    cost=2,
)
def co_training() -> CoTraining:
    """An SDA on the terms, co-trained with a model of topics and a lexicon."""
    code = make_pipeline(Binarizer(), SDA(width=0.1), Normalizer())
    topics = make_pipeline(Terms(), clone(_ONE_LDA))
    return CoTraining(
        first=make_pipeline(Terms(), make_union(clone(_TF_IDF), code)),
        second=make_pipeline(make_union(topics, Opinions()), Normalizer()),
        C=10.0,
    )


@register(
    "glove-lstm",
    citation=PAPER,
    grid={"n_hidden": [64, 128], "dropout": [0.3, 0.5]},
    needs=("text",),
    groups=("encoders",),
    cost=10,
)
def glove_lstm() -> GloveLSTM:
    """An LSTM on pretrained word vectors."""
    return GloveLSTM()
