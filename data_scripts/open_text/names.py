"""Names and addresses of many origins, from Faker, WordNet and the lists in templates/words.txt."""

import functools
import random
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from anyascii import anyascii
from faker import Faker

from open_text.sources import wordnet_names

_LATIN_NAMES = (
    "en_US " * 8 + "en_GB en_GB en_IE en_IN en_IN en_IN en_KE en_NZ en_PK en_TH az_AZ cs_CZ da_DK "
    "de_DE de_AT es_ES es_MX es_CO et_EE fi_FI fr_FR fr_BE fr_DZ ga_IE hr_HR hu_HU id_ID is_IS "
    "it_IT lt_LT lv_LV nl_NL no_NO pl_PL pt_BR pt_PT ro_RO sk_SK sl_SI sv_SE sw tr_TR tw_GH tw_GH "
    "uz_UZ yo_NG yo_NG ig_NG ha_NG zu_ZA"
).split()
_ROMANISED = ["ru_RU", "uk_UA", "bg_BG", "el_GR", "hy_AM", "ka_GE"]
_UNSPACED = ["zh_CN", "zh_CN", "zh_TW", "ja_JP", "ko_KR"]
_SCRIPTS = [*_ROMANISED, *_UNSPACED, "ru_RU", "ar_AA", "fa_IR", "he_IL", "hi_IN", "bn_BD", "th_TH"]
_ADDRESSES = (
    "cs_CZ da_DK de_AT de_CH de_DE de_DE en_AU en_CA en_GB en_IN en_MS en_NZ en_PH en_US es_AR "
    "es_CL es_CO es_ES es_MX fi_FI fr_CA fr_CH fr_FR fr_FR hr_HR hu_HU id_ID it_IT nl_BE nl_NL "
    "no_NO pl_PL pt_BR pt_PT ro_RO sk_SK sl_SI sv_SE vi_VN zu_ZA el_GR ru_RU ja_JP"
)
_TOWNS = (  # Faker's Italian towns are in a set, so no seed repeats them.
    "cs_CZ da_DK de_AT de_CH de_DE en_IN es_CL es_ES fi_FI hr_HR id_ID nl_NL pl_PL pt_PT "
    "ro_RO sv_SE"
)
_FIRMS = ["da_DK", "de_DE", "es_ES", "fi_FI", "fr_FR", "it_IT", "nl_NL", "pt_BR", "sv_SE", "id_ID"]

_faker = functools.cache(Faker)


class Person(NamedTuple):
    """A name, with its parts in the order that its bearer would use."""

    first: str
    last: str
    full: str


def is_for_dev(name: str) -> bool:
    """Sets an eighth of all names aside, however they are accented."""
    return zlib.crc32(anyascii(name).lower().encode()) % 8 == 0


