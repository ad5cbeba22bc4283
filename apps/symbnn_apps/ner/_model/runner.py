"""Running a model on batches of passages: its encoder, its heads and the decoder in turn."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._model.confidence.familiarity import Watch
from symbnn_apps.ner._model.confidence.scores import entity_scores
from symbnn_apps.ner._model.network.decoding import Spans, spans_of, viterbi, vote
from symbnn_apps.ner._model.network.heads import Heads, Passes
from symbnn_apps.ner._model.saving import damaged, load_model
from symbnn_apps.ner._model.trained import TaggerModel
from symbnn_apps.ner._onnx.graph import MISFITS
from symbnn_apps.ner._settings import TagSettings
from symbnn_apps.ner._text.batch import Batch
from symbnn_apps.ner._text.document import Document, Excerpt, batches, cut_for
from symbnn_apps.ner._text.passages import Passage
from symbnn_apps.ner._text.pieces import in_compounds
from symbnn_apps.ner._text.tokenizer import passages_from_text


class Runner:
    """A model, ready to run with chosen settings. It can be pickled."""

    def __init__(self, model: TaggerModel, settings: TagSettings) -> None:
        self.model = model
        self.settings = settings
        self.network = Heads(model.layout, model.heads, settings.draws, settings.seed)
        self._watch = Watch(model.familiarity)

    @classmethod
    def load(cls, path: PathLike | None, settings: TagSettings) -> "Runner":
        """Loads a model, and tries it so that a damaged one fails here and not in mid output."""
        model = load_model(path)
        if settings.encoder is not None:
            model.encoder.read_from(settings.encoder)
        try:
            runner = cls(model, settings)
            passes, _ = runner.find_spans([*passages_from_text(["A test"])])
            scores = runner.scores(passes, Spans(*np.array([[0], [1], [len(model.labels) - 1]])))
        except InputError:
            raise
        except MISFITS:
            raise damaged(path) from None
        if not np.isfinite(scores).all() or passes.logits.shape[1] != 1 + 4 * len(model.labels):
            raise damaged(path)
        return runner

    def __reduce__(self) -> tuple[Any, ...]:
        return Runner, (self.model, self.settings)

    def batches(self, read: Iterable[Excerpt]) -> Iterator[list[Excerpt]]:
        """Cuts and groups passages for `find_spans`, with a note on each unfamiliar document."""
        return batches(self._watch.over(cut_for(self.model.cuts, read)), self.settings.batch_size)

    def find_spans(self, passages: Sequence[Passage]) -> tuple[Passes, Spans]:
        """Decodes one batch."""
        batch = Batch.of(passages)
        firsts = itertools.accumulate((len(p.tokens) for p in passages), initial=0)
        barred = [
            first + i for p, first in zip(passages, firsts, strict=False) for i in p.non_names
        ]
        encoding = self.model.encoder.encode(batch)
        passes = self.network.mean_pass(batch, encoding, barred, self.model.labels)
        if self.settings.decode == "vote":
            classes = np.concatenate([*map(vote, self.network.draw_all(passes))])
        else:
            classes = viterbi(passes.logits, batch.sentence)
        return passes, _without_parts(spans_of(classes, batch.sentence), passages)

    def scores(self, passes: Passes, spans: Spans) -> np.ndarray:
        """Returns each entity's confidence, aleatoric part and epistemic part."""
        if not spans.start.size:
            return np.empty((0, 3))
        return entity_scores(*self.model.calibration.moments(self.network, passes, spans))

    def measure(
        self, read: Iterable[Excerpt], of_tokens: Callable[[Passes, Spans], np.ndarray]
    ) -> Iterator[tuple[Document, Passage, np.ndarray]]:
        """Yields each passage that has tokens, with its rows of what `of_tokens` makes."""
        for batch in self.batches(excerpt for excerpt in read if excerpt[1].tokens):
            documents, passages = zip(*batch, strict=True)
            rows = of_tokens(*self.find_spans(passages))
            ends = np.cumsum([len(passage.tokens) for passage in passages])
            yield from zip(documents, passages, np.split(rows, ends[:-1]), strict=True)


def _without_parts(spans: Spans, passages: Sequence[Passage]) -> Spans:
    """Leaves out what starts or ends inside a compound that a file gives as one token."""
    if not any(passage.is_given for passage in passages):
        return spans
    is_inside = np.array([*(inside for p in passages for inside in in_compounds(p)), False])
    return Spans(*np.array(spans)[:, ~(is_inside[spans.start] | is_inside[spans.end])])
