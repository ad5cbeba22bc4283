"""Made-up values for the templates' slots, and the group in which each is scored.

`{a.full}`, `{a.last}` and so on are one person throughout a document or a row; person `w` has
names that are words. Any other slot is drawn afresh each time, from a method of `Values` or from
a list in the set's file. A slot whose kind is not in `GROUPS` gives other words.
"""

# ruff: noqa: SIM905

import datetime
import functools
import random
import re
import unicodedata

import phonenumbers
from faker import Faker
from phonenumbers import PhoneNumberFormat, PhoneNumberType

GROUPS = {
    "names": "full first last initial reversed".split(),
    "contacts": "email phone digits ip".split(),
    "numbers": "card badcard iban national medical customer date isodate logdate".split(),
    "addresses": "address address_lines street postcode".split(),
    "places_and_organisations": "place country org hospital".split(),
}
ORIGINS = (
    "en_US en_GB en_IE en_IN en_NG en_KE en_PK yo_NG zu_ZA de_DE fr_FR es_ES es_MX it_IT nl_NL "
    "pl_PL cs_CZ ro_RO pt_BR sv_SE fi_FI tr_TR id_ID vi_VN ja_JP zh_CN uk_UA"
).split()
HOMES = (
    "en_US en_US en_US en_GB en_GB en_GB en_CA en_AU en_IN de_DE fr_FR es_ES it_IT nl_NL pl_PL "
    "pt_BR sv_SE"
).split()
_IBAN_HOMES = "en_GB de_DE fr_FR es_ES it_IT nl_NL pl_PL".split()
# Elsewhere Faker invents towns or, for Italy, draws them in an order that changes between runs.
_REAL_TOWNS = "de_DE nl_NL pl_PL sv_SE en_IN".split()
_DATES = (
    "{0:%Y-%m-%d}|{0:%d/%m/%Y}|{0:%m/%d/%Y}|{0.month}/{0.day}/{0:%y}|{0:%d.%m.%Y}|{0:%d-%m-%y}|"
    "{0:%Y/%m/%d}|{0.day} {0:%B %Y}|{0:%B} {0.day}, {0:%Y}|{0.day} {0:%b %Y}|{0:%d-%b-%Y}|"
    "{1} {0:%B %Y}|{0:%b} {1}, {0:%Y}|{1} of {0:%B %Y}|{0:%d%b%Y}"
).split("|")


@functools.cache
def _faker(locale: str) -> Faker:
    return Faker(locale)


def _ascii(name: str) -> str:
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", name.lower()))


def _in_fours(text: str, separator: str) -> str:
    return separator.join(re.findall(".{1,4}", text))


