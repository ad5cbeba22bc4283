"""Scoring a tagger, or predictions made elsewhere, against a labelled file."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.guard import check_outputs
from symbnn_apps._files.progress import progress_bar
from symbnn_apps.ner._corpora.corpus import Columns, read_corpus
from symbnn_apps.ner._corpora.schemes import (
    SCHEMES,
    Span,
    likeliest_scheme,
    to_spans,
    to_tags,
    well_formed_spans,
)
from symbnn_apps.ner._corpora.scoring import (
    along_corpus,
    are_right,
    calibration_scores,
    match_scores,
)
from symbnn_apps.ner._corpora.sentences import (
    Sentence,
    labels_of,
    passages_from_sentences,
    respelt,
    under_known_names,
)
from symbnn_apps.ner._tagger import Tagger
from symbnn_apps.ner._text.document import Document
from symbnn_apps.ner._text.pieces import PIECES
from symbnn_apps.ner._text.spelling import unglued
from symbnn_core import packages


def evaluate(
    path: PathLike,
    tagger: Tagger | PathLike | None = None,
    *,
    labels: Sequence[str] | None = None,
    strict: bool = False,
    predictions: PathLike | None = None,
    predicted_column: int | None = None,
    token_column: int | None = None,
    tag_column: int | None = None,
    encoding: str = "utf-8",
    plot: PathLike | None = None,
    progress: bool = False,
    label_map: Mapping[str, str] | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Scores entities against those of a labelled file.

    A type that the file never labels is not scored, unless `labels` names it. Such types, and
    whatever reading had to mend, are noted on standard error.

    Args:
        path: CoNLL, records with spans or tags, or an export of Label Studio or doccano.
        tagger: The tagger to score, or its file. The default is the bundled one.
        labels: Score only these types, in both gold and predictions.
        strict: Whether an entity, gold or predicted, counts only when its tags are well formed.
            Otherwise conlleval's rules hold, under which a stray I- tag starts an entity.
        predictions: Score the labels in this file, which has the same tokens, not a tagger's.
        predicted_column: Score the tags in this column, from 0: of `predictions` if that is
            given, and else of `path`.
        token_column: Column of the tokens, where it cannot be found.
        tag_column: Column of the gold tags, likewise.
        encoding: Encoding of the files.
        plot: A .png, .svg or .pdf file for plots of reliability and of precision by coverage.
        progress: Whether to show progress on standard error, if that is a terminal.
        label_map: New names for types, in both gold and predictions, such as {"person": "PER"}.
            `labels` takes the new names.
        force: Whether `plot` may replace a file.

    Returns:
        `sentences`, `tokens`, `rules`, `entities` (gold), `precision`, `recall`, `f1`, the last
        four for each of `types`, and `ece` and `error_auroc`, which are None where undefined.

    Raises:
        InputError: A file or setting cannot be used.
    """
    uses_tagger = predictions is None and predicted_column is None
    if not uses_tagger and (tagger is not None or plot is not None):
        raise InputError("existing predictions are scored without a model, and cannot be plotted")
    packages.require("evaluating", "seqeval", *["matplotlib"] * (plot is not None))
    if plot is not None:
        from symbnn_apps._files.plots import check_figure_path

        check_figure_path(plot)
        check_outputs([plot], [path, None if isinstance(tagger, Tagger) else tagger], force=force)
    columns = Columns(token_column, tag_column, predicted_column if predictions is None else None)
    model = None
    if uses_tagger:
        model = tagger if isinstance(tagger, Tagger) else Tagger(tagger)
    sentences = read_corpus(path, columns, encoding, model._runner.model.cuts if model else PIECES)
    if predictions is not None:
        sentences = _with_predictions(sentences, predictions, predicted_column, encoding)

    known = model.labels if model else labels_of([s._replace(tags=[]) for s in sentences])
    sentences = respelt(sentences, known)
    if model:
        named = [*([labels] if isinstance(labels, str) else labels or ())]
        named += itertools.chain(*(label_map or {}).items())
        sentences = under_known_names(sentences, known, str(path), named)
    in_file = labels_of([s._replace(predicted=[]) for s in sentences])
    names = _new_names(label_map or {}, {*in_file, *known})
    wanted = {*names.values()} if labels is None else {*_spelt(labels, {*names.values()})}
    own, other = ({names[label] for label in side} & wanted for side in (in_file, known))
    if labels is None and own:  # A file with no entity at all shows what is not one.
        wanted = own
    _note_unshared(str(path), own, "the model" if model else "the predictions", other, wanted)
    gold, scheme = _read_tags([s.tags for s in sentences], strict)
    if model:
        found, confidence = _run(model, sentences, progress)
        confidence, scheme = confidence[[names[span.label] in wanted for span in found]], "IOB2"
    else:
        # Faulty IOB2 looks like IOB1, so that is considered only where the gold tags use it.
        schemes = [s for s in SCHEMES if s != "IOB1" or s == scheme]
        found, scheme = _read_tags([s.predicted for s in sentences], strict, schemes)
        confidence = np.empty(0)
    found, gold = (
        [span._replace(label=names[span.label]) for span in spans if names[span.label] in wanted]
        for spans in (found, gold)
    )

    right = are_right(found if uses_tagger else [], gold)
    if plot is not None:
        from symbnn_apps.ner._workflows.evaluation.figures import plot_confidence

        plot_confidence(confidence, right, plot)
    sizes = {
        "sentences": len(sentences),
        "tokens": sum(s.given or len(s.tokens) for s in sentences),
    }
    scores = match_scores(found, gold) | calibration_scores(confidence, right)
    return sizes | {"rules": f"strict {scheme}" if strict else "conlleval"} | scores


