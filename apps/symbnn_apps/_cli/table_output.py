"""What `regress` and `classify` both print."""

import sys
from collections.abc import Iterable, Sequence

from symbnn_apps._files.errors import note, printable
from symbnn_apps._tables.model.table_model import TableModel
from symbnn_apps._tables.reading.table import quoted
from symbnn_apps._tables.reading.times import DURATION_UNITS, is_time_of_day
from symbnn_apps._tables.schema.columns import CategoryColumn, Column, DateColumn, NumberColumn
from symbnn_apps._tables.schema.schema import Schema
from symbnn_core.text_table import aligned

_MOST_IMPORTANCES = 30


def print_table(rows: Iterable[Sequence[object]], *, numbers_from: int = 1) -> None:
    """Prints aligned columns. Those from `numbers_from` on are aligned to the right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    print(*aligned(cells, range(numbers_from)), sep="\n")


def with_error(mean: float, error: float | None, spec: str = ".3f") -> str:
    """Formats `mean ± error`."""
    return f"{mean:{spec}}" + ("" if error is None else f" ± {error:{spec}}")


def print_columns(schema: Schema, target_uses: Sequence[str]) -> None:
    """Prints how each column of the training table is used."""
    uses = {name: f"left out ({why})" for name, why in schema.left_out.items()}
    uses |= {column.name: _use(column) for column in schema.columns}
    uses |= dict(zip(schema.target_names(), target_uses, strict=True))
    print_table([("column", "use"), *((name, uses[name]) for name in schema.names)], numbers_from=2)


def _use(column: Column) -> str:
    if isinstance(column, CategoryColumn):
        return f"category ({len(column.labels):,} values)"
    if isinstance(column, NumberColumn) and column.unit in DURATION_UNITS:
        return f"duration ({column.unit})"
    if isinstance(column, DateColumn) and is_time_of_day(column.centre, column.spread):
        return "time of day, or duration"
    detail = column.unit if isinstance(column, NumberColumn) else column.order
    return f"{column.kind} ({detail})" if detail else column.kind


def print_importances(model: TableModel) -> None:
    """Prints the columns that matter most."""
    shares = sorted(model.importances().items(), key=lambda pair: -pair[1])
    rows = [(name, f"{share:.3f}") for name, share in shares[:_MOST_IMPORTANCES]]
    if others := shares[_MOST_IMPORTANCES:]:
        rows.append((f"({len(others):,} more)", f"{sum(share for _, share in others):.3f}"))
    print()
    print_table([("column", "importance"), *rows])


def warn_of_losses(target: str, measures: Sequence[str]) -> None:
    """Warns if there are measures in which the network is behind the linear baseline."""
    if measures:
        sys.stdout.flush()
        note(
            f"warning: on {quoted(target)} the network loses to the linear baseline in "
            f"{' and '.join(measures)}; a linear model may serve as well, or more --steps may help"
        )
