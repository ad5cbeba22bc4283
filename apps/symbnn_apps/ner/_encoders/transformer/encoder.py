"""The `Encoder` of a pretrained transformer. A model's file names it, and holds none of it."""

import dataclasses
import functools
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike, atomic_write
from symbnn_apps._files.progress import progress_bar
from symbnn_apps.ner._encoders.encoder import Encoding
from symbnn_apps.ner._encoders.transformer.cache import StateCache, cache_folder
from symbnn_apps.ner._onnx.graph import usable_cores
from symbnn_apps.ner._text.batch import Batch
from symbnn_apps.ner._text.spelling import LONGEST_READ, shape_bits, shape_of, unglued, unpack_bits
from symbnn_core import packages

if TYPE_CHECKING:
    from symbnn_apps.ner._encoders.transformer.pretrained import Pretrained
    from symbnn_apps.ner._encoders.transformer.runtime import Runtime

_opening = threading.Lock()


@dataclasses.dataclass(frozen=True)
class Transformer:
    """Gives each token its states at several layers, and its letter case as traits.

    Attributes:
        source: The model's name on Hugging Face, or its folder.
        revision: Its commit on Hugging Face, or "" for a folder.
        digest: `Pretrained.digest` of the one that the tagger was trained on.
        layers: The layers that are read, counted from 1.
        for_training: Whether to keep states on disk.
        progress: Whether to show the progress of a long encoding.
    """

    kind: ClassVar[str] = "transformer"
    is_contextual: ClassVar[bool] = True

    source: str
    revision: str
    digest: str
    layers: tuple[int, ...]
    for_training: bool = False
    progress: bool = False

    @classmethod
    def named(cls, name: PathLike) -> "Transformer":
        """Returns the encoder in a folder or, if there is no such folder, on Hugging Face."""
        is_local = os.path.isdir(name)
        source = os.path.abspath(name) if is_local else str(name)
        folder, pretrained = _open(source, "")
        # The last sixth of such a model serves its own task, and tells less of names.
        layers = sorted({max(1, round(pretrained.depth * sixth / 6)) for sixth in range(1, 6)})
        encoder = cls(source, "" if is_local else folder.name, pretrained.digest(), tuple(layers))
        encoder._convert(pretrained)
        return encoder

    def to_arrays(self) -> dict[str, np.ndarray]:
        names = np.array([self.source, self.revision, self.digest])
        return {"transformer": names, "layers": np.array(self.layers)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Transformer":
        source, revision, digest = map(str, arrays["transformer"])
        return cls(source, revision, bytes.fromhex(digest).hex(), tuple(map(int, arrays["layers"])))

    def read_from(self, folder: PathLike) -> None:
        if not os.path.isdir(folder):
            raise InputError(f"{folder} is not a folder; --encoder takes a copy of {self.source}")
        self._convert(self._checked(str(folder), ""))

    def training(self, progress: bool) -> "Transformer":
        return dataclasses.replace(self, for_training=True, progress=progress)

    def encode(self, batch: Batch) -> Encoding:
        runtime = self._runtime()
        cache = StateCache(self._path(".states")) if self.for_training else None
        vectors = np.empty((len(batch.word), runtime.width), np.int8)
        shares_piece = np.zeros(len(vectors), bool)

        def fill(first: int, end: int) -> int:
            tokens = [batch.words[word] for word in batch.word[first:end].tolist()]
            lengths = np.unique(batch.sentence[first:end], return_counts=True)[1].tolist()
            states = cache.get(tokens, lengths) if cache else None
            if states is None:
                states = runtime.states(tokens, lengths)
                if cache:
                    cache.put(tokens, lengths, states)
            vectors[first:end] = states
            if (glued := np.flatnonzero([token != unglued(token) for token in tokens[:-1]])).size:
                shares_piece[first + glued + 1] = (states[glued] == states[glued + 1]).all(axis=1)
            return end - first

        edges = np.append(0, np.cumsum(np.bincount(batch.passage))).tolist()
        options = {"unit": "token", "unit_scale": True, "delay": 5, "mininterval": 1}
        with (
            progress_bar(
                "encoding", None, wanted=self.progress, total=len(vectors), **options
            ) as bar,
            ThreadPoolExecutor(_threads()) as pool,
        ):
            for count in pool.map(fill, edges[:-1], edges[1:]):
                bar.update(count)

        bits = np.array([shape_bits(shape_of(word[:LONGEST_READ])) for word in batch.words])
        traits = (3 * unpack_bits(bits)).astype(np.float32)[batch.word]
        traits[shares_piece, -1] = 3  # Its state is that of the token before, so mark it as inner.
        rows = np.arange(len(vectors))
        return Encoding(rows, vectors, traits, np.empty((len(rows), 0), int))

    def _path(self, suffix: str) -> Path:
        return cache_folder() / f"{self.digest[:24]}-{'-'.join(map(str, self.layers))}{suffix}"

    def _runtime(self) -> "Runtime":
        with _opening:
            if not self._path(".onnx").exists():
                self._convert(self._checked(self.source, self.revision))
            return _runtime(self._path(".onnx"))

    def _checked(self, source: str, revision: str) -> "Pretrained":
        pretrained = _open(source, revision)[1]
        if pretrained.digest() != self.digest:
            when = f"at revision {self.revision}" if self.revision else "as they were then"
            raise InputError(
                f"{source} is not the encoder that this tagger was trained on; give --encoder a "
                f"folder with the files of {self.source} {when}"
            )
        return pretrained

    def _convert(self, pretrained: "Pretrained") -> None:
        if not (path := self._path(".onnx")).exists():
            from symbnn_apps.ner._encoders.transformer.graph import convert

            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(path) as stream:
                    stream.write(convert(pretrained, self.layers))
            except OSError as error:
                raise InputError(
                    f"cannot keep the converted encoder in {path.parent}: {error.strerror}; "
                    "set SYMBNN_CACHE to another folder"
                ) from None


def _open(source: str, revision: str) -> tuple[Path, "Pretrained"]:
    packages.require("a transformer encoder", *packages.ENCODER)
    from symbnn_apps.ner._encoders.transformer.hub import download
    from symbnn_apps.ner._encoders.transformer.pretrained import Pretrained

    is_local = not revision and os.path.isdir(source)
    folder = Path(source) if is_local else download(source, revision or None)
    return folder, Pretrained(folder, source)


@functools.lru_cache(maxsize=2)
def _runtime(path: Path) -> "Runtime":
    packages.require("a transformer encoder", "onnxruntime", "tokenizers")
    from symbnn_apps.ner._encoders.transformer.runtime import Runtime

    try:
        return Runtime(str(path))
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise InputError(f"{path} cannot be run; delete it, to have it made again") from error


def _threads() -> int:
    chosen = os.environ.get("OMP_NUM_THREADS", "")
    return (int(chosen) if chosen.isdecimal() else 0) or min(usable_cores(), 8)
