"""Ensemble selection: the candidate that agrees most with the average of all the candidates."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mda.base.metadata import SampleMetadata
from mda.evaluation.recipe import Candidate
from mda.methods.configuration import apply_settings, get_scalar_params

MAX_VOTING_SAMPLES = 2000


def select_voting_samples(metadata: SampleMetadata) -> NDArray[Any]:
    """Return the indices of the target samples that are voted on. The samples are shuffled."""
    return np.flatnonzero(metadata.target)[:MAX_VOTING_SAMPLES]


def select_by_agreement(candidates: Sequence[Candidate], estimator: Any) -> Candidate:
    """Return the candidate whose votes are shared by the largest fraction of the candidates.

    That fraction is its `validation`. In a tie, the settings that `estimator` has are preferred.
    """
    votes = np.array([candidate.votes for candidate in candidates])
    match_counts = np.array([np.count_nonzero(votes == row) for row in votes])
    tied = list(compress(candidates, match_counts == match_counts.max()))
    defaults = get_scalar_params(estimator)

    def has_default_settings(candidate: Candidate) -> bool:
        return get_scalar_params(apply_settings(estimator, candidate.settings)) == defaults

    agreement = float(match_counts.max() / votes.size) if votes.size else None
    return replace(max(tied, key=has_default_settings), validation=agreement)