class Values:
    """The values of one document or row, whose addresses and numbers are of one country."""

    def __init__(self, rng: random.Random, lists: dict[str, list[str]], home: str) -> None:
        self._rng, self._lists, self._home = rng, lists, home
        self._people: dict[str, dict[str, str]] = {}

    def draw(self, slot: str) -> str:
        """Returns a value for a slot such as `a.first`, `phone` or `drug`."""
        who, _, kind = slot.rpartition(".")
        if who:
            if who not in self._people:
                self._people[who] = self._person(wordlike=who == "w")
            return self._people[who][kind]
        if kind in self._lists:
            return self._rng.choice(self._lists[kind])
        return getattr(self, kind)()

    def _fake(self, *locales: str) -> Faker:
        fake = _faker(self._rng.choice(locales or [self._home]))
        fake.seed_instance(self._rng.getrandbits(32))
        return fake

    def _one_of(self, *patterns: str) -> str:
        """Fills a pattern: `#` is a digit, `%` one that is not 0, and `?` a capital."""
        return self._fake().bothify(self._rng.choice(patterns), "ABCDEFGHJKLMNPRSTVWXYZ")

    def _person(self, wordlike: bool) -> dict[str, str]:
        fake = self._fake(*ORIGINS)
        if wordlike:
            first, last = self.draw("given"), self.draw("family")
        elif hasattr(fake, "first_romanized_name"):
            first, last = fake.first_romanized_name(), fake.last_romanized_name()
        else:
            first, last = fake.first_name(), fake.last_name()
        given, family = _ascii(first) or "user", _ascii(last) or self._one_of("%###")
        mailbox = self._rng.choice(
            [f"{given}.{family}", given[0] + family, given + self._one_of("%#", "_%#", "+shop")]
        )
        host = self._fake()
        domain = self._rng.choice([host.free_email_domain, host.domain_name])()
        return {
            "first": first,
            "last": last,
            "full": f"{first} {last}",
            "initial": f"{first[0]}. {last}",
            "reversed": f"{last}, {first}",
            "email": f"{mailbox}@{domain}",
        }

    def _telephone(self) -> phonenumbers.PhoneNumber:
        kind = self._rng.choice([PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE])
        number = phonenumbers.example_number_for_type(self._home[-2:], kind)
        stem = number.national_number // 10**6 * 10**6
        while True:
            number.national_number = stem + self._rng.randrange(10**6)
            if phonenumbers.is_valid_number(number):
                return number

    def phone(self) -> str:
        if self._rng.random() < 0.25:  # Faker's have more spellings, but need not be in use.
            return self._fake().phone_number()
        number = self._telephone()
        national = phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL)
        abroad = phonenumbers.format_number(number, PhoneNumberFormat.INTERNATIONAL)
        bare = functools.partial(re.sub, r"[^+\d]", "")
        return self._rng.choice(
            [national] * 3 + [abroad] * 2 + [bare(national), bare(abroad), f"00{abroad[1:]}"]
        )

    def digits(self) -> str:
        """A telephone number that is stored as a number."""
        number = self._telephone()
        return f"{number.country_code}{number.national_number}"

    def ip(self) -> str:
        fake = self._fake()
        return self._rng.choice([fake.ipv4_public] * 3 + [fake.ipv4_private, fake.ipv6])()

    def card(self) -> str:
        kind = self._rng.choice(["visa16", "mastercard", "amex", "discover"])
        number = self._fake("en_US").credit_card_number(kind)
        separator = self._rng.choice([" ", " ", "-", ""])
        if kind == "amex":
            return separator.join([number[:4], number[4:10], number[10:]])
        return _in_fours(number, separator)

    def badcard(self) -> str:
        """A card with one digit wrong or missing."""
        card = self.card()
        at = self._rng.choice([i for i, c in enumerate(card) if c.isdigit()][1:])
        return card[:at] + self._rng.choice(["", str((int(card[at]) + 1) % 10)]) + card[at + 1 :]

    def iban(self) -> str:
        return _in_fours(self._fake(*_IBAN_HOMES).iban(), self._rng.choice([" ", " ", ""]))

    def national(self) -> str:
        fake = self._fake()
        if self._home == "en_IN":
            return _in_fours(fake.aadhaar_id(), " ")
        if self._home == "en_AU":
            return self._one_of("%## ### ###")
        if self._home == "de_DE":
            return self._one_of("%# ### ### ###", "%#######?###")
        return fake.ssn()

    def medical(self) -> str:
        return self._one_of("%## ### ####", "%######", "00%#####", "?%######", "%##-##-##")

    def customer(self) -> str:
        return self._one_of("%#####", "%#######", "C-%#####", "??%######", "%###-####-##")

    def _day(self) -> datetime.date:
        year = self._rng.choice([self._rng.randint(1945, 2019), self._rng.randint(2020, 2026)])
        return datetime.date(year, 1, 1) + datetime.timedelta(self._rng.randrange(365))

    def date(self) -> str:
        day = self._day()
        ending = {1: "st", 2: "nd", 3: "rd"}.get(day.day if day.day < 20 else day.day % 10, "th")
        return self._rng.choice(_DATES).format(day, f"{day.day}{ending}")

    def isodate(self) -> str:
        return self._day().isoformat()

    def logdate(self) -> str:
        return f"{self._day():%d/%b/%Y}"

    def address_lines(self) -> str:
        return "\n".join(line.strip(" ,") for line in self._fake().address().splitlines())

    def address(self) -> str:
        return self.address_lines().replace("\n", ", ")

    def street(self) -> str:
        return self._fake().street_address().replace("\n", ", ").strip()

    def postcode(self) -> str:
        return self._fake().postcode()

    def place(self) -> str:
        if self._rng.random() < 0.5:
            return self._fake(*_REAL_TOWNS).city()
        return self._fake("en_US").location_on_land()[2]

    def country(self) -> str:
        return self._fake("en_US").country().partition(" (")[0]

    def org(self) -> str:
        return self._fake().company()

    def hospital(self) -> str:
        return f"{self.place()} {self._rng.choice(['General Hospital', 'Medical Center'])}"

    def amount(self) -> str:
        return self._one_of("$%#.99", "£%##", "€%,###.#0", "%## EUR", "USD %####", "%#,#0 €")

    def count(self) -> str:
        return self._one_of("%", "%#", "%#0")

    def time(self) -> str:
        return self._one_of("1#:45", "1#:0#", "0%:30", "%pm", "%:15 am")

    def clock(self) -> str:
        return ":".join(f"{self._rng.randrange(limit):02}" for limit in (24, 60, 60))

    def version(self) -> str:
        return self._one_of("%.#.#", "v%.%#", "%.%#.#")
