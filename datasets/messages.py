"""Short messages in tab-separated files: blog sentences, text messages and tweets."""

import html
import re

from mda.data import Corpus, Domain, Split
from mda.data.download import Download, requires
from mda.registry import register_dataset

from .manifest import downloads
from .one_domain import labelled, one_domain

[UMICH], [SMS] = (downloads(name).values() for name in ("umich", "sms-spam"))
TWEETS = downloads("semeval2013")


@register_dataset("umich", citation="University of Michigan SI650")
@requires([UMICH])
def umich() -> Corpus:
    """7,086 positive and negative sentences from blogs, of which 1,410 differ. One domain."""
    return one_domain("umich", labelled((int(label), text) for label, text in _read_rows(UMICH)))


@register_dataset("sms-spam", citation="Almeida, Hidalgo and Yamakami 2011")
@requires([SMS])
def sms_spam() -> Corpus:
    """5,574 text messages, of which 747 are spam. One domain."""
    rows = ((label, html.unescape(text)) for label, text in _read_rows(SMS))
    return one_domain("sms-spam", labelled(rows))


@register_dataset("semeval2013", citation="Nakov et al. 2013, SemEval task 2")
@requires(TWEETS.values())
def semeval2013() -> Corpus:
    """14,885 positive, neutral and negative tweets. One domain."""
    return Corpus(
        "semeval2013", {"semeval2013": Domain(_read_tweets("train", "dev"), _read_tweets("test"))}
    )


def _read_rows(file: Download) -> list[list[str]]:
    # Quotes are literal in these files. The csv module would parse them and merge rows.
    return [line.split("\t") for line in file.fetch().read_text(encoding="utf-8").splitlines()]


def _read_tweets(*parts: str) -> Split:
    rows = (row for part in parts for row in _read_rows(TWEETS[f"twitter-2013{part}-A.tsv"]))
    return labelled((label, _unescape_tweet(text)) for _, label, text in rows)


def _unescape_tweet(tweet: str) -> str:
    """Undo JSON escaping, followed for some tweets by one or two rounds of CSV quoting."""
    if tweet.startswith('"') and tweet.endswith('"'):
        tweet = tweet[1:-1]
    tweet = re.sub(r'\\"+', '"', tweet)
    return html.unescape(re.sub(r"\\u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), tweet))
