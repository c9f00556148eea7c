"""Why a method cannot run on a pair, or a ceiling would mean nothing."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from mda.base.estimator_wrapper import get_components
from mda.data.corpus import Domain
from mda.data.schema import InputSchema
from mda.data.splitting import hash_documents
from mda.evaluation.cross_validation import TARGET_SELECTIONS
from mda.evaluation.pairs import Pair
from mda.evaluation.request import Request
from mda.evaluation.results import BASELINE
from mda.evaluation.tasks import classes_for
from mda.registry import Method

#: A ceiling needs this many train rows for each class.
CEILING_ROWS = 20


def unmet_need(request: Request, method: Method, estimator: Any, pair: Pair, seed: int) -> str:
    """Empty if the method can run."""
    corpus, needs, n = request.corpus, method.needs, request.target_labels
    linked = any((source, pair.target) in corpus.parallel for source in pair.sources)
    languages = {corpus.languages.get(name) for name in (*pair.sources, pair.target)}
    if reason := request.features.find_unmet_requirement(
        needs, corpus.schema, linked, len(languages) > 1
    ):
        return reason
    if folds := request.get_folds(pair, seed):
        adapts = get_components(estimator).needs_target
        if {"pairs", "target-labels"} & set(needs) or adapts:
            what = "document pairs" if "pairs" in needs else "a target domain"
            return f"needs {what}, and the in-domain protocol has none"
        return folds.unmet_need()
    if linked and "pairs" in needs and len(pair.sources) > 1:
        return "needs document pairs, which link only one source to this target"
    if "target-labels" in needs and not n:
        return "needs labelled target rows: pass --target-labels N"
    [rows] = request.splits(pair, seed)
    target = rows.domains[pair.target]
    if len(classes := classes_for(rows, pair, n, seed)) < 2:
        return "needs two classes among the source's labelled train rows"
    if not set(classes.tolist()) & (own := set(target.test.labels.tolist())):
        return "needs the same labels in both domains, and these share none"
    if len(own) < 2 and request.resampling.target_shares is None:
        return "needs two classes among the target's test rows, which all have one label"
    unseen = not len(target.train) and target.unlabelled is None
    adapts = method.name != BASELINE or request.selection in TARGET_SELECTIONS
    if unseen and adapts and request.protocol == "inductive":
        return "needs target rows to adapt to, and all are test rows: use --protocol transductive"
    return ""


def has_ceiling(target: Domain, schema: InputSchema) -> bool:
    """Whether the train rows are enough, and are not the test rows over again."""
    if len(target.train) < CEILING_ROWS * max(len(set(target.train.labels.tolist())), 1):
        return False
    train, test = target.train.documents, target.test.documents
    if not schema.is_text and not sp.issparse(train):
        train, test = hash_documents(train), hash_documents(test)
    elif not schema.is_text:  # Equal rows have equal products, which are far quicker to compare.
        probe = np.random.default_rng(0).random(train.shape[1])
        train, test = ((rows @ probe).astype(np.float32) for rows in (train, test))
    seen = set(train.tolist())
    return 2 * sum(row in seen for row in test.tolist()) < len(test)
