"""Names and numbers, planted at random places of each format, are in no part of the result."""

import base64
import csv
import email
import email.policy
import gzip
import html
import io
import json
import random
import re
import unicodedata
import urllib.parse
from email.message import EmailMessage
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NAMES = ["Maria Okonkwo", "Jürgen Mühlbauer", "Paul Renwick", "Helen Tredwell"]
NUMBERS = ["+44 20 7946 0958", "5555 5555 5555 4441", "078-05-1120", "DE89 3704 0044 0532 0130 00"]
SECRETS = (
    r"okonkwo|m(u|ue)hlbauer|renwick|tredwell|maria|j(u|ue)rgen|paul|helen|7946|4441|1120|3704"
)


def disguised(rng, *, is_token=False):
    secret = rng.choice(NAMES + NUMBERS)
    if secret in NAMES:
        first, last = secret.split()
        forms = [secret, last.upper(), f"{first}.{last}".lower(), f"{first[0]}{last}7".lower()]
        secret = rng.choice([*forms, f"{last}_{first}", first + last, secret.replace("ü", "ue")])
    if is_token:
        return re.sub(r"[^A-Za-z\d]", "-", secret.replace("ü", "u").replace("Ü", "U"))
    wide = "".join(chr(ord(own) + 0xFEE0) if "!" <= own <= "~" else own for own in secret)
    hidden = secret[:3] + "\u200b" + secret[3:]
    return rng.choice([secret, secret, wide, hidden, urllib.parse.quote(secret)])


def sentence(rng):
    words = ["please", "see", "the", "note", "and", "send", "it", "back", "soon"]
    words.insert(rng.randrange(len(words) + 1), disguised(rng))
    return " ".join(words)


def record(rng):
    keys = rng.sample(["id", "status", "notes", "type", "x", "total", disguised(rng)], 4)
    return {key: rng.choice([disguised(rng), sentence(rng), "open"]) for key in keys}


def table(rng):
    keys, out = record(rng), io.StringIO()
    csv.writer(out).writerows([keys, *(record(rng).values() for _ in range(4))])
    return out.getvalue()


def page(rng):
    token, text = (lambda: disguised(rng, is_token=True)), (lambda: html.escape(sentence(rng)))
    return (
        f'<html><title>{text()}</title><!-- {text()} --><p class="a-{token()}" id="{token()}">'
        f"{text()}"
        f'<a href="/x/{urllib.parse.quote(disguised(rng))}?q=1" title="{text()}">{text()}</a>'
        f'<script>go("{text()}")</script><table><tr><td>{text()}</table></html>'
    )


def tree(rng):
    root = ElementTree.Element("root", by=disguised(rng))
    ElementTree.SubElement(root, f"a-{disguised(rng, is_token=True)}").text = sentence(rng)
    return ElementTree.tostring(root, "unicode")


def card(rng):
    return f"BEGIN:VCARD\r\nNOTE:{sentence(rng)}\r\nX-A;B={disguised(rng)}:c\r\nEND:VCARD\r\n"


def message(rng):
    letter, token = EmailMessage(), disguised(rng, is_token=True)
    letter["From"], letter["Subject"] = f'"{disguised(rng)}" <{token}@a.example>', sentence(rng)
    letter["X-Trace"], letter["Message-ID"] = disguised(rng), f"<{token}@a.example>"
    letter.set_content(sentence(rng), cte=rng.choice(["base64", "quoted-printable", "8bit"]))
    letter.add_alternative(page(rng), subtype="html")
    for make, kind, suffix in ((table, "vnd.ms-excel", "csv"), (card, "octet-stream", "vcf")):
        name = f"{disguised(rng)}.{suffix}"
        letter.add_attachment(make(rng).encode(), "application", kind, filename=name)
    letter.add_attachment(b"\0" + sentence(rng).encode(), "image", "png", filename=f"{token}.png")
    return letter.as_bytes()


def columns(rng):
    out, values = io.BytesIO(), record(rng)
    nested = {"n": [{"list": [disguised(rng)]}], "raw": [sentence(rng).encode()]}
    data = pa.table({key: [own] for key, own in values.items()} | nested)
    pq.write_table(data.replace_schema_metadata({"by": sentence(rng)}), out, compression="none")
    return out.getvalue()


MAKERS = {
    "txt": sentence,
    "log.gz": lambda rng: gzip.compress(sentence(rng).encode()),
    "jsonl": lambda rng: "\n".join(json.dumps(record(rng) | {"in": [record(rng)]}) for _ in "ab"),
    "csv": table,
    "html": page,
    "xml": tree,
    "vcf": card,
    "eml": message,
    "parquet": columns,
}


def decoded(path):
    data = path.read_bytes()
    if path.suffix == ".eml":
        parts = list(email.message_from_bytes(data, policy=email.policy.strict).walk())
        bodies = [(part.get_payload(decode=True) or b"").decode() for part in parts]
        return " ".join([*bodies, *(str(value) for part in parts for value in part.values())])
    if path.suffix == ".parquet":
        stored = pq.read_metadata(path).metadata[b"ARROW:schema"]
        return f"{pq.read_table(path).to_pylist()} {data} {base64.b64decode(stored)}"
    if path.suffix == ".jsonl":
        return str([json.loads(line) for line in data.splitlines()])
    if path.suffix == ".xml":
        ElementTree.fromstring(data)
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode().replace("\r\n ", "")


def leaks(text):
    text = unicodedata.normalize("NFKD", urllib.parse.unquote(html.unescape(text))).lower()
    return [match[0] for match in re.finditer(SECRETS, re.sub(r"\\u200b|[^ -~]", "", text))]


@pytest.mark.parametrize("seed", range(4))
def test_nothing_planted_is_left(write, symbnn, tmp_path, seed):
    rng = random.Random(seed)
    random.seed(seed)  # For the digits of MIME boundaries, which could spell a secret by chance.
    write("".join(f"Yesterday {name} said that all was well.\n" for name in NAMES), "in/who.txt")
    for number, (suffix, make) in enumerate([*MAKERS.items()] * 3):
        folder = rng.choice(["", "old", disguised(rng), f"by={disguised(rng)}"])
        write(make(rng), f"in/{folder}/{'abc'[number // 9]}_{disguised(rng)}.{suffix}")
    assert all(leaks(decoded(path)) for path in (tmp_path / "in").rglob("*.txt"))

    result = symbnn("ner", "redact", tmp_path / "in", "--out", tmp_path / "out", "--model", "fast")
    assert result.code == 0, result.err
    written = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert len(written) == 1 + 3 * len(MAKERS)
    for path in written:
        assert not leaks(text := f"{path.relative_to(tmp_path / 'out')} {decoded(path)}"), text