class Names:
    """Draws names for training or, sharing no family name or town with those, for a dev file."""

    def __init__(self, data: Path, rng: random.Random, word: Callable[[str], str], dev: bool):
        self._rng, self._word, self._dev = rng, word, dev
        self._known: dict[str, list[str]] = {"PER": [], "LOC": [], "ORG": []}
        for label, names, _ in wordnet_names(data):
            self._known[label] += [name for name in names if not re.search(r"[,(]| of ", name)]

    def _in(self, locales: list[str]) -> Faker:
        faker = _faker(self._rng.choice(locales))
        faker.random = self._rng  # type: ignore[attr-defined]  # Faker's stubs lack it.
        return faker

    def _ours(self, draw: Callable[[], str]) -> str:
        while is_for_dev(name := draw().strip()) != self._dev:
            pass
        return name

    def person(self) -> Person:
        """Returns a name in Latin letters. Half of those with accents lose them."""
        origins = [self._western, self._chinese, self._vietnamese, self._listed, self._romanised]
        while True:
            person = self._rng.choices(origins, [60, 10, 7, 17, 6])[0]()
            if is_for_dev(person.last) == self._dev:
                return Person(*map(anyascii, person)) if self._rng.random() < 0.5 else person

    def _western(self) -> Person:
        faker, chance = self._in(_LATIN_NAMES), self._rng.random()
        first, last = faker.first_name().strip(), faker.last_name().strip()
        if chance < 0.04:
            first = f"{first}-{faker.first_name().strip()}"
        elif chance < 0.14:
            last = f"{last}{self._rng.choice('-- ')}{faker.last_name().strip()}"
        elif chance < 0.17:
            particle = self._rng.choice(["van", "van der", "de", "von", "da", "De La", "dos"])
            last = f"{particle} {last}"
        middle = f" {faker.first_name().strip()}" if chance > 0.93 else ""
        return Person(first, last, f"{first}{middle} {last}")

    def _either_way(self, first: str, last: str, family_first: float) -> Person:
        full = f"{last} {first}" if self._rng.random() < family_first else f"{first} {last}"
        return Person(first, last, full)

    def _chinese(self) -> Person:
        faker = self._in(["zh_CN", "zh_TW"])
        first, last = (anyascii(part).title() for part in (faker.first_name(), faker.last_name()))
        if self._rng.random() < 0.3:
            two = (self._word("cantonese_syllable") for _ in range(2))
            first, last = self._rng.choice(" -").join(two), self._word("cantonese_family")
        return self._either_way(first, last, 0.6)

    def _vietnamese(self) -> Person:
        first, middle, last = (self._word(f"vietnamese_{p}") for p in ("given", "middle", "family"))
        if self._rng.random() < 0.55:
            middle = f"Thị {middle}" if self._rng.random() < 0.2 and middle != "Thị" else middle
            return Person(first, last, f"{last} {middle} {first}")
        return self._either_way(first, last, 0.2)

    def _listed(self) -> Person:
        chance = self._rng.random()
        if chance < 0.2:
            first = self._word("korean_syllable") + self._rng.choice(["-", "-", ""])
            first += self._word("korean_syllable").lower()
            return self._either_way(first, self._word("korean_family"), 0.6)
        origin = "arabic" if chance < 0.42 else "west_african"
        first, last = self._word(f"{origin}_given"), self._word(f"{origin}_family")
        if origin == "arabic":
            last = self._rng.choice(["", "", "", "al-", "Al-", "El ", "bin ", "Abu "]) + last
        elif chance > 0.9:
            return Person(first, last, f"{first} {self._word('west_african_given')} {last}")
        return self._either_way(first, last, 0.05)

    def _romanised(self) -> Person:
        if self._rng.random() < 0.35:
            faker = self._in(["ja_JP"])
            return self._either_way(faker.first_romanized_name(), faker.last_romanized_name(), 0.2)
        faker = self._in(_ROMANISED)
        parts = faker.first_name_male(), faker.last_name_male()
        first, last = (re.sub(r"[^\w ]", "", anyascii(part)).title() for part in parts)
        return self._either_way(first, last, 0)

    def native(self, locales: list[str] = _SCRIPTS) -> str:
        """Returns a full name in a script other than Latin."""

        def draw() -> str:
            faker = self._in(locales)
            first, last = faker.first_name_female(), faker.last_name_female()
            if self._rng.random() < 0.5:
                first, last = faker.first_name_male(), faker.last_name_male()
            return last + first if faker.locales[0] in _UNSPACED else f"{first} {last}"

        return self._ours(draw)

    def words(self, locales: list[str], between: str) -> str:
        """Returns a few everyday words of one of these languages."""
        return between.join(self._in(locales).words(self._rng.randint(1, 6)))

    def surname(self) -> str:
        """Returns a family name for a firm or a street, most often an English one."""
        return self._ours(lambda: self._in(_LATIN_NAMES[:10] * 8 + _LATIN_NAMES).last_name())

    def known(self, label: str) -> str:
        """Returns one of WordNet's people, places or organisations."""
        return self._ours(lambda: self._rng.choice(self._known[label]))

    def town(self) -> str:
        """Returns a real town."""
        return self._ours(lambda: re.split(r" ?[(/,]", self._in(_TOWNS.split()).city())[0])

    def firm(self) -> str:
        """Returns a firm with a legal form from outside the English-speaking world."""
        return self._ours(lambda: self._in(_FIRMS).company())

    def english(self, kind: str) -> str:
        """Returns one of Faker's countries, states or states' codes."""
        while re.search(r"[(,]| and ", name := self._in(["en_US"]).format(kind)):
            pass
        return name

    def address(self, kind: str) -> str:
        """Returns one of Faker's addresses or street addresses, with a number."""
        while not re.search(
            r"\d", text := self._ours(lambda: self._in(_ADDRESSES.split()).format(kind))
        ):
            pass
        return re.sub(r"(?m)[ ,]+$|^ +|(?<= ) +", "", text)
