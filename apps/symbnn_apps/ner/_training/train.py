"""The way into training. Inputs are checked here, before the slow import of TensorFlow."""

import contextlib
import dataclasses
import os
from collections.abc import Sequence
from typing import Any

from symbnn_apps._files.errors import InputError, note, printable
from symbnn_apps._files.files import PathLike, reserved
from symbnn_apps._files.guard import check_training_outputs
from symbnn_apps._training.devices import is_chief
from symbnn_apps.ner._corpora.corpus import Columns
from symbnn_apps.ner._corpora.scoring import gold_spans
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._encoders.encoder import Encoder
from symbnn_apps.ner._encoders.transformer.encoder import Transformer
from symbnn_apps.ner._encoders.transformer.folder import encoder_files
from symbnn_apps.ner._encoders.vector_files import load_embeddings
from symbnn_apps.ner._encoders.word_vectors import WordVectors
from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._model.saving import bundled_vectors
from symbnn_apps.ner._model.trained import Origin
from symbnn_apps.ner._settings import TagSettings, TrainSettings
from symbnn_apps.ner._text.pieces import PIECES
from symbnn_apps.ner._training.warm_start import WarmStart
from symbnn_core import packages


def train(
    train_file: PathLike | Sequence[PathLike],
    dev_file: PathLike | Sequence[PathLike] | None,
    out: PathLike,
    *,
    embeddings: PathLike | None = None,
    encoder: PathLike | None = None,
    init: PathLike | None = None,
    terms: str = "",
    epochs: int = TrainSettings.epochs,
    patience: int = TrainSettings.patience,
    scheme: str = TrainSettings.scheme,
    kl_weight: float = TrainSettings.kl_weight,
    seed: int = TrainSettings.seed,
    token_column: int | None = None,
    tag_column: int | None = None,
    encoding: str = "utf-8",
    force: bool = False,
    resume: bool = False,
    logdir: PathLike | None = None,
    strategy: Any = None,
    progress: bool = False,
) -> dict[str, list[float]]:
    """Trains a tagger with `model.fit`, calibrates it, and writes it to `out`.

    Args:
        train_file: Labelled text to train on, in one file or several. Their entity types become
            the model's. A type that a file never has counts as not labelled there.
        dev_file: Files that choose the epoch and calibrate confidence. With None, a tenth of the
            training files is held out.
        out: Model file to write. `OUT.checkpoint` exists beside it during training.
        embeddings: A GloVe, word2vec or fastText text file, commonest words first. The default
            is the English vectors that the model "fast" reads.
        encoder: A BERT-like model to read in place of word vectors: a folder, or a name on Hugging
            Face. With `init`, a folder that holds that model's encoder.
        init: A tagger to adapt, as a file or a bundled name. It brings its encoder, and its
            posterior becomes the prior.
        terms: The terms that the model comes under, for its file. Those of `init` are carried on.
        epochs: Most passes over the corpus. The learning rate falls to nothing over these.
        patience: Stop after this many epochs without a better dev F1.
        scheme: The symmetry-breaking mask. See `tfp_symbnn.symmetry_masks`.
        kl_weight: Weight of the KL in the loss. 1 is the untempered ELBO.
        seed: Seed of the initial weights, the order of batches and all noise.
        token_column: Column of the tokens, from 0, where it cannot be found.
        tag_column: Column of the tags, likewise.
        encoding: Encoding of every input file.
        force: Whether to replace an existing `out`.
        resume: Whether to continue from `OUT.checkpoint`.
        logdir: Folder for TensorBoard logs.
        strategy: A `tf.distribute.Strategy`, or a function that returns one.
        progress: Whether to show progress and notes on standard error.

    Returns:
        Keras's history of the epochs run, with `elbo`, `nll`, `kl`, their `val_` twins and
        `val_f1`.

    Raises:
        InputError: A file or setting cannot be used.
    """
    packages.require("training", *packages.TENSORFLOW)
    settings = TrainSettings(epochs, patience, scheme, kl_weight, seed)
    train_files, dev_files = _listed(train_file), _listed(dev_file)
    if not train_files:
        raise InputError("no training file was given")
    if embeddings is not None and (encoder is not None or init is not None):
        raise InputError(
            "--embeddings goes with neither --encoder nor --init, which bring their own"
        )
    if init is not None and scheme != "none":
        raise InputError("--scheme cannot go with --init: a mask would overwrite trained weights")
    inputs = [*train_files, *dev_files, embeddings, init, *encoder_files(encoder)]
    check_training_outputs(out, inputs, force=force, logdir=logdir)
    if resume and not os.path.exists(f"{out}.checkpoint"):
        raise InputError(
            f"nothing to resume: there is no {out}.checkpoint; leave out --resume, and any text "
            "that was encoded will not be encoded again"
        )
    model = None if init is None else Runner.load(init, TagSettings(encoder=encoder)).model
    columns, cuts = Columns(token_column, tag_column), model.cuts if model else PIECES
    corpora = Corpora.read(train_files, dev_files, columns, encoding, cuts)
    start, origin = None, Origin(terms)
    if model is None:
        corpora = corpora.with_labels(corpora.labels)
        reader = _new_encoder(embeddings, encoder, encoding, progress).training(progress)
    else:
        origin = model.origin.passed_on(os.path.basename(init or ""), terms)
        reader = model.encoder.training(progress)
        start = WarmStart.of(dataclasses.replace(model, encoder=reader), corpora)
        corpora = corpora.with_labels(start.labels)
        if model.origin.terms:
            note(f"note: {out} comes under the terms of {init}: {printable(model.origin.terms)}")
    if progress:
        _explain(corpora, start)
    if callable(strategy):
        strategy = strategy()

    from symbnn_apps.ner._training.fit import fit_tagger

    writes = strategy is None or is_chief(strategy)
    with reserved(out, force=force) if writes else contextlib.nullcontext():
        options = {"resume": resume, "logdir": logdir, "strategy": strategy, "progress": progress}
        return fit_tagger(corpora, reader, settings, out, start=start, origin=origin, **options)


def _listed(files: PathLike | Sequence[PathLike] | None) -> list[PathLike]:
    return [files] if isinstance(files, str | os.PathLike) else list(files or [])


def _new_encoder(
    embeddings: PathLike | None, name: PathLike | None, encoding: str, progress: bool
) -> Encoder:
    if name is not None:
        return Transformer.named(name)
    if embeddings is not None:
        return WordVectors(load_embeddings(embeddings, encoding, progress=progress))
    return bundled_vectors()


def _explain(corpora: Corpora, start: WarmStart | None) -> None:
    """Notes what training has decided for itself."""
    if corpora.is_held_out:
        parts = corpora.parts(len(start.heads) if start else 1).held
        held = [sentence for part in parts for corpus in part for sentence in corpus.sentences]
        each = f"; each is kept from only one of the {len(parts)} heads" if parts[1:] else ""
        note(
            f"note: with no --dev, {len(held):,} sentences with {len(gold_spans(held)):,} entities "
            f"are held out, to score the model and calibrate its confidence{each}"
        )
    if start and start.replaced:
        note(f"note: the files' own types take the place of {', '.join(start.replaced)}")
    for corpus in corpora.train:
        if absent := [label for label in corpora.labels if label not in corpus.labels]:
            note(f"note: {corpus.name} labels no {', '.join(absent)}, so its O may hide some")
