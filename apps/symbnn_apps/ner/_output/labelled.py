"""The output formats that give each document whole, with its entities as labels."""

from collections.abc import Iterator
from typing import Any

from symbnn_apps.ner._model.results import Tagged
from symbnn_apps.ner._output.writers import Writer, json_lines
from symbnn_apps.ner._text.document import Document


class LabelledRecords(Writer):
    """A JSON line for each document. Offsets count in its `text`, which is the text as read."""

    def __init__(self) -> None:
        self._document: Document | None = None
        self._texts: list[str] = []
        self._spans: list[dict[str, Any]] = []

    def passage(self, tagged: Tagged) -> str:
        passage = tagged.passage
        finished = self._flush() if passage.offset == 0 else ""
        self._document = tagged.document
        self._texts.append(passage.text)
        for (first, end, label), entity in zip(tagged.spans, tagged.entities, strict=True):
            place = {"start": passage.starts[first], "end": passage.ends[end - 1], "label": label}
            words = passage.text[passage.extent(first, end)]
            self._spans.append(place | entity._asdict() | place | {"text": words})
        return finished

    def finish(self) -> Iterator[str]:
        yield self._flush()

    def _flush(self) -> str:
        if (document := self._document) is None:
            return ""
        record = {"id": document.id, "text": "".join(self._texts), "spans": self._spans}
        self._document, self._texts, self._spans = None, [], []
        return self._written(record | {"file": document.id, **document.keys})

    def _written(self, record: dict[str, Any]) -> str:
        return json_lines([record])


class LabelStudio(LabelledRecords):
    """A JSON array of tasks to import, each with one prediction by the model `version`.

    Label Studio counts code points, as Python does.
    """

    def __init__(self, version: str) -> None:
        super().__init__()
        self._version = version
        self._has_begun = False

    def finish(self) -> Iterator[str]:
        yield self._flush()
        yield "\n]\n" if self._has_begun else "[]\n"

    def _written(self, record: dict[str, Any]) -> str:
        spans = record.pop("spans")
        prediction = {
            "model_version": self._version,
            "score": min((span["confidence"] for span in spans), default=1.0),
            "result": [_region(number, span) for number, span in enumerate(spans, 1)],
        }
        opening, self._has_begun = ",\n" if self._has_begun else "[\n", True
        return opening + json_lines([{"data": record, "predictions": [prediction]}]).rstrip("\n")


def _region(number: int, span: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": f"e{number}",
        "from_name": "label",
        "to_name": "text",
        "type": "labels",
        "score": span["confidence"],
        "value": {key: span[key] for key in ("start", "end", "text")} | {"labels": [span["label"]]},
    }
