"""Fitting the heads with Keras, then calibrating and saving the best epoch's."""

import dataclasses
import functools
from typing import Any

import numpy as np
import tensorflow as tf

from symbnn_apps._files.errors import note
from symbnn_apps._files.files import PathLike
from symbnn_apps._training.checkpoint import Checkpoint, fingerprint
from symbnn_apps._training.devices import is_chief
from symbnn_apps._training.monitored_fit import Monitor, fit
from symbnn_apps.ner._corpora.scoring import gold_spans
from symbnn_apps.ner._corpora.training_set import Corpora
from symbnn_apps.ner._encoders.encoder import Encoder
from symbnn_apps.ner._model.confidence.familiarity import EverydayWords
from symbnn_apps.ner._model.network.layout import Head
from symbnn_apps.ner._model.saving import save_model
from symbnn_apps.ner._model.trained import Origin, TaggerModel
from symbnn_apps.ner._settings import TrainSettings
from symbnn_apps.ner._training.batches import dev_data, training_data
from symbnn_apps.ner._training.best_epoch import KeepBest
from symbnn_apps.ner._training.dev_set import held_out_calibration, held_out_f1
from symbnn_apps.ner._training.discriminant import discriminants
from symbnn_apps.ner._training.eight_bits import in_eight_bits
from symbnn_apps.ner._training.examples import Examples
from symbnn_apps.ner._training.network.design import Design, design_for
from symbnn_apps.ner._training.network.keras_heads import FEW_TOKENS, build_heads
from symbnn_apps.ner._training.step import FEWEST_TO_SCORE, between, chosen_step
from symbnn_apps.ner._training.warm_start import WarmStart

_FEWEST_TO_CHOOSE_BY = 100  # Held-out entities. With fewer, the best epoch is a matter of luck.


def fit_tagger(
    corpora: Corpora,
    encoder: Encoder,
    settings: TrainSettings,
    out: PathLike,
    *,
    start: WarmStart | None = None,
    origin: Origin | None = None,
    design: Design | None = None,
    resume: bool = False,
    logdir: PathLike | None = None,
    strategy: Any = None,
    progress: bool = False,
) -> dict[str, list[float]]:
    """Trains, calibrates and saves a tagger, and returns the history. See `train`."""
    strategy = strategy or tf.distribute.get_strategy()
    design, familiarity = design or design_for(encoder), EverydayWords()
    if start:
        design = design._replace(layout=start.model.layout, heads=len(start.heads), weight_decay=0)
        familiarity = start.model.familiarity
    parts = len(start.heads) if start else 1
    examples = Examples(corpora, encoder, strategy.num_replicas_in_sync, parts)
    added = []
    if start and start.added and encoder.is_contextual and examples.tokens < FEW_TOKENS:
        added = discriminants(examples, start.is_new)
    with strategy.scope():
        model = build_heads(examples, design, settings, start)

    record = dataclasses.asdict(settings)
    tagger = functools.partial(TaggerModel, corpora.labels, design.layout, encoder, training=record)
    counts = [sum(len(gold_spans(own.sentences)) for own in part) for part in examples.held]
    can_choose = counts[0] >= _FEWEST_TO_CHOOSE_BY or not corpora.is_held_out
    can_score = sum(counts) >= FEWEST_TO_SCORE
    patience = settings.patience if can_choose else None

    def f1_of(heads: list[Head]) -> float:
        return held_out_f1(tagger(heads), examples.held)

    keeper = KeepBest(f1_of, patience, added)
    dev_rows = examples.dev()
    given = [*examples.encoding[1:], *examples.epoch(0, 0), *dev_rows, examples.allowed]
    given += [w for head in (start.heads if start else []) for w in head.values()]
    run = fingerprint([record, corpora.labels], *given)
    checkpoint = Checkpoint(out, run, resume=resume, state=keeper.best)
    history = fit(
        model,
        lambda first: training_data(examples, range(first, settings.epochs), settings.seed),
        Monitor("training" if progress else None, logdir, checkpoint, shows_f1=can_score),
        epochs=settings.epochs,
        steps_per_epoch=examples.steps,
        validation_data=dev_data(dev_rows),
        callbacks=[keeper],
    )
    if is_chief(strategy):
        heads, epoch, f1 = keeper.result()
        if start and not start.added:
            moved = functools.partial(between, start.heads, heads)
            f1_at = functools.cache(lambda step: f1_of(moved(step)))
            step = record["step"] = chosen_step(f1_at, sum(counts))
            heads, f1, epoch = moved(step), f1_at(step), epoch if step else 0
            if not step:
                note("note: training gained nothing on held-out text, so only confidence changes")
        best = tagger(heads, training=record | {"epoch": epoch, "dev_f1": f1})
        best.cuts, best.origin = corpora.cuts, origin or Origin()
        best = in_eight_bits(best, corpora.train)
        best.calibration = held_out_calibration(best, examples.held)
        if start and corpora.labels == start.model.labels:
            is_labelled = np.isin(best.labels, [n for own in corpora.dev for n in own.labels])
            best.calibration = best.calibration.keeping(start.model.calibration, ~is_labelled)
        best.familiarity = familiarity.extended(corpora)
        save_model(best, out)
        checkpoint.discard()
        if progress:
            score = f"dev F1 {f1:.4f}" if can_score else "with too few held-out entities to score"
            note(f"wrote {out}: epoch {epoch}, {score}")
    return history
