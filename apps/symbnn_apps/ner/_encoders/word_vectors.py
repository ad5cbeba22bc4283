"""The encoder that reads each word alone: its pretrained vector and its spelling."""

import functools
import re
import struct
from typing import Any, ClassVar

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._encoders.encoder import HASH_BUCKETS, Encoding
from symbnn_apps.ner._encoders.vector_table import NO_ROW, VectorTable
from symbnn_apps.ner._text.batch import Batch
from symbnn_apps.ner._text.spelling import (
    CACHED_WORDS,
    LONGEST_READ,
    bucket,
    plain,
    shape_bits,
    shape_of_plain,
    unglued,
    unpack_bits,
)

COMMONNESS_STEPS = 4  # Stored steps for each unit of log rank.

_HASHES = 3
_PARTS = 4
_NO_ROWS = (NO_ROW,) * (_PARTS - 1)
_pack = struct.Struct(f"{2 + _HASHES + _PARTS}i").pack
_TRAITS_OF_BITS = (3 * unpack_bits(np.arange(256))).astype(np.float32)
_REPEATS = re.compile(r"(.)\1{2,}")
_DIGIT = re.compile(r"\d")


@functools.lru_cache(maxsize=CACHED_WORDS)
def _describe_shape(shape: str) -> tuple[int, int]:
    """Returns the flags, as bits, and the bucket of a word's shape."""
    return shape_bits(shape), bucket("0" + _REPEATS.sub(r"\1\1", shape), HASH_BUCKETS)


class WordVectors:
    """The `Encoder` that gives each distinct word a row, and remembers recent words.

    The traits are letter case, digits and marks, and how common each case of the word is. The
    hashes are of its shape, prefix and suffix.
    """

    kind: ClassVar[str] = "word_vectors"
    is_contextual: ClassVar[bool] = False

    def __init__(self, table: VectorTable) -> None:
        self.table = table
        common = table.commonness / (1.5 * COMMONNESS_STEPS)
        traits = np.hstack([common, common[:, :-1] - common[:, 1:]], dtype=np.float32)
        self._traits_of_rows = np.pad(traits, (0, 1))
        self._traits_of_rows[NO_ROW, -1] = 2
        self._describe = functools.lru_cache(maxsize=CACHED_WORDS)(self._describe_afresh)

    def __reduce__(self) -> tuple[Any, ...]:
        return WordVectors.from_arrays, (self.to_arrays(),)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.table.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "WordVectors":
        return cls(VectorTable.from_arrays(arrays))

    def read_from(self, folder: PathLike) -> None:
        raise InputError(f"this tagger reads word vectors, and has no use for the encoder {folder}")

    def training(self, progress: bool) -> "WordVectors":
        return self

    def commonness(self, word: str) -> tuple[int, int]:
        """Returns how common a word is in lower case and capitalised, from 0 for an unknown one."""
        row = self.table.row(word)
        lower, capitalised = (0, 0) if row == NO_ROW else self.table.commonness[row, :2].tolist()
        return lower, capitalised

    def encode(self, batch: Batch) -> Encoding:
        packed = b"".join(map(self._describe, [word[:LONGEST_READ] for word in batch.words]))
        described = np.frombuffer(packed, np.intc).reshape(len(batch.words), -1)
        own_row, flags = described[:, 0], described[:, 1]
        hashes, rows = described[:, 2 : 2 + _HASHES], described[:, 2 + _HASHES :]
        vectors = self.table.vectors(rows[:, 0])
        if (unknown := (own_row == NO_ROW).nonzero()[0]).size:
            is_part = (rows[unknown].T != NO_ROW)[..., None].astype(np.float32)
            each = self.table.vectors(rows[unknown].T.ravel()).reshape(_PARTS, len(unknown), -1)
            vectors[unknown] = sum(each * is_part) / np.maximum(sum(is_part), 1)
        traits = [self._traits_of_rows.take(own_row, 0), _TRAITS_OF_BITS.take(flags, 0)]
        return Encoding(batch.word, vectors, np.concatenate(traits, axis=1), hashes)

    def _describe_afresh(self, word: str) -> bytes:
        """Packs the word's row, flags, hashes, and the rows whose mean is its vector."""
        is_glued, word = word != unglued(word), plain(word)
        row, lower = self.table.row(word), word.lower()
        rows = (row, *_NO_ROWS)
        if row == NO_ROW:
            rows = (*self.table.stand_ins(word, _PARTS), *rows)[:_PARTS]
        flags, shape = _describe_shape(shape_of_plain(word))
        shape = (shape + is_glued) % HASH_BUCKETS  # The hyphen of a compound is not a dash.
        lower = lower if word.isalpha() else _DIGIT.sub("0", lower)
        prefix = bucket("1" + lower[:3], HASH_BUCKETS)
        return _pack(row, flags, shape, prefix, bucket("2" + lower[-2:], HASH_BUCKETS), *rows)
