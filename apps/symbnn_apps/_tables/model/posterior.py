"""A trained ensemble as NumPy arrays, and their names in a saved model."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from symbnn_apps._tables.model.distance import Distance

Gaussians = Mapping[str, np.ndarray]
"""One network: `LAYER_mean` and `LAYER_stddev`, each a kernel with its bias as the last row.

The layers are "first", "second" and "output", and "linear", which goes from the inputs straight to
the first outputs. A network with waves also has `frequencies`, and its first layer reads them
first.
"""


class TrainedEnsemble(NamedTuple):
    """A mixture of mean-field networks.

    Attributes:
        members: The networks.
        shares: Each one's share of the mixture.
        contrasts: The result of `find_contrasts`.
        distance: What widens the draws away from the training rows, if anything does.
    """

    members: list[Gaussians]
    shares: np.ndarray = np.ones(1)
    contrasts: np.ndarray = np.zeros((0, 0), np.float32)
    distance: Distance | None = None

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Returns what `from_arrays` reads."""
        arrays: dict[str, np.ndarray] = {}
        for index, member in enumerate(self.members):
            arrays |= in_group(f"member{index}", member)
        arrays |= in_group("distance", self.distance._asdict() if self.distance else {})
        return arrays | {"shares": self.shares, "contrasts": self.contrasts}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "TrainedEnsemble":
        """Rebuilds a posterior, and passes over arrays that are not its own."""
        members: list[Gaussians] = [
            group_of(arrays, f"member{index}") for index in range(len(arrays["shares"]))
        ]
        distance = group_of(arrays, "distance")
        found = Distance(**distance) if distance else None
        return cls(members, arrays["shares"], arrays["contrasts"], found)


def in_group(group: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Returns the arrays under the names `GROUP/NAME`."""
    return {f"{group}/{name}": array for name, array in arrays.items()}


def group_of(arrays: Mapping[str, np.ndarray], group: str) -> dict[str, np.ndarray]:
    """Returns the arrays named `GROUP/NAME`, by `NAME`."""
    prefix = f"{group}/"
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
