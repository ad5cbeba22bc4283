"""Expands the templates in templates/*.txt into text that is labelled by construction.

`## rule` heads a list of templates, and `## rule = TYPE` makes each of them one entity. In them:

    {rule}       one of the rule's templates, or a name from `Grammar._drawn`
    {rule1}      the same throughout a document; {first1}, {last1} and {email1} are one person's
    {rule^}      in capitals, and {rule_} in lower case
    {a|b|}       one of the choices
    {01..28}     a number in the range, as wide as the first; {A..Z} gives a letter
    [TYPE text]  an entity, which hides any inside it
    \\n, \\t, ~    a line break, a tab, a space
"""

import random
import re
from collections.abc import Callable
from pathlib import Path

from anyascii import anyascii

from open_text.names import Names, Person, is_for_dev
from open_text.texts import Text, joined, named, recased

_TYPES = "PER|LOC|ORG|MISC|DATE|TIME|MONEY|PERCENT|ADDRESS"
_MARKS = re.compile(rf"(\{{|\}}|\[(?:{_TYPES}) |\[|\]|\|)")
_SLOT = re.compile(r"([a-z_]*[a-z])(\d?)([_^]?)")
_CASES: dict[str, Callable[[str], str]] = {"^": str.upper, "_": str.lower, "": str}


def read_rules(dev: bool) -> dict[str, list[str]]:
    """Returns the rules, less the sentences, documents and names of the other split."""
    rules = {}
    for path in sorted(Path(__file__).with_name("templates").glob("*.txt")):
        for section in path.read_text("utf-8").split("\n## ")[1:]:
            heading, *own = filter(None, section.splitlines())
            rule, _, label = heading.partition(" = ")
            if path.stem != "words":
                own = [line for place, line in enumerate(own) if (place % 8 == 7) == dev]
            else:
                own = [entry for line in own for entry in line.split(" | ")]
                if label in ("PER", "LOC", "ORG") or rule.endswith("_town"):
                    own = [entry for entry in own if "{" in entry or is_for_dev(entry) == dev]
            own = [t.replace(r"\n", "\n").replace(r"\t", "\t").replace("~", " ") for t in own]
            rules[rule] = [f"[{label} {template}]" for template in own] if label else own
    return rules


def _choices(marks: list[str], closer: str) -> list[str]:
    """Takes marks up to the closer, and returns the text between them, split at its own bars."""
    choices, depth = [""], 0
    while (mark := marks.pop()) != closer or depth:
        depth += mark.startswith(("{", "[")) - (mark in ("}", "]"))
        if mark == "|" and not depth:
            choices.append("")
        else:
            choices[-1] += mark
    return choices


class Grammar:
    """A seeded source of made-up text."""

    def __init__(self, data: Path, seed: int, dev: bool = False) -> None:
        self.rng = random.Random(seed)
        self.rules = read_rules(dev)
        names = self._names = Names(data, self.rng, lambda rule: self._slot(rule).text, dev)
        self._kept: dict[str, Text] = {}
        self._people: dict[str, Person] = {}
        self._drawn: dict[str, tuple[str, Callable[[], str]]] = {
            "native": ("PER", names.native),
            "traditional": ("PER", lambda: names.native(["zh_TW"])),
            "simplified": ("PER", lambda: names.native(["zh_CN"])),
            "unspaced": (
                "",
                lambda: names.words(["zh_CN", "zh_CN", "zh_TW", "ja_JP", "th_TH"], ""),
            ),
            "spaced": ("", lambda: names.words(["ru_RU", "el_GR", "ar_AA", "he_IL", "fa_IR"], " ")),
            "known_person": ("PER", lambda: names.known("PER")),
            "known_body": ("ORG", lambda: names.known("ORG")),
            "landmark": ("LOC", lambda: names.known("LOC")),
            "local_town": ("LOC", names.town),
            "country": ("LOC", lambda: names.english("country")),
            "state": ("LOC", lambda: names.english("state")),
            "local_firm": ("ORG", names.firm),
            "address": ("ADDRESS", lambda: self._postal().replace("\n", self._comma())),
            "local_street": ("ADDRESS", lambda: names.address("street_address").replace("\n", " ")),
            "state_code": ("", lambda: names.english("state_abbr")),
            "surname": ("", names.surname),
            "slug": ("", lambda: _plain(self._slot("brand").text)),
        }

    def document(self, template: str) -> Text:
        """Expands a template with a new cast of people."""
        self._kept, self._people = {}, {}
        return self.expand(template)

    def expand(self, template: str) -> Text:
        """Expands a template within the current document."""
        marks, parts = _MARKS.split(template)[::-1], []
        while marks:
            mark = marks.pop()
            if mark == "{":
                choices = _choices(marks, "}")
                chosen = self.rng.choice(choices)
                parts.append(self.expand(chosen) if len(choices) > 1 else self._slot(chosen))
            elif mark.startswith("[") and mark != "[":
                parts.append(named(self.expand("|".join(_choices(marks, "]"))).text, mark[1:-1]))
            elif mark.startswith(".") and any(parts) and joined(parts).text.endswith("."):
                parts.append(Text(mark[1:]))  # After `Inc.` or `Jr.`, one stop does for both.
            elif mark:
                parts.append(Text(mark))
        return joined(parts)

    def _slot(self, slot: str) -> Text:
        if not (match := _SLOT.fullmatch(slot)):
            low, high = slot.split("..")
            if low.isalpha():
                return Text(chr(self.rng.randint(ord(low), ord(high))))
            return Text(str(self.rng.randint(int(low), int(high))).zfill(len(low)))
        rule, number, case = match.groups()
        text = self._kept.get(rule + number) or self._rule(rule, number)
        if number:
            self._kept[rule + number] = text
        return recased(text, _CASES[case]) if case else text

    def _rule(self, rule: str, number: str) -> Text:
        if rule in (*Person._fields, "email"):
            person = self._names.person()
            person = self._people.setdefault(number, person) if number else person
            return self._email(person) if rule == "email" else named(getattr(person, rule), "PER")
        if rule == "block":
            return joined((named(line, "ADDRESS") for line in self._postal().split("\n")), "\n")
        if rule in self._drawn:
            label, draw = self._drawn[rule]
            return named(draw(), label) if label else Text(draw())
        return self.expand(self.rng.choice(self.rules[rule]))

    def _email(self, person: Person) -> Text:
        first, last = _plain(person.first), _plain(person.last)
        users = [f"{first}.{last}", first[0] + last, first, f"{first}.{last}".title(), "info"]
        return self.expand(self.rng.choice(users) + "@{domain}")

    def _postal(self) -> str:
        if self.rng.random() < 0.45:
            return self._names.address("address")
        return self._slot("postal").text

    def _comma(self) -> str:
        return ", " if self.rng.random() < 0.88 else " "


def _plain(name: str) -> str:
    return re.sub(r"[^a-z]", "", anyascii(name).lower())
