"""The HTML review page: one file, with no script and nothing to fetch."""

import heapq
import html
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import Template

import numpy as np

from symbnn_apps._files.errors import printable
from symbnn_apps.ner._model.results import Entity, NearMiss, Tagged
from symbnn_apps.ner._output.writers import DOUBTFUL, SURE, Writer, marked_up
from symbnn_apps.ner._sources.inputs import Failure
from symbnn_apps.ner._workflows.review.display import after_label, around, shown

_MOST_LISTED = 5_000
_CONTEXT_CHARACTERS = 36
_TEMPLATE = Path(__file__).parents[2] / "data" / "static_page.html"
_LINE_BREAKS = re.compile(r"\n\s*")
_SHARED_DIGIT = "body:has(.{0}{1}:target) .{0}{1} {{ --{0}: ; }}\n"
_TARGET = re.compile(r'<a id="e(\d+)"')


def _escaped(text: str) -> str:
    return html.escape(shown(text))


def _name(text: str) -> str:
    return html.escape(printable(text))


def _shade(confidence: float) -> str:
    """Runs from strong red to pale blue, so that doubt shows without colour vision too."""
    stops = [0.3, DOUBTFUL, SURE, 1]
    channels = [[244, 253, 240, 214], [124, 184, 238, 232], [108, 99, 190, 248]]
    return "#" + "".join(f"{round(np.interp(confidence, stops, c)):02x}" for c in channels)


_SHADES = [_shade(percent / 100) for percent in range(101)]


def _style(entity: Entity) -> str:
    return f'style="background:{_SHADES[round(100 * entity.confidence)]}"'


def _label(entity: Entity) -> str:
    return _name(entity.label) + "?" * isinstance(entity, NearMiss)


def _doubts(entity: Entity) -> str:
    return f"aleatoric {entity.aleatoric:.3f}, epistemic {entity.epistemic:.3f}"


def _stop(place: int) -> str:
    """Returns what a row's link and its target share: a place, and a class for each digit of it."""
    return ' tabindex="{}" class="a{} b{} c{} d{}"'.format(place, *f"{place:04}")


class ReviewPage(Writer):
    """The text with shaded entities, beside a list that starts with the least certain.

    The list comes first in the page, so the text waits in a temporary file.

    A row's link and its target in the text share a `tabindex`, so Tab leads from there to the next
    row. A target is hidden, and so no stop for Tab, until its link is followed.
    """

    def __init__(self) -> None:
        self._body = tempfile.TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115
        self._files: list[tuple[str, list[int]]] = []  # Documents, with their passages' lengths.
        self._listed: list[tuple[float, int, str]] = []  # A heap with the most certain on top.
        self._paths: set[str] = set()
        self._entities = 0
        self._filters: Sequence[str] = ()
        self._failures: Sequence[Failure] = ()

    def passage(self, tagged: Tagged) -> str:
        if tagged.passage.offset == 0:
            self._files.append((tagged.document.name, []))
            self._paths.add(tagged.document.id)
        markup = marked_up(tagged, _escaped, self._mark)
        self._files[-1][1].append(self._body.write(markup))
        return ""

    def _mark(self, entity: Entity, text: str, extent: slice) -> str:
        self._entities += 1
        rank = (-entity.confidence, -self._entities)
        if len(self._listed) < _MOST_LISTED:
            heapq.heappush(self._listed, (*rank, self._row(entity, text, extent)))
        elif rank > self._listed[0][:2]:
            heapq.heapreplace(self._listed, (*rank, self._row(entity, text, extent)))
        title = f"confidence {entity.confidence:.3f}, {_doubts(entity)}"
        tail = after_label(text, extent.stop)
        return (
            f'<a id="e{self._entities}"></a><mark {_style(entity)} title="{title}" '
            f'data-label="{_label(entity)}" data-tail="{tail}">{_escaped(text[extent])}</mark>'
        )

    def _row(self, entity: Entity, text: str, extent: slice) -> str:
        """Returns the inside of a row's link, with at most one other line on either side."""
        before, after = around(text, extent, _CONTEXT_CHARACTERS)
        earlier, later = (_LINE_BREAKS.split(_escaped(own)) for own in (before, after))
        words = f"{earlier.pop()}<strong>{_escaped(text[extent])}</strong>{later.pop(0)}"
        excerpt = "\n".join([*earlier[-1:], words, *later[:1]]).strip()
        return (
            f'<span class="score" {_style(entity)}>{entity.confidence:.2f}</span><p>{excerpt}</p>'
            f"<small><bdi>{_label(entity)}</bdi> <cite><bdi>{_name(self._files[-1][0])}</bdi>"
            f"</cite> <span>{_doubts(entity)}</span></small>"
        )

    def disclose(self, filters: Sequence[str], failures: Sequence[Failure]) -> None:
        self._filters, self._failures = filters, failures

    def finish(self) -> Iterator[str]:
        summary = f"Entities: {self._entities:,}. Files: {len(self._paths):,}."
        if self._entities > _MOST_LISTED:
            summary += f" The {_MOST_LISTED:,} least certain are listed."
        notices = [f"Filtered: {'; '.join(self._filters)}."] * bool(self._filters)
        notices += [failure.notice for failure in self._failures]
        listed = [(str(-number), row) for _, number, row in sorted(self._listed, reverse=True)]
        stops = {number: _stop(place) for place, (number, _) in enumerate(listed, 1)}
        opening, closing = _TEMPLATE.read_text(encoding="utf-8").split("$text")
        yield Template(opening).substitute(
            summary=summary,
            digits="".join(_SHARED_DIGIT.format(at, n) for at in "abcd" for n in range(10)),
            scale=",".join(_SHADES[::10]),
            notices="".join(f"<li>{_name(notice)}</li>" for notice in notices),
            rows="".join(f'<li><a href="#e{n}"{stops[n]}>{row}</a></li>\n' for n, row in listed),
        )
        yield from self._texts(stops)
        yield closing

    def _texts(self, stops: dict[str, str]) -> Iterator[str]:
        failed = {failure.path for failure in self._failures}
        with self._body as body:
            body.seek(0)
            for name, lengths in self._files:
                is_cut = name in failed
                yield f'<h2>{_name(name)}{" (cut short)" * is_cut}</h2><div class="text">'
                for markup in map(body.read, lengths):
                    yield _TARGET.sub(lambda match: match[0] + stops.get(match[1], ""), markup)
                yield "</div>" + '<p class="cut">The rest of this file was not read.</p>' * is_cut
