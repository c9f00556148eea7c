"""The Amazon reviews as raw text."""

import re

import numpy as np

from mda.data import Corpus, Split
from mda.data.download import requires
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .manifest import downloads

FILES = downloads("amazon-text")
DOMAINS = ("books", "dvd", "electronics", "kitchen")
# The files are malformed XML, with unescaped ampersands and control characters.
REVIEW = re.compile(r"<review_text>\s*(.*?)\s*</review_text>", re.DOTALL)


@register_dataset("amazon-text", citation="Blitzer, Dredze and Pereira 2007")
@requires(FILES.values())
def amazon_text() -> Corpus:
    """The four Amazon domains as raw text, 2,000 reviews each."""
    return Corpus(
        "amazon-text", split_stratified({domain: _read_domain(domain) for domain in DOMAINS})
    )


def _read_domain(domain: str) -> Split:
    negative, positive = (
        REVIEW.findall(FILES[f"{domain}/{polarity}.review"].fetch().read_text(encoding="utf-8"))
        for polarity in ("negative", "positive")
    )
    labels = np.repeat([-1, 1], [len(negative), len(positive)])
    return Split(np.array(negative + positive, object), labels)
