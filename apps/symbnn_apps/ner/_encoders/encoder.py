"""What the network asks of an encoder. Nothing outside this folder knows more of one."""

from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._text.batch import Batch

HASH_BUCKETS = 16_384
WHOLE_STEPS = 16  # Vectors of whole numbers count in steps of 1 / this.


class Encoding(NamedTuple):
    """A batch's tokens as numbers. Tokens that are encoded alike may share a row.

    Attributes:
        row: Each token's row in the other arrays.
        vectors: (rows, width) frozen vectors, parts of which training drops at random. They are
            float32, or int8 to save memory.
        traits: (rows, any number) values that training never drops.
        hashes: (rows, any number) buckets, below `HASH_BUCKETS`, of embeddings to be learned.
            Training drops all but the first at random.
    """

    row: np.ndarray
    vectors: np.ndarray
    traits: np.ndarray
    hashes: np.ndarray

    @property
    def step(self) -> float:
        """The value of 1 in `vectors`."""
        return 1 / WHOLE_STEPS if self.vectors.dtype == np.int8 else 1.0


class Encoder(Protocol):
    """Turns tokens into vectors. It is frozen, can be pickled, and may be called by two threads."""

    kind: ClassVar[str]  # Its name in a model's file.
    is_contextual: ClassVar[bool]  # Whether each token needs a row, and work, of its own.

    def read_from(self, folder: PathLike) -> None:
        """Takes the pretrained files from a folder of the user's, in place of a download."""

    def training(self, progress: bool) -> "Encoder":
        """Returns this encoder as training uses it, which is on the same passages many times."""

    def encode(self, batch: Batch) -> Encoding:
        """Encodes passages. A token's numbers depend on nothing outside its own passage."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Returns what a model's file must hold for `from_arrays`."""

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Encoder":
        """Returns the encoder that a model's file describes."""
