"""The three inboxes of the ECML/PKDD 2006 discovery challenge, task A."""

import numpy as np
import scipy.sparse as sp

from mda.data import Corpus, Split
from mda.data.download import requires
from mda.data.splitting import split_stratified
from mda.registry import register_dataset

from .manifest import downloads

FILES = downloads("ecml-spam")
INBOXES = ("u00", "u01", "u02")


@register_dataset("ecml-spam", citation="Bickel 2006, ECML/PKDD challenge", groups=["suite"])
@requires(FILES.values())
def ecml_spam() -> Corpus:
    """Spam and other mail in three people's inboxes, as term counts."""
    from sklearn.datasets import load_svmlight_files

    paths = [FILES[f"task_a_{inbox}_eval_lab.tf"].fetch() for inbox in INBOXES]
    arrays = load_svmlight_files(paths, dtype=np.float32, zero_based=True)
    counts = arrays[::2]
    labels = arrays[1::2]
    # Terms are numbered across the whole challenge, and many occur in no inbox.
    used_columns = np.unique(sp.vstack(counts, format="csr").indices)
    domains = {
        inbox: Split(X[:, used_columns], y.astype(int))
        for inbox, X, y in zip(INBOXES, counts, labels, strict=True)
    }
    return Corpus("ecml-spam", split_stratified(domains))
