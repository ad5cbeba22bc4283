"""Finding the text and spans in a record of ours, of spaCy, of doccano or of Label Studio."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._corpora.json_records import Record
from symbnn_apps.ner._corpora.mends import Mend, Mends

_SPAN_FIELDS = ("ents", "spans", "entities", "label", "labels", "annotations")
_TEXT_FIELDS = ("text", "data")  # The second is doccano's up to version 1.5.
_EXPORT_FIELDS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
_LOCATION = re.compile(
    r"(?i)/data/(?:upload|local-files)/.+|(?:[a-z][\w+-]*:)?[/\\]\S+|\S+\.(?:txt|html?)"
)


class TextSpan(NamedTuple):
    """An entity as offsets in a text, with the words there if the file quotes them."""

    start: int
    end: int
    label: str
    quote: str | None = None


class LabelledText(NamedTuple):
    """A text with all its entities, and the record that it came from."""

    text: str
    spans: list[TextSpan]
    record: Record


def labelled_texts(records: Sequence[Record], name: str, mends: Mends) -> list[LabelledText]:
    """Returns the records that have been labelled, with offsets as they are written."""
    found = []
    spellings: dict[str, str] = {}
    in_use = [key for key in _SPAN_FIELDS if any(_lists_spans(r.fields.get(key)) for r in records)]
    for record in _latest_rows(records, mends):
        data, items = _data_and_items(record, in_use, name, mends)
        if items is None:
            mends.add(Mend.UNLABELLED, record.where)
            continue
        spans = [
            span._replace(label=spellings.setdefault(span.label.casefold(), span.label))
            for item in items
            for span in _spans(item, f"{name}: {record.where}")
        ]
        found.append((record, data, spans))
    if not found:
        raise InputError(
            f'{name}: no record has been labelled; expected "text" and "spans", "tokens" and '
            '"tags", or an export of Label Studio or doccano with annotations, not predictions'
        )
    field = _text_field([(data, spans) for _, data, spans in found], name)
    for record, data, _ in found:
        if not isinstance(data.get(field), str):
            raise InputError(f'{name}: {record.where}: has no string under "{field}"')
    texts = [LabelledText(data[field], spans, record) for record, data, spans in found]
    if bare := _without_text(texts):
        raise InputError(
            f"{name}: {bare.record.where}: this Label Studio task holds where its text is kept, "
            f'{bare.text[:80]!r}, and not the text; put each text itself under "{field}"'
        )
    return texts


def _without_text(texts: Sequence[LabelledText]) -> LabelledText | None:
    """Finds a task whose text Label Studio loaded from a path. A text may be a link, too."""
    located = [
        own
        for own in texts
        if _LOCATION.fullmatch(own.text.strip())
        and ("annotation_id" in own.record.fields or type(own.record.fields.get("data")) is dict)
    ]
    for own in located:
        if not all(span.quote and span.quote in own.text for span in own.spans):
            return own
    is_all = len(located) == len(texts) and not any(own.spans for own in texts)
    return located[0] if is_all else None


def _latest_rows(records: Sequence[Record], mends: Mends) -> list[Record]:
    """Keeps one row for a task: Label Studio's flat exports have one for each annotation."""
    kept: dict[object, Record] = {}
    for place, record in enumerate(records):
        key = str(record.fields["id"]) if {"id", "annotation_id"} <= {*record.fields} else place
        if key in kept:
            mends.add(Mend.SUPERSEDED, record.where)
        kept[key] = max(record, kept.get(key, record), key=lambda own: _time(own.fields))
    return list(kept.values())


def _time(annotation: dict[str, Any]) -> str:
    return str(annotation.get("updated_at") or annotation.get("created_at") or "")


def _lists_spans(value: Any) -> bool:
    return isinstance(value, list) and any(
        isinstance(item, list) or (isinstance(item, dict) and {"start", "start_offset"} & {*item})
        for item in value
    )


