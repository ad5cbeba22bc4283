"""Records as Python holds them, and the columns of Arrow that Parquet and Spark give."""

import datetime
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.source import MAX_RECORD_CHARACTERS
from symbnn_apps.ner._workflows.redaction.pieces import (
    DATE,
    Distinct,
    Edit,
    Kind,
    Opened,
    Piece,
    applied,
)
from symbnn_apps.ner._workflows.redaction.recognisers.keys import hint_of

_Keys = tuple[str, ...]


def open_record(record: Any, dated: Collection[str] | None = None) -> Opened[Any]:
    """Opens a value of any depth. Its result is a copy.

    Args:
        record: Dictionaries, lists and scalars. Bytes that are no UTF-8 become None.
        dated: Is given for a row of Arrow, where types and the names of fields are fixed, so that
            a number or a date that goes becomes None. Its timestamps stay, except in these columns.
    """
    pieces: list[Piece] = []

    def collect(piece: Piece) -> str:
        if len(piece.text) > MAX_RECORD_CHARACTERS:
            raise InputError(f"a value is over the limit of {MAX_RECORD_CHARACTERS:,} characters")
        pieces.append(piece)
        return piece.text

    def finish(edits: Sequence[list[Edit]]) -> Any:
        each = iter(edits)
        return _copied(record, (), lambda piece: applied(piece.text, next(each)), dated)

    _copied(record, (), collect, dated)
    return Opened(pieces, finish)


def _copied(
    value: Any, keys: _Keys, change: Callable[[Piece], str], dated: Collection[str] | None
) -> Any:
    def pairs(items: Any, *, are_fixed: bool) -> list[tuple[Any, Any]]:
        names, copies = Distinct(), []
        for key, own in items:
            new = str(key) if are_fixed else change(Piece(str(key), Kind.HEADING))
            new = key if new == str(key) else names.name(str(key), new)
            copies.append((new, _copied(own, (*keys, str(key)), change, dated)))
        return copies

    match value:
        case None | bool():
            return value
        case Mapping():
            return dict(pairs(value.items(), are_fixed=dated is not None))
        case [tuple(), *_] if dated is not None:  # A map.
            return pairs(value, are_fixed=False)
        case list() | tuple() | set() | frozenset():
            copies = [_copied(own, keys, change, dated) for own in value]
            return tuple(copies) if isinstance(value, tuple) else type(value)(copies)
        case bytes():
            text = value.decode(errors="replace")
            is_text = "\ufffd" not in text and "\0" not in text
            return change(Piece(text, keys=keys)).encode() if is_text else None
        case datetime.datetime() if dated is not None:
            if keys[0] not in dated and hint_of(*keys).label != DATE:
                return value
    new = change(Piece(text := str(value), keys=keys))
    return value if new == text else new if dated is None or isinstance(value, str) else None


def open_rows(batch: Any) -> tuple[list[Opened[Any]], Callable[[Sequence[Any]], list[Any]]]:
    """Opens each row of an Arrow batch, and returns with them what makes columns of the results."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if len({*batch.schema.names}) < batch.num_columns:
        raise InputError("several columns have one name; rename them")
    stamps = [field.name for field in batch.schema if pa.types.is_timestamp(field.type)]
    days = {name: pc.floor_temporal(batch[name], unit="day") for name in stamps}
    dated = [name for name in stamps if days[name].equals(batch[name])]
    rows = batch.to_pylist()

    def columns(results: Sequence[Any]) -> list[Any]:
        arrays = batch.columns
        for index, field in enumerate(batch.schema):
            values = [row[field.name] for row in results]
            # A dictionary's unused values would be written too.
            if values != [row[field.name] for row in rows] or "dictionary" in str(field.type):
                arrays[index] = pa.array([_fitted(own, field) for own in values], field.type)
        return arrays

    return [open_record(row, dated) for row in rows], columns


def _fitted(value: Any, field: Any) -> Any:
    """Returns a value as its field can hold it: zero for a null that is not allowed."""
    import pyarrow as pa

    kind = field.type
    width = kind.byte_width if pa.types.is_fixed_size_binary(kind) else 0
    if value is None or (width and len(value) != width):
        zero = bytes(width) if "binary" in str(kind) else 0
        return None if field.nullable else pa.scalar(zero, kind).as_py()
    if pa.types.is_map(kind):
        is_text = "string" in str(kind.key_type)  # A number that went gives way to its place.
        keys = (
            n if isinstance(key, str) and not is_text else key for n, (key, _) in enumerate(value)
        )
        return [
            (key, _fitted(own, kind.item_field)) for key, (_, own) in zip(keys, value, strict=True)
        ]
    if pa.types.is_struct(kind):
        return {own.name: _fitted(value[own.name], own) for own in kind}
    return [_fitted(own, kind.value_field) for own in value] if kind.num_fields else value
