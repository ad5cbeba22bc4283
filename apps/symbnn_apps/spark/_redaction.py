"""Redacting a frame's columns."""

import copy
import dataclasses
from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_type

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner import Redactor
from symbnn_apps.ner._workflows.redaction.columns import ColumnVerdicts
from symbnn_apps.ner._workflows.redaction.opening.values import open_rows
from symbnn_apps.spark._mapping import add_columns, column_at, column_names, numbered, position

_SAMPLED_ROWS = 200
_PREFIX = "redacted by symbnn: "


def redact_columns(
    frame: DataFrame, columns: Sequence[str] | str | None = None, redactor: Redactor | None = None
) -> DataFrame:
    """Returns the frame with its columns redacted. A number or a date that goes becomes null.

    A column is judged from its name, the frame's first rows, and the batch that a row is in.

    Args:
        frame: The rows.
        columns: Those to redact, by default all. Their names and types stay.
        redactor: The model and the settings, by default `Redactor()`.

    Raises:
        InputError: A column does not exist, or the redactor gives pseudonyms.
    """
    names = column_names(frame)
    columns = names if columns is None else [columns] if isinstance(columns, str) else columns
    chosen = sorted({position(names, column) for column in columns})
    redactor = redactor or Redactor()
    if redactor._choices.is_numbered:
        raise InputError("pseudonyms need one process to number them, which Spark does not have")
    fields = [pa.field(names[n], to_arrow_type(frame.schema[n].dataType)) for n in chosen]
    job = _Redacting(fields, redactor, ColumnVerdicts())
    sample = numbered(frame).select(*map(column_at, chosen)).limit(_SAMPLED_ROWS).toArrow()
    for batch in sample.to_batches():
        job.redacted(batch.columns, job.verdicts)
    both = numbered(add_columns(frame, [*map(column_at, chosen)], job, _PREFIX))
    places = [len(names) + chosen.index(n) if n in chosen else n for n in range(len(names))]
    return both.select(*map(column_at, places)).toDF(*names)


@dataclasses.dataclass
class _Redacting:
    fields: list[pa.Field]
    redactor: Redactor
    verdicts: ColumnVerdicts

    def __call__(self, inputs: list[pa.Array]) -> list[pa.Array]:
        return self.redacted(inputs, copy.deepcopy(self.verdicts))

    def redacted(self, inputs: list[pa.Array], verdicts: ColumnVerdicts) -> list[pa.Array]:
        rows, columns = open_rows(pa.record_batch(inputs, [field.name for field in self.fields]))
        return columns(self.redactor._results(rows, verdicts))
