"""Tweets that each have an image."""

import json

import numpy as np

from mda.data import Corpus, Split
from mda.data.download import requires
from mda.data.illustrated import IllustratedText
from mda.registry import register_dataset

from .manifest import downloads
from .one_domain import one_domain

FILES = downloads("mvsa-single")


@register_dataset("mvsa-single", citation="Niu et al. 2016")
@requires(FILES.values())
def mvsa_single() -> Corpus:
    """519 positive, neutral and negative tweets, each with an image. One domain."""
    lines = FILES["test.jsonl"].fetch().read_bytes().splitlines()
    rows = [json.loads(line) for line in lines]
    tweets = [
        IllustratedText.of(_repair_encoding(row["text"]), FILES[row["img"]].fetch()) for row in rows
    ]
    labels = np.array([row["label"] for row in rows])
    return one_domain("mvsa-single", Split(np.array(tweets, object), labels))


def _repair_encoding(tweet: str) -> str:
    """Undo the decoding of GBK bytes as Latin-1."""
    return tweet.encode("latin-1").decode("gbk", errors="replace").strip()
