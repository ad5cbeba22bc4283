"""Finding a record's text and id by the names of their fields."""

from collections.abc import Iterable, Iterator
from typing import Any

from symbnn_apps._files.errors import InputError

MISSING: Any = object()

_MOST_LISTED = 12


def key_for(name: str, keys: Iterable[str]) -> str | None:
    """Returns the key that is `name`, or else differs only in letter case and outer spaces."""
    keys, folded = list(keys), name.strip().casefold()
    if name in keys:
        return name
    return next((key for key in keys if key.strip().casefold() == folded), None)


def value_of(name: str, fields: Any) -> Any:
    """Returns a field's value, or `MISSING`. Unless a key has them, dots lead into objects."""
    if not isinstance(fields, dict):
        return MISSING
    if (key := name if name in fields else key_for(name, fields)) is not None:
        return fields[key]
    outer, dot, inner = name.partition(".")
    return value_of(inner, fields[key]) if dot and (key := key_for(outer, fields)) else MISSING


def unfolded(name: str, fields: Any) -> Iterator[Any]:
    """Yields the record or, where the dots of `name` lead through a list, one for each item.

    An item takes the list's place, and its fields hide those around it.
    """
    outer, dot, inner = name.partition(".")
    is_deep = dot and isinstance(fields, dict) and key_for(name, fields) is None
    if not is_deep or (key := key_for(outer, fields)) is None:
        yield fields
        return
    is_list = isinstance(fields[key], list)
    for item in fields[key] if is_list else [fields[key]]:
        for own in unfolded(inner, item):
            yield fields | (own if is_list and isinstance(own, dict) else {}) | {key: own}


def field_names(fields: Any, depth: int = 3) -> Iterator[str]:
    """Yields the names that a flag can take, with dots for those inside objects and lists."""
    for item in fields[:_MOST_LISTED] if isinstance(fields, list) else [fields]:
        for key, own in item.items() if isinstance(item, dict) and depth else ():
            yield from [f"{key}.{name}" for name in field_names(own, depth - 1)] or [key]


def listed(keys: Iterable[str]) -> str:
    """Returns the names of fields as messages show them."""
    names = [f'"{key[:40]}"' for key in dict.fromkeys(keys)] or ["none"]
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0)


def no_field(file: str, name: str, keys: Iterable[str], flag: str) -> InputError:
    """Returns the error for a file that lacks the field that a flag names."""
    return InputError(f'{file}: has no field "{name}"; {flag} takes one of {listed(keys)}')
