"""A tagger's file, and the bundled ones."""

import copyreg
import dataclasses
import errno
import functools
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from symbnn_apps._files.archive import Archive, load_archive, save_archive
from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._encoders.encoder import Encoder
from symbnn_apps.ner._encoders.transformer.encoder import Transformer
from symbnn_apps.ner._encoders.word_vectors import WordVectors
from symbnn_apps.ner._model._older import format_1, format_2
from symbnn_apps.ner._model._older.terms import inferred_terms
from symbnn_apps.ner._model.confidence.calibration import Calibrator
from symbnn_apps.ner._model.confidence.familiarity import EverydayWords
from symbnn_apps.ner._model.network.heads import head_in
from symbnn_apps.ner._model.network.layout import WindowLayout
from symbnn_apps.ner._model.trained import Origin, TaggerModel
from symbnn_apps.ner._settings import BUNDLED_MODELS
from symbnn_apps.ner._text.pieces import CUTS, WORDS

_FORMAT_VERSION = 3
_VECTORS = "english-1"  # Other vectors must take another name: copies of bundled files cite it.
_ENCODERS: dict[str, type[Encoder]] = {WordVectors.kind: WordVectors, Transformer.kind: Transformer}

_loaded: dict[str, TaggerModel] = {}  # The bundled models that this process has read.


def save_model(model: TaggerModel, path: PathLike, *, to_bundle: bool = False) -> None:
    """Writes a model atomically. Only a file `to_bundle` leaves out the package's word vectors."""
    metadata = {
        "labels": model.labels,
        "encoder": model.encoder.kind,
        "layout": model.layout._asdict(),
        "heads": len(model.heads),
        "training": model.training,
        "calibration": {n: np.asarray(own).tolist() for n, own in vars(model.calibration).items()},
        "everyday_words": sorted(model.familiarity.words),
        "least_everyday_share": model.familiarity.least_share,
        "threshold": model.threshold,
        "cuts": model.cuts,
        **model.origin._asdict(),
    }
    arrays = model.encoder.to_arrays()
    if to_bundle and isinstance(model.encoder, WordVectors):
        if not all(map(np.array_equal, arrays.values(), bundled_vectors().to_arrays().values())):
            raise ValueError("a bundled model must read the package's word vectors")
        metadata["vectors"], arrays = _VECTORS, {}
    for number, head in enumerate(model.heads):
        arrays |= {f"head{number}/{name}": w.astype(np.float16) for name, w in head.items()}
    save_archive(path, "tagger", _FORMAT_VERSION, metadata, arrays)


def load_model(path: PathLike | None) -> TaggerModel:
    """Reads a model's file or, where there is no such file, the bundled model of that name."""
    if path is None:
        return _bundled_model(BUNDLED_MODELS[0])
    if not os.path.isfile(path) and os.fspath(path) in BUNDLED_MODELS:
        return _bundled_model(os.fspath(path))
    if not os.path.exists(path) and re.fullmatch(r"[\w-]*", os.fspath(path)):
        hint = f"no such file; the bundled models are {', '.join(BUNDLED_MODELS)}"
        raise FileNotFoundError(errno.ENOENT, hint, os.fspath(path))
    archive = load_archive(path, "tagger", _FORMAT_VERSION)
    try:
        if archive.format_version == 1:
            return dataclasses.replace(format_1.model_in(archive), origin=_origin_in(archive))
        return _model_in(archive)
    except (LookupError, TypeError, ValueError):
        raise damaged(path) from None


def _model_in(archive: Archive) -> TaggerModel:
    version, metadata, arrays = archive
    if version == 2:
        calibration: Calibrator = format_2.CautiousCalibrator(archive)
    else:
        slope, intercepts = (metadata["calibration"][name] for name in ("slope", "intercepts"))
        calibration = Calibrator(np.array(slope, float), np.array(intercepts, float))
    return TaggerModel(
        [str(label) for label in metadata["labels"]],
        WindowLayout(**metadata["layout"]),
        _encoder_in(archive),
        [head_in(arrays, f"head{number}/") for number in range(metadata["heads"])],
        metadata["training"],
        calibration,
        EverydayWords(
            frozenset(metadata["everyday_words"]), float(metadata["least_everyday_share"])
        ),
        float(metadata["threshold"]),
        CUTS[CUTS.index(metadata.get("cuts", WORDS))],
        _origin_in(archive),
    )


def _encoder_in(archive: Archive) -> Encoder:
    if archive.metadata.get("vectors") == _VECTORS:
        return bundled_vectors()
    return _ENCODERS[archive.metadata["encoder"]].from_arrays(archive.arrays)


def _origin_in(archive: Archive) -> Origin:
    if archive.format_version < 3:
        return Origin(inferred_terms(archive))
    return Origin(*(str(archive.metadata.get(field, "")) for field in Origin._fields))


def damaged(path: PathLike | None) -> InputError:
    """Returns the error for a model whose parts do not fit together."""
    name = path or BUNDLED_MODELS[0]
    return InputError(f"{name} is a damaged tagger: its parts do not fit together")


def bundled_path(name: str) -> Path:
    """Returns the file of one of `BUNDLED_MODELS`."""
    return Path(__file__).parents[1] / "data" / f"{name}.tagger"


@functools.cache
def bundled_vectors() -> WordVectors:
    """Returns the English word vectors, which the bundled models share and a new tagger copies."""
    path = bundled_path(_VECTORS).with_suffix(".vectors")
    return WordVectors.from_arrays(load_archive(path, "table of word vectors", 1).arrays)


def _bundled_model(name: str) -> TaggerModel:
    if name not in _loaded:
        _loaded[name] = load_model(bundled_path(name))
    return _loaded[name]


def _pickled(model: TaggerModel) -> tuple[Any, ...]:
    """Every worker has the bundled models already, so only the name of one is sent."""
    for name, bundled in _loaded.items():
        if model is bundled:
            return _bundled_model, (name,)
    return TaggerModel, tuple(vars(model).values())


copyreg.pickle(TaggerModel, _pickled)
