"""HHTL: mSDA in each of two feature spaces, and a ridge map between them at every level."""

from functools import partial

from mda.base.heterogeneous import HeterogeneousTransformer
from mda.base.parameters import Positive
from mda.linalg import Affine, Array, Chain, Map, Solver
from mda.linalg.moments import compute_mean_scatter
from mda.methods import instance_wise
from mda.registry import register

CITATION = (
    "Zhou, Pan, Tsang and Yan, Hybrid Heterogeneous Transfer Learning through Deep Learning, "
    "AAAI 2014"
)


class HHTL(HeterogeneousTransformer):
    """Hybrid heterogeneous transfer learning.

    X has the columns [source | target], and a row that fills both is a document pair. Each space
    gets a stack of its own. At each level, G minimises ‖S − TG − b‖² + λ‖G‖² on the pairs. A source
    row's features are its levels S, and a target row's are TG + b.

    Parameters
    ----------
    map_ridge : float, default=1.0
        λ, in units of the mean diagonal entry of T's scatter matrix.
    n_layers : int, default=3
        With 0, only the raw features are mapped.
    noise : float, default=0.7
    center : bool, default=True
        Choose b so that the mapped target rows have the source rows' mean, since the pairs are
        seldom written like either. That suits domains with similar class shares. If False, b is
        fitted on the pairs.
    own_pairs : bool or None, default=None
        True if the pairs are documents of their own, such as a parallel corpus, which `center`
        must leave out. False if they are the domains' rows, seen through both spaces. The
        leaderboard and `adapt` always say. With None, it is False if most target rows are pairs.
    learner : estimator or None, default=None
        The stack for each space, such as `InstanceWiseSDA()`. By default `MSDA`. It takes this
        estimator's `n_layers`, `noise`, `device` and `dtype`.
    n_source_features : int, default=0
        How many of the columns are the source's. With 0, half.
    device, dtype
        As for `MSDA`.
    """

    map_ridge: Positive = 1.0

    def align(self, S: Array, T: Array) -> tuple[Map, Affine]:
        """G = (TᵀT + λI)⁻¹TᵀS on the centred pairs. The source's level stays as it is."""
        G = Solver(T, penalty=self.map_ridge * compute_mean_scatter(T), dtype=self.dtype).regress(S)
        return Chain(), G

    def get_aligned_width(self, source: int, target: int) -> int:
        return source


_register = partial(register, weighting="tf-idf", needs=("pairs",), grid={"map_ridge": [0.3, 1, 3]})


@_register("hhtl", citation=CITATION, groups=("default", "closed-form"), cost=1.2)
def hhtl() -> HHTL:
    """mSDA in two feature spaces, mapped to each other through document pairs."""
    return HHTL()


@_register("hhtl-instance-wise", citation=instance_wise.CITATION, groups=("closed-form",), cost=2)
def hhtl_instance_wise() -> HHTL:
    """HHTL with the instance-wise SDA as its learner."""
    return HHTL(learner=instance_wise.InstanceWiseSDA())


@_register("raw-map", groups=("closed-form",), cost=0.2)
def raw_map() -> HHTL:
    """HHTL's control: its ridge map on the raw features alone."""
    return HHTL(n_layers=0)