def _run(
    tagger: Tagger, sentences: Sequence[Sentence], progress: bool
) -> tuple[list[Span], np.ndarray]:
    bar = progress_bar("tagging", sentences, wanted=progress, unit="sentence", delay=1)
    results = list(tagger._tagged([Document("", passages_from_sentences(bar))]))
    found = along_corpus((r.spans for r in results), (len(r.passage.tokens) for r in results))
    return found, np.array([e.confidence for r in results for e in r.entities])


def _read_tags(
    tags: Sequence[Sequence[str]], strict: bool, schemes: Iterable[str] = SCHEMES
) -> tuple[list[Span], str | None]:
    """Returns the sentences' entities and, if `strict`, the scheme that they were held to."""
    scheme = likeliest_scheme(tags, schemes) if strict else None
    spans = (well_formed_spans(own, scheme) if scheme else to_spans(own) for own in tags)
    return along_corpus(spans, map(len, tags)), scheme


def _with_predictions(
    sentences: Sequence[Sentence], path: PathLike, column: int | None, encoding: str
) -> list[Sentence]:
    others = respelt(read_corpus(path, Columns(tag=column), encoding, PIECES), labels_of(sentences))
    if _words(others) == _words(sentences):
        others = _cut_like(sentences, others)
    for own, other in itertools.zip_longest(sentences, others):
        if own is None or other is None:
            raise InputError(
                f"{path}: has {len(others):,} sentences, and the gold file has {len(sentences):,}"
            )
        if _words([own]) != _words([other]):
            raise InputError(
                f"{path}: the sentence at line {other.line} has other tokens than the gold "
                f"sentence at line {own.line}"
            )
    return [
        own._replace(predicted=other.tags) for own, other in zip(sentences, others, strict=True)
    ]


def _words(sentences: Sequence[Sentence]) -> list[str]:
    return [unglued(token) for sentence in sentences for token in sentence.tokens]


def _cut_like(gold: Sequence[Sentence], others: list[Sentence]) -> list[Sentence]:
    """Gives the same tokens the gold file's sentences, which its spans may have joined."""
    if [len(s.tokens) for s in gold] == [len(s.tokens) for s in others]:
        return others
    tags = (tag for s in others for tag in to_tags(to_spans(s.tags), len(s.tags)))
    return [s._replace(tags=[*itertools.islice(tags, len(s.tokens))]) for s in gold]


def _spelt(labels: Iterable[str], known: set[str]) -> list[str]:
    """Returns the known types that the user's labels name, in any letter case."""
    labels = [labels] if isinstance(labels, str) else list(labels)
    spellings = {label.casefold(): label for label in known}
    for label in labels:
        if label.casefold() not in spellings:
            raise InputError(f"no type is called {label!r}; there are {', '.join(sorted(known))}")
    return [spellings[label.casefold()] for label in labels]


def _new_names(label_map: Mapping[str, str], known: set[str]) -> dict[str, str]:
    """Returns what each known type is scored as."""
    spellings = {label.casefold(): label for label in known}
    new = [spellings.setdefault(label.casefold(), label) for label in label_map.values()]
    return {label: label for label in known} | dict(zip(_spelt(label_map, known), new, strict=True))


def _note_unshared(
    name: str, own: set[str], other_name: str, other: set[str], scored: set[str]
) -> None:
    if missing := ", ".join(sorted(other - own)):
        fate = "each one found is wrong" if other <= scored else "those are not scored"
        note(f"note: {name} has no {missing}, unlike {other_name}; {fate}")
    if extra := ", ".join(sorted(own - other)):
        remedy = "--labels leaves types out, and --map renames them"
        note(f"note: {name} has {extra}, unlike {other_name}; {remedy}")
