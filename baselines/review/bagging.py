"""Bagging: classifiers fitted on bootstrap samples, and their majority vote."""

from dataclasses import field
from typing import Annotated, Any

import numpy as np
from sklearn.utils import resample

from mda.base.classifier import DomainClassifier
from mda.base.context import Rows
from mda.base.parameters import Constraint, Count, Seed
from mda.linalg import Array, take
from mda.methods.configuration import apply_settings
from mda.quantification.scores import binarize_labels

from .fine_tuned import FineTunedSAE

Member = Annotated[
    Any,
    Constraint("None or one of mda's classifiers", lambda v: v is None or hasattr(v, "fit_rows")),
]


class Bagged(DomainClassifier):
    """A majority vote of classifiers, each fitted on a bootstrap sample of the rows.

    Each class and each domain's unlabelled rows are resampled apart, so that every member sees them
    all. A row that is drawn twice is used once, or a member that holds rows out to know when to
    stop would train on their copies. A tie goes to the first class.

    Parameters
    ----------
    member : one of mda's classifiers or None, default=None
        By default `FineTunedSAE()`. Each copy takes this estimator's device and a seed of its own.
    n_members : int, default=5
    random_state : int, RandomState or None, default=0
    device : {"cpu", "cuda"}, default="cpu"

    Attributes
    ----------
    classes_ : ndarray
    members_ : list of estimators
    """

    member: Member = field(default=None, kw_only=False)
    n_members: Count = 5
    random_state: Seed = 0

    def fit_rows(self, rows: Rows) -> None:
        strata = 2 * rows.y + rows.target
        self.members_ = []
        for seed in rows.random.randint(2**31, size=self.n_members).tolist():
            drawn = np.unique(resample(np.arange(len(strata)), stratify=strata, random_state=seed))
            settings = {"device": self.device, "random_state": seed}
            member = apply_settings(
                FineTunedSAE() if self.member is None else self.member, settings
            )
            roles = rows.y[drawn], rows.domains[drawn], rows.labelled[drawn]
            self.members_.append(member.fit(take(rows.input, drawn), *roles))

    def scores(self, X: Array, sample_domain: Array) -> Array:
        votes = (
            member.predictor_.classify(X, sample_domain < 0).class_indices
            for member in self.members_
        )
        return np.mean([binarize_labels(vote, len(self.classes_)) for vote in votes], axis=0)
