"""A plugin's parameters are validated however its annotations are written."""

import pytest

import mda
from mda import registry
from mda.errors import InputError

PLUGIN = """\
{header}
import mda
from mda.methods import DenoisingStack

class Variant(DenoisingStack):
    strength: {annotation} = 1.0
    table: {undefined} = None

    def fit_layer(self, X: {undefined}, rows):
        return super().fit_layer(X, rows)

@mda.register("variant")
def make():
    return Variant(n_layers=1)
"""
FUTURE = "from __future__ import annotations\n"
IMPORT = "from mda.methods import Weight\n"
GUARD = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    "
SPELLINGS = {
    "plain": (IMPORT, "Weight"),
    "quoted": (IMPORT, "'Weight'"),
    "optional": (IMPORT, "Weight | None"),
    "alias": (IMPORT + "type Strength = Weight", "Strength"),
    "alias of an alias": (IMPORT + "type A = Weight\ntype B = A | None", "B"),
    "guarded": (GUARD + IMPORT, "Weight"),
    "guarded and optional": (GUARD + IMPORT, "Weight | None"),
    "guarded and renamed": (GUARD + "from mda.methods import Weight as W", "W"),
    "guarded module": (GUARD + "import mda.methods as m", "m.Weight"),
    "alias of a guarded name": (GUARD + IMPORT + "type Strength = Weight", "Strength"),
    "guarded literal": (GUARD + "from typing import Literal", "Literal[1.0, 2.0]"),
}


@pytest.mark.parametrize("future", ["", FUTURE], ids=["deferred", "future"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_plugin_parameter_is_validated(spelling, future, tmp_path, problem):
    header, annotation = SPELLINGS[spelling]
    path = tmp_path / "variant.py"
    path.write_text(
        PLUGIN.format(header=future + header, annotation=annotation, undefined="NotImported")
    )
    registry.load_plugins([path])
    estimator = registry.methods["variant"].make()
    X = problem[0]

    assert estimator.set_params(strength=2.0).fit_transform(X).shape == (200, 120)
    with pytest.raises(InputError, match=r"strength.*-1"):
        estimator.set_params(strength=-1).fit(X)


def test_optional_parameter_accepts_none(problem):
    class Variant(mda.MSDA):
        limit: mda.methods.Count | None = None

    assert Variant(n_layers=1).fit_transform(problem[0]).shape == (200, 120)
    with pytest.raises(InputError, match="limit must be a whole number"):
        Variant(limit=0.5).fit(problem[0])
