"""The spaCy component "symbnn".

spaCy imports this module whenever it makes a pipeline, so the tagger is imported only when used.
"""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import minibatch

if TYPE_CHECKING:
    from symbnn_apps.ner import Entity, Tagger

_SCORES = ("confidence", "aleatoric", "epistemic")
_FILE = "model.tagger"
_BLOCKED = 3  # With no type, the `ent_iob` of a token that is to stay out of all entities.


@Language.factory(
    "symbnn",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
    default_config={
        "model": "fast",
        "min_confidence": None,
        "samples": None,
        "seed": 0,
        "encoder": None,
        "overwrite_ents": False,
    },
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_component(
    nlp: Language,
    name: str,
    model: str,
    min_confidence: float | None,
    samples: int | None,
    seed: int,
    encoder: str | None,
    overwrite_ents: bool,
) -> "Component":
    """The factory. The settings are those of `Tagger`."""
    options = {"min_confidence": min_confidence, "samples": samples, "seed": seed}
    return Component(model, options | {"encoder": encoder}, overwrite_ents)


class Component:
    """Sets `doc.ents`, and each new span's `_.confidence`, `_.aleatoric` and `_.epistemic`.

    The model is loaded on first use. When a saved pipeline is opened, the file that its config
    names may be gone, and `from_disk` brings the copy only after the component is made.
    """

    def __init__(self, model: str, options: dict[str, Any], overwrite_ents: bool) -> None:
        from symbnn_apps.ner._settings import Listing, TagSettings

        # These refuse a setting out of range.
        Listing(min_confidence=options["min_confidence"])
        TagSettings(options["samples"], options["seed"])
        self._model, self._options, self._overwrite = model, options, overwrite_ents
        self._content = Path(model).read_bytes() if os.path.isfile(model) else b""
        self._tagger: Tagger | None = None
        _add_extensions()

    @property
    def labels(self) -> tuple[str, ...]:
        """The entity types. spaCy asks for them before `from_disk` too."""
        with contextlib.suppress(OSError, ValueError):
            return tuple(self._loaded().labels)
        return ()

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Tags the documents in batches. They share no context."""
        tagger = self._loaded()
        _add_extensions()  # An unpickled component may be the first in its process.
        for batch in minibatch(docs, batch_size):
            found = tagger.tag_many([doc.text for doc in batch])
            for doc, entities in zip(batch, found, strict=True):
                self._set_entities(doc, entities)
                yield doc

    def _set_entities(self, doc: Doc, entities: list["Entity"]) -> None:
        """Widens each entity to spaCy's tokens. Of two that then overlap, the surer one stays."""
        spans, blocked = [], []
        if not self._overwrite and doc.has_annotation("ENT_IOB"):
            spans = list(doc.ents)
            blocked = [doc[t.i : t.i + 1] for t in doc if t.ent_iob == _BLOCKED and not t.ent_type]
        taken = {i for span in spans + blocked for i in range(span.start, span.end)}
        for entity in sorted(entities, key=lambda entity: -entity.confidence):
            span = doc.char_span(entity.start, entity.end, entity.label, alignment_mode="expand")
            if span and taken.isdisjoint(tokens := range(span.start, span.end)):
                taken.update(tokens)
                spans.append(span)
                for name in _SCORES:
                    span._.set(name, getattr(entity, name))
        doc.set_ents(spans, blocked=blocked)

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        """Gives `nlp.evaluate` the usual scores of a recogniser."""
        return get_ner_prf(examples)

    def _loaded(self) -> "Tagger":
        from symbnn_apps import InputError
        from symbnn_apps.ner import Tagger

        if self._tagger is None and not self._content:
            self._tagger = Tagger(self._model, **self._options)
        elif self._tagger is None:
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, _FILE)).write_bytes(self._content)
                try:
                    self._tagger = Tagger(path, **self._options)
                except InputError as error:
                    raise InputError(str(error).replace(str(path), self._model)) from None
        return self._tagger

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Returns the user's model file, or nothing for a bundled model, whose name is enough."""
        self._loaded()  # A pipeline that cannot run is not saved.
        return self._content

    def from_bytes(self, content: bytes, *, exclude: Iterable[str] = ()) -> "Component":
        """Takes what `to_bytes` gave."""
        self._content, self._tagger = content, None
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Copies the user's model file into the pipeline's folder."""
        content = self.to_bytes()
        Path(path).mkdir(parents=True, exist_ok=True)
        if content:
            Path(path, _FILE).write_bytes(content)
        else:
            Path(path, _FILE).unlink(missing_ok=True)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "Component":
        """Reads what `to_disk` wrote."""
        file = Path(path, _FILE)
        return self.from_bytes(file.read_bytes() if file.exists() else b"")


def _add_extensions() -> None:
    for name in _SCORES:
        if not Span.has_extension(name):
            Span.set_extension(name, default=None)
