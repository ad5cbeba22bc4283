"""A trained tagger as plain arrays, and its file."""

import dataclasses
import errno
import functools
import os
from pathlib import Path
from typing import Any

import numpy as np

from symbnn_apps._files.archive import Archive, load_archive, save_archive
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._encoders.encoder import Encoder
from symbnn_apps.ner._encoders.transformer.encoder import Transformer
from symbnn_apps.ner._encoders.word_vectors import WordVectors
from symbnn_apps.ner._model.confidence.calibration import Calibrator, Caution
from symbnn_apps.ner._model.confidence.familiarity import EverydayWords
from symbnn_apps.ner._model.confidence.likeness import KnownText
from symbnn_apps.ner._model.network.layout import Layout
from symbnn_apps.ner._settings import BUNDLED_MODELS

_FORMAT_VERSION = 2
_ENCODERS: dict[str, type[Encoder]] = {WordVectors.kind: WordVectors, Transformer.kind: Transformer}

_loaded: dict[str, "TaggerModel"] = {}  # The bundled models that this process has read.


@dataclasses.dataclass
class TaggerModel:
    """Everything that tagging needs.

    Attributes:
        labels: The entity types.
        layout: The network's widths.
        encoder: Turns tokens into the network's input.
        heads: The weights of each network in the mixture: `hashed`, `embedding_kernel` and
            `embedding_bias`, and for `hidden` and `output` the posterior's `_kernel_mean`,
            `_kernel_stddev`, `_bias_mean` and `_bias_stddev`.
        training: How the model was trained, for the record.
        calibration: From the networks' log odds to a confidence.
        familiarity: What the training text was like.
        threshold: The least confidence of the entities that are kept by default.
    """

    labels: list[str]
    layout: Layout
    encoder: Encoder
    heads: list[dict[str, np.ndarray]]
    training: dict[str, Any]
    calibration: Calibrator = dataclasses.field(default_factory=Calibrator)
    familiarity: EverydayWords = dataclasses.field(default_factory=EverydayWords)
    threshold: float = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        # Every worker has the bundled models already, so they are not sent with each task.
        for name, model in _loaded.items():
            if self is model:
                return bundled_model, (name,)
        return TaggerModel, tuple(vars(self).values())


def save_model(model: TaggerModel, path: PathLike) -> None:
    """Writes a model atomically. Its calibration must not be one of format 1."""
    metadata = {
        "labels": model.labels,
        "encoder": model.encoder.kind,
        "layout": model.layout._asdict(),
        "heads": len(model.heads),
        "training": model.training,
        "calibration": model.calibration.named(),
        "everyday_words": sorted(model.familiarity.words),
        "least_everyday_share": model.familiarity.least_share,
        "threshold": model.threshold,
    }
    arrays = model.encoder.to_arrays()
    if caution := model.calibration.caution:
        metadata |= {"caution": caution.named(), "least_usual_cosine": caution.known.least_usual}
        arrays |= {"known/centre": caution.known.centre, "known/passages": caution.known.directions}
    for number, head in enumerate(model.heads):
        arrays |= {f"head{number}/{name}": w.astype(np.float16) for name, w in head.items()}
    save_archive(path, "tagger", _FORMAT_VERSION, metadata, arrays)


def load_model(path: PathLike | None) -> TaggerModel:
    """Reads a model's file or, where there is no such file, the bundled model of that name."""
    if path is None:
        return bundled_model(BUNDLED_MODELS[0])
    if not os.path.isfile(path) and os.fspath(path) in BUNDLED_MODELS:
        return bundled_model(os.fspath(path))
    if not os.path.exists(path) and os.fspath(path).isalpha():
        hint = f"no such file; the bundled models are {', '.join(BUNDLED_MODELS)}"
        raise FileNotFoundError(errno.ENOENT, hint, os.fspath(path))
    archive = load_archive(path, "tagger", _FORMAT_VERSION)
    try:
        return _from_archive(archive)
    except (LookupError, TypeError, ValueError):
        raise damaged(path) from None


def _from_archive(archive: Archive) -> TaggerModel:
    version, metadata, arrays = archive

    def weights(folder: str) -> dict[str, np.ndarray]:
        own = {name: array for name, array in arrays.items() if name.startswith(folder)}
        return {name.removeprefix(folder): array.astype(np.float32) for name, array in own.items()}

    layout = Layout(**metadata["layout"])
    model = functools.partial(
        TaggerModel,
        labels=[str(label) for label in metadata["labels"]],
        layout=layout._replace(neighbours=tuple(layout.neighbours)),
        encoder=_ENCODERS[metadata.get("encoder", WordVectors.kind)].from_arrays(arrays),
        training=metadata["training"],
    )
    if version == 1:
        calibration = Calibrator(arrays["calibration"], arrays["memory"])
        return model(heads=[weights("weights/")], calibration=calibration)
    calibration = Calibrator.from_named(metadata["calibration"])
    if "caution" in metadata:
        least_usual = float(metadata["least_usual_cosine"])
        known = KnownText(arrays["known/centre"], arrays["known/passages"], least_usual)
        calibration = calibration._replace(caution=Caution.from_named(metadata["caution"], known))
    return model(
        heads=[weights(f"head{number}/") for number in range(metadata["heads"])],
        calibration=calibration,
        familiarity=EverydayWords(
            frozenset(metadata["everyday_words"]), float(metadata["least_everyday_share"])
        ),
        threshold=float(metadata["threshold"]),
    )


def damaged(path: PathLike | None) -> InputError:
    """Returns the error for a model whose parts do not fit together."""
    name = path or BUNDLED_MODELS[0]
    return InputError(f"{name} is a damaged tagger: its parts do not fit together")


def bundled_path(name: str) -> Path:
    """Returns the file of one of `BUNDLED_MODELS`."""
    return Path(__file__).parents[1] / "data" / f"{name}.tagger"


def bundled_model(name: str) -> TaggerModel:
    """Returns one of `BUNDLED_MODELS`, which is read once."""
    if name not in _loaded:
        _loaded[name] = load_model(bundled_path(name))
    return _loaded[name]
