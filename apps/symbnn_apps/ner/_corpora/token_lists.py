"""Reading records that list a sentence's tokens and their tags."""

from collections.abc import Sequence
from typing import Any

from symbnn_apps._files.errors import InputError
from symbnn_apps.ner._corpora.conll.rows import DOCUMENT_MARKER
from symbnn_apps.ner._corpora.conll.tags import TagColumn
from symbnn_apps.ner._corpora.json_records import Record
from symbnn_apps.ner._corpora.mends import Mend, Mends
from symbnn_apps.ner._corpora.schemes import to_spans, without
from symbnn_apps.ner._corpora.sentences import Sentence
from symbnn_apps.ner._limits import MAX_SENTENCE_TOKENS, MAX_TOKEN_CHARACTERS

_TOKEN_FIELDS = ("tokens", "words")
_TAG_FIELDS = ("ner_tags", "ner", "tags", "labels", "ents")


def is_token_list(record: Record) -> bool:
    """Tells a record of tokens and tags from one of text and spans, which may list tokens too."""
    has_text = isinstance(record.fields.get("text"), str)
    has_tags = any(_lists(record, _TAG_FIELDS, (str, int)))
    return bool(_lists(record, _TOKEN_FIELDS, (str,))) and (has_tags or not has_text)


def listed_sentences(records: Sequence[Record], name: str, mends: Mends) -> list[Sentence]:
    """Returns a sentence for each record that has tokens."""
    pairs = [_tokens_and_tags(record, f"{name}: {record.where}") for record in records]
    column = TagColumn(0, [*{tag for _, tags in pairs for tag in tags}], {})
    sentences = []
    for document, (record, (tokens, written)) in enumerate(zip(records, pairs, strict=True)):
        tags = column.read([(record.number, [tag]) for tag in written], name, record.unit)
        for place in reversed([i for i, token in enumerate(tokens) if not token]):
            del tokens[place]
            if len(to_spans(without(tags, place))) < len(to_spans(tags)):
                mends.add(Mend.EMPTY, record.where)
            tags = without(tags, place)
        if tokens and tokens != [DOCUMENT_MARKER]:
            sentences.append(Sentence(tokens, tags, [], document, record.number))
    return sentences


def _lists(record: Record, names: Sequence[str], kinds: tuple[type, ...]) -> list[list[Any]]:
    """Returns those of the named fields that are lists of these kinds of item."""
    values = (record.fields.get(name) for name in names)
    return [v for v in values if isinstance(v, list) and all(isinstance(x, kinds) for x in v)]


def _tokens_and_tags(record: Record, where: str) -> tuple[list[str], list[str]]:
    listed, tagged = _lists(record, _TOKEN_FIELDS, (str,)), _lists(record, _TAG_FIELDS, (str, int))
    if not listed or not tagged:
        raise InputError(f'{where}: expected lists of strings under "tokens" and "tags"')
    tokens = listed[0]
    tags = next((t for t in tagged if not any(str(x).lstrip("-").isdigit() for x in t)), None)
    if tags is None:
        raise InputError(
            f"{where}: the tags are numbers, and the file does not say what they stand for; "
            "write each as its name, such as O or B-PER"
        )
    if len(tags) != len(tokens):
        raise InputError(f"{where}: has {len(tokens):,} tokens and {len(tags):,} tags")
    if len(tokens) > MAX_SENTENCE_TOKENS or any(len(t) > MAX_TOKEN_CHARACTERS for t in tokens):
        raise InputError(
            f"{where}: is over the limit of {MAX_SENTENCE_TOKENS:,} tokens, "
            f"of {MAX_TOKEN_CHARACTERS:,} characters each"
        )
    return [" ".join(token.split()) for token in tokens], [str(tag).strip() for tag in tags]
