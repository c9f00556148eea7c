"""The starting point that `mda new` writes."""

import re
from pathlib import Path
from string import Template

from mda import registry
from mda.errors import InputError

_TEMPLATE = Template('''\
"""$name: mSDA that leans on the terms which both domains use."""

import numpy as np

import mda
from mda.linalg import column_sums, take
from mda.methods import DenoisingStack, Weight


class $kind(DenoisingStack):
    strength: Weight = 1.0  # An annotated attribute is a parameter.
    needs_domains = True

    def fit_layer(self, X, rows):
        # Each feature's sum of squares in each domain, as if that domain had all the rows.
        source, target = (
            column_sums(take(X, side))[1] / np.mean(side) for side in (~rows.target, rows.target)
        )
        penalty = self.ridge + self.strength * abs(source - target)
        return self.solver(X, rows, penalty=penalty).reconstruct()


@mda.register("$name", grid={"strength": [0.1, 1, 10]}, weighting="binary")
def make():
    """mSDA with a penalty on domain-specific terms."""
    return $kind(noise=0.7)
''')


def file_name(name: str) -> str:
    return f"{name.replace('-', '_')}.py"


def write_plugin(name: str, folder: Path) -> Path:
    if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII):
        raise InputError(f"A name is letters, digits, - and _, and starts with a letter: {name!r}.")
    if name in registry.methods:
        raise InputError(f"There is a method called {name!r} already. Choose another name.")
    kind = "".join(word.capitalize() for word in re.split("[-_]", name)) + "MSDA"
    path = folder / file_name(name)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(_TEMPLATE.substitute(name=name, kind=kind))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path
