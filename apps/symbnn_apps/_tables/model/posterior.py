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
    shares: np.ndarray
    contrasts: np.ndarray
    distance: Distance | None

    @classmethod
    def of_one(cls, member: Gaussians) -> "TrainedEnsemble":
        """Returns the posterior of a single network, with no contrasts and no widening."""
        return cls([member], np.ones(1), np.zeros((0, 0), np.float32), None)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Returns what `from_arrays` reads."""
        groups = {f"member{index}": member for index, member in enumerate(self.members)}
        groups["distance"] = self.distance._asdict() if self.distance else {}
        arrays = {f"{name}/{key}": a for name, group in groups.items() for key, a in group.items()}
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

    def is_finite(self) -> bool:
        """Tells whether every number is finite."""
        return all(np.isfinite(array).all() for array in self.to_arrays().values())


def group_of(arrays: Mapping[str, np.ndarray], group: str) -> dict[str, np.ndarray]:
    """Returns the arrays named `GROUP/NAME`, by `NAME`."""
    prefix = f"{group}/"
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
