"""Spam in two kinds of short message: SMS and YouTube comments."""

import html

from mda.data import Corpus
from mda.data.download import requires
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .csv_records import read_records
from .manifest import downloads
from .messages import SMS, sms_spam
from .one_domain import labelled

YOUTUBE_FILES = downloads("youtube-spam").values()
CLASSES = {"0": "ham", "1": "spam"}


@register_dataset(
    "short-spam",
    citation="Almeida, Hidalgo and Yamakami 2011; Alberto, Lochter and Almeida 2015",
    groups=["natural"],
)
@requires([SMS, *YOUTUBE_FILES])
def short_spam() -> Corpus:
    """Spam among text messages and among YouTube comments, as raw text."""
    comments = labelled(
        # Most comments end in U+FEFF, which would make equal texts differ.
        (CLASSES[record["CLASS"]], html.unescape(record["CONTENT"]).replace("\ufeff", ""))
        for file in YOUTUBE_FILES
        for record in read_records(file)
    )
    domains = {"sms": sms_spam().domains["sms-spam"], **split_stratified({"youtube": comments})}
    return Corpus("short-spam", domains, n_terms=2000)
