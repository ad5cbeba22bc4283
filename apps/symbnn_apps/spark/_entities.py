"""Tagging a frame's texts."""

import dataclasses
from typing import ClassVar

import pyarrow as pa
from pyspark.sql import DataFrame, types

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.source import MAX_RECORD_CHARACTERS
from symbnn_apps._tables.reading.table import quoted
from symbnn_apps.ner import Entity, Tagger
from symbnn_apps.spark._mapping import (
    add_columns,
    column_at,
    column_names,
    each_or_error,
    position,
    texts_of,
)

_TEXT_TYPES = (types.StringType, types.CharType, types.VarcharType, types.BinaryType)
_ARROW_TYPES = {int: pa.int32(), str: pa.string(), float: pa.float64()}
_ENTITY = pa.struct([(name, _ARROW_TYPES[kind]) for name, kind in Entity.__annotations__.items()])


def add_entities(
    frame: DataFrame,
    column: str = "text",
    model: Tagger | PathLike | None = None,
    *,
    prefix: str = "",
) -> DataFrame:
    """Returns the frame with two more columns, `entities` and `error`, of which one is null.

    Args:
        frame: The rows. They share no context.
        column: The column of texts: strings, or bytes in UTF-8.
        model: A `Tagger` with its settings, a model's file on the driver, or a bundled name.
        prefix: Put before the names of the new columns.

    Raises:
        InputError: The column or the model cannot be used, or a new column's name is taken.
    """
    if not isinstance(column, str):
        raise TypeError(f"column must be a column's name, got {type(column).__name__}")
    index = position(column_names(frame), column)
    kind = frame.schema[index].dataType
    if not isinstance(kind, _TEXT_TYPES):
        raise InputError(f"the column {quoted(column)} holds {kind.simpleString()}, and not text")
    tagger = model if isinstance(model, Tagger) else Tagger(model)
    texts = column_at(index).cast("binary")
    return add_columns(frame, [texts], _EntityJob(tagger), prefix)


@dataclasses.dataclass
class _EntityJob:
    fields: ClassVar[list[pa.Field]] = [
        pa.field("entities", pa.list_(_ENTITY)),
        pa.field("error", pa.string()),
    ]

    tagger: Tagger

    def __setstate__(self, state: dict[str, Tagger]) -> None:
        self.tagger = state["tagger"]
        self.tagger.tag("A test")  # A worker without the encoder fails the job, and not each row.

    def __call__(self, inputs: list[pa.Array]) -> list[pa.Array]:
        texts = [_checked(text) for text in texts_of(inputs[0])]
        good = [text for text in texts if isinstance(text, str)]
        found = iter(each_or_error(self.tagger.tag_many, good))
        results = [next(found) if isinstance(text, str) else text for text in texts]
        entities = [own if isinstance(own, list) else None for own in results]
        errors = [None if isinstance(own, list) else str(own) for own in results]
        return [pa.array(entities, pa.list_(_ENTITY)), pa.array(errors, pa.string())]


def _checked(text: str | Exception | None) -> str | Exception:
    if text is None:
        return InputError("the text is null")
    if isinstance(text, str) and len(text) > MAX_RECORD_CHARACTERS:
        return InputError(
            f"the text has {len(text):,} characters, and the limit is {MAX_RECORD_CHARACTERS:,}"
        )
    return text
