"""The default of `--jobs`, from the size of the pending fits and the free memory."""

from collections.abc import Sequence

from joblib import cpu_count

from mda import registry
from mda.evaluation.plan import Cell
from mda.evaluation.tasks import count_task_rows
from mda.linalg.backend import get_free_memory

#: The least work that repays starting workers: four mSDA fits on 4,000 rows of 5,000 features.
MIN_PARALLEL_WORK = 4 * 4000 * 5000 * 4000
#: With fewer jobs for each worker, cores are idle for much of the run.
MIN_JOBS_PER_WORKER = 2
#: A worker's interpreter and libraries.
WORKER_BASE_BYTES = 300e6
#: Peak memory of a fit for each entry of its dense input: about sixteen float32 copies.
BYTES_PER_INPUT_ENTRY = 64


def choose_worker_count(groups: Sequence[Sequence[Cell]]) -> int:
    """Return the number of local processes for `groups`, each of which shares one fit."""
    if not all(_supports_workers(cell) for group in groups for cell in group):
        return 1
    work, job_count, max_entry_count = 0.0, 0, 0
    for group in groups:
        n_samples, n_features = _estimate_input_shape(group[0])
        split_count = group[0].request.split_count
        cost = max(cell.method.cost for cell in group)
        work += split_count * cost * n_samples * n_features * min(n_samples, n_features)
        job_count += split_count
        max_entry_count = max(max_entry_count, n_samples * n_features)
    if work < MIN_PARALLEL_WORK:
        return 1
    worker_bytes = WORKER_BASE_BYTES + BYTES_PER_INPUT_ENTRY * max_entry_count
    limits = cpu_count(), job_count // MIN_JOBS_PER_WORKER, get_free_memory() // worker_bytes
    return max(1, int(min(limits)))


def _supports_workers(cell: Cell) -> bool:
    """Third-party code may depend on process state, and a GPU or an encoder is not duplicated."""
    method, request = cell.method, cell.request
    is_registered = registry.methods.get(method.name) is method
    is_built_in = method.make.__module__.partition(".")[0] in registry.OWN_PACKAGES
    uses_cpu_only = request.device == "cpu" and not request.features.encoder
    return is_registered and is_built_in and uses_cpu_only and not cell.uncacheable_reason


def _estimate_input_shape(cell: Cell) -> tuple[int, int]:
    assert cell.recipe
    request, corpus = cell.request, cell.request.corpus
    split = request.splits(cell.pair, cell.recipe.seed)[0]
    n_features = corpus.schema.width
    if corpus.schema.has_text:
        n_features += request.features.n_terms or corpus.n_terms
    elif corpus.schema.has_terms:
        n_features = request.features.n_terms or n_features
    return count_task_rows(split, cell.pair, request.protocol), n_features
