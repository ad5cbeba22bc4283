"""What the name of a column, a key or a label such as `Phone:` says of its values."""

import functools
from typing import NamedTuple

import regex

from symbnn_apps.ner._workflows.redaction.folding import split_words
from symbnn_apps.ner._workflows.redaction.pieces import (
    ADDRESS,
    DATE,
    EMAIL,
    ID,
    LOC,
    ORG,
    PER,
    PHONE,
)

THING, AMOUNT = "thing", "amount"  # Two kinds of value that identify nobody.


class Hint(NamedTuple):
    """A key's meaning.

    Attributes:
        label: What its values are, or nothing.
        is_sure: Whether that holds whatever the values look like.
        part: Which part of a name a value is, if any: "first" or "last".
        is_word: Whether a value is one word of any shape, as a login or a password is.
    """

    label: str = ""
    is_sure: bool = False
    part: str = ""
    is_word: bool = False


_NUMBER = r"(?:id|identifier|no|nr|num|number|nummer|numero|ref|reference|code|key)"
_PEOPLE = (
    "accountant|agent|applicant|approver|assignee|attendee|attorney|author|beneficiary|borrower|"
    "buyer|caller|candidate|cardholder|carer|child|citizen|claimant|client|clinician|consultant|"
    "contact|creator|cust|customer|defendant|doctor|donor|driver|editor|emp|employee|father|"
    "guardian|guest|holder|husband|insured|interviewer|kin|kunde|kunden|landlord|lawyer|manager|"
    "member|mother|nurse|organi[sz]er|owner|parent|participant|partner|passenger|patient|payee|"
    "payer|people|person|physician|plaintiff|pt|pupil|recipient|reporter|requester|resident|"
    "respondent|reviewer|seller|sender|signatory|speaker|spouse|staff|student|subscriber|"
    "supervisor|taxpayer|teacher|tenant|user|visitor|voter|wife|witness"
)
_PAPERS = (
    "acc|account|acct|badge|bank|card|cc|chart|device|hospital|identifi(?:cation|er)|identity|insurance|"
    "licen[cs]e|loyalty|medicaid|medical|medicare|membership|national|nhs|ni|payroll|personal|"
    "plate|policy|record|registration|routing|security|serial|social|sort|tax|vat"
)
_SCHEMES = (
    "aadhaar|ahv|bsn|cpf|cpr|curp|cvc|cvv|dni|ein|iban|imei|insee|itin|mrn|nie|nif|nino|nir|npi|"
    "passport|personnummer|pesel|pin|ppsn|ssn|tfn|vin|steuer ?id|codice fiscale|kunden(?:nummer|nr)"
)
_BRANDED = "allergies|allergy|brand|condition|diagnosis|drug|dx|medication|medicine|product|species"
_BRANDED += "|language|nationality|religion"
_THINGS = (
    "app|application|browser|campaign|category|class|colou?r|column|course|currency|department|"
    "dept|dish|event|feature|field|file|font|gender|host|item|ingredient|kind|level|method|"
    "metric|model|package|plan|priority|project|role|service|severity|sex|sku|stage|status|tag|task|"
    "test|tier|type|unit|use|version|ward"
)
_MEASURES = (
    "amount|area|assets|balance|budget|bytes|cap|capacity|cents|clicks|cost|count|distance|dose|"
    "duration|eur|expenses|fee|gbp|gdp|height|income|length|limit|mileage|ms|population|price|"
    "profit|qty|quantity|revenue|rows|salary|sales|score|size|spend|sum|total|turnover|usd|views|"
    "volume|weight|width|worth|credit|debit|saldo"
)
_FIRST, _LAST = "christian|first|given|middle", "family|last|maiden|second"
_MEANINGS = [  # The first that ends the key holds.
    (Hint(AMOUNT), rf"{_MEASURES}|^(?:count|n|no|num|number|total) of .*"),
    (Hint(THING, True), rf"(?:{_BRANDED})(?: ?name)?"),
    (Hint(THING), rf"(?:{_THINGS})(?: ?name)?|user ?agent|(?:web|site) address"),
    (Hint(EMAIL, True), r"(?:e ?mail|courriel|correo)(?: ?addr(?:ess)?| id)?"),
    (
        Hint(ID, True, is_word=True),
        r"pass(?:code|phrase|wd|word)?(?<!(?:boarding|bus) pass)|pwd?|secret|token|api ?key",
    ),
    (Hint(ID, True), rf"(?:ip|mac)(?: ?addr(?:ess)?)?|(?:{_SCHEMES})(?: ?{_NUMBER})?"),
    (
        Hint(PHONE, True),
        r"(?:(?:cell|home|mobile|tele|work)?phone|cell|fax|landline|mob|mobile?|msisdn|tel|"
        rf"telefono?|telefone|whatsapp)(?: ?{_NUMBER})?|contact (?:no|number)",
    ),
    (
        Hint(ADDRESS, True),
        r"(?:addr|address|addresse|adresse?|adr|anschrift|direccion|endereco|indirizzo|strasse|"
        rf"street)(?: ?line| name)?|(?:post|postal|zip|eir|pin) ?code|zip|plz|cep|house {_NUMBER}|"
        r"(?:ship|deliver) to|latitude|longitude|lat|lng|lon|geo|gps|coordinates",
    ),
    (Hint(ID, True), rf"(?:{_PEOPLE}|{_PAPERS}) ?{_NUMBER}|(?:credit|debit) ?card"),
    (Hint(ID), _PAPERS),
    (
        Hint(DATE, True),
        r"(?:birth|death|admission|discharge) ?(?:date|day|month|time)|"
        r"(?:admitted|born|died|discharged)(?: at| on)?|"
        r"d ?o ?b|bday|dod|geburtsdatum|nacimiento|naissance",
    ),
    (
        Hint(PER, True, "first"),
        rf"(?:{_FIRST}|fore|[fm]) ?(?:name|nm)|name (?:{_FIRST})|prenom|vorname|voornaam",
    ),
    (
        Hint(PER, True, "last"),
        rf"(?:{_LAST}|sur|l) ?(?:name|nm)|name (?:{_LAST})|apellido|cognome|nachname|achternaam",
    ),
    (Hint(PER, True, is_word=True), r"(?:login|screen|user) ?name|login|handle"),
    (Hint(PER, True), rf"(?:{_PEOPLE}|birth|display|full|legal|nick|preferred|real|your) ?name"),
    (Hint(ORG, True), r"(?:business|company|employer|firm|org|organi[sz]ation)(?: ?name)?"),
    (Hint(LOC, True), r"(?:birth ?place|city|country|county|(?:home)?town|village)(?: ?name)?"),
    (Hint(PER), rf"{_PEOPLE}|name|naam|nom|nombre|nome|alias|attn|who|(?<=ed |^)by|assigned to"),
    (Hint(PER, part="first"), "^(?:first|given)"),
    (Hint(PER, part="last"), "^(?:family|last)"),
]
_PATTERNS = [(hint, regex.compile(rf"\b(?:{words})s?$")) for hint, words in _MEANINGS]
# Under one of these, a value is whatever the key above it says.
_SLOTS = regex.compile(
    rf"(?:{_NUMBER}|{_FIRST}|{_LAST}|name|text|value|day|month|line|home|work|primary|other|formatted|full|item|li)s?|"
)
_NEUTRAL = regex.compile(
    r"\b(?:id|age|body|comments?|date|description|message|notes?|state|subject|text|title|year)$"
)
_ASIDE = regex.compile(r" - (?i:value|formatted)$|\(.*?\)|\[.*?\]")
_OF = regex.compile(r"^(?!(?:count|n|next|no|num|number|total) of )(.+?) of (?:the )?(.+)")


@functools.lru_cache(maxsize=10_000)
def hint_of(*keys: str) -> Hint:
    """Returns what the keys that lead to a value, outermost first, say of it."""
    *outer, own = map(_spelled, keys[-3:] or [""])
    while outer and _SLOTS.fullmatch(own):
        above = outer.pop()
        if (hint := _meaning(f"{above.removesuffix('s')} {own}")).label and own != "item":
            return hint
        if own == "id":
            break
        own = above
    return _meaning(own)


def is_heading(text: str) -> bool:
    """Tells a usual name of a column from a value."""
    is_short = len(text) < 60 and len(text.split()) < 6
    return is_short and bool(hint_of(text).label or _NEUTRAL.search(_spelled(text)))


def _meaning(key: str) -> Hint:
    return next((hint for hint, pattern in _PATTERNS if pattern.search(key)), Hint())


def _spelled(key: str) -> str:
    """Returns `Date-of-Birth* (2)` as "birth date"."""
    words = split_words(_ASIDE.sub(" ", key[-200:]).replace("#", " number"))
    spelled = " ".join(word for *_, word in words if not word.isdigit())
    return _OF.sub(r"\2 \1", spelled.replace(" s ", " "))