def _data_and_items(
    record: Record, in_use: Sequence[str], name: str, mends: Mends
) -> tuple[dict[str, Any], list[Any] | None]:
    """Returns the fields among which the text is, and the spans, or None if it is unlabelled.

    `in_use` names the fields that have spans somewhere in the file.
    """
    fields = record.fields
    if isinstance(fields.get("data"), dict):
        return fields["data"], _task_items(record, mends)
    if "annotation_id" in fields:  # Each control of Label Studio has a field, unless it is empty.
        lists = (value for value in fields.values() if isinstance(value, list))
        items = [item for value in lists for item in value if _is_region(item)]
        return fields, items if fields["annotation_id"] and not _is_skipped(fields) else None
    if fields.get("answer", "accept") != "accept":  # Prodigy's records are like ours.
        return fields, None
    given = [key for key in _SPAN_FIELDS if fields.get(key) is not None]
    keys = [key for key in given if key in in_use] or given[:1]
    if not keys:
        return fields, None
    items = fields[keys[0]]
    if other := next((key for key in keys if fields[key] != items), None):
        raise InputError(  # As when doccano carries a tagger's spans beside the corrected ones.
            f'{name}: {record.where}: "{keys[0]}" and "{other}" give different spans; '
            "keep only the field with the right ones"
        )
    if isinstance(items, dict) and items and all(type(own) is list for own in items.values()):
        raise InputError(
            f'{name}: {record.where}: "{keys[0]}" holds groups of spans; put one group under "ents"'
        )
    return fields, items if isinstance(items, list) else [items]


def _task_items(record: Record, mends: Mends) -> list[Any] | None:
    """Returns the regions of a Label Studio task's ground truth, or else its latest annotation."""
    listed = record.fields.get("annotations") or record.fields.get("completions")
    done = [a for a in _objects(listed) if not _is_skipped(a)]
    if not done:
        return None
    for _ in done[1:]:
        mends.add(Mend.SUPERSEDED, record.where)
    chosen = max(reversed(done), key=lambda own: (bool(own.get("ground_truth")), _time(own)))
    values = (result.get("value") for result in _objects(chosen.get("result")))
    return [value for value in values if _is_region(value)]


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _is_skipped(annotation: dict[str, Any]) -> bool:
    return any(annotation.get(key) in (True, "True") for key in ("was_cancelled", "skipped"))


def _is_region(value: Any) -> bool:
    """Tells a labelled stretch from a relation, a choice or a comment."""
    return isinstance(value, dict) and any(key.endswith("labels") for key in value)


def _spans(item: Any, where: str) -> Iterator[TextSpan]:
    """Yields a span for each type that an item gives."""
    start = end = labels = quote = None
    if isinstance(item, list) and len(item) == 3:
        start, end, labels = item
    elif isinstance(item, dict):
        start, end = (item.get(key, item.get(f"{key}_offset")) for key in ("start", "end"))
        labels = next((item[key] for key in ("label", "labels", "type") if key in item), None)
        quote = item["text"] if isinstance(item.get("text"), str) else None
    for label in labels if isinstance(labels, list) and labels else [labels]:
        if type(label) is int:
            raise InputError(f"{where}: the label {label} is a number; write the type's name")
        if not (_is_whole(start) and _is_whole(end) and isinstance(label, str) and label.strip()):
            raise InputError(
                f"{where}: {str(item)[:70]} is not a span; "
                "expected whole numbers for start and end, and a label"
            )
        yield TextSpan(int(start), int(end), label.strip(), quote)  # type: ignore[arg-type]


def _is_whole(offset: Any) -> bool:
    if isinstance(offset, str):
        return offset.isdecimal() and len(offset) < 20
    return type(offset) is int or (type(offset) is float and offset.is_integer())


def _text_field(labelled: Sequence[tuple[dict[str, Any], list[TextSpan]]], name: str) -> str:
    """Returns the field called text or, as Label Studio allows any name, the one that is quoted."""
    quoted: Counter[str] = Counter()
    for data, spans in labelled:
        for key, value in data.items():
            if isinstance(value, str) and key not in _EXPORT_FIELDS:
                quoted[key] += sum(s.quote is not None and s.quote in value for s in spans)
    best = [key for key, count in quoted.items() if count == max(quoted.values())]
    best = [key for key in _TEXT_FIELDS if key in best][:1] or best
    if len(best) != 1:
        raise InputError(f'{name}: cannot tell which field holds the text; call it "text"')
    return best[0]
