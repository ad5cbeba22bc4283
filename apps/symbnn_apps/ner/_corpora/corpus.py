"""Reading a labelled file, whatever its format."""

import itertools
from collections.abc import Iterator, Sequence

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike, decode_chunks
from symbnn_apps.ner._corpora.alignment import aligned_sentences
from symbnn_apps.ner._corpora.conll import read_conll
from symbnn_apps.ner._corpora.conll_columns import Columns
from symbnn_apps.ner._corpora.json_records import Record, records_in
from symbnn_apps.ner._corpora.labelled_texts import LabelledText, labelled_texts
from symbnn_apps.ner._corpora.mends import Mend, Mends
from symbnn_apps.ner._corpora.offsets import in_characters
from symbnn_apps.ner._corpora.schemes import OUTSIDE
from symbnn_apps.ner._corpora.sentences import Sentence
from symbnn_apps.ner._corpora.token_lists import is_token_list, listed_sentences
from symbnn_apps.ner._sources.formats import refuse_unreadable
from symbnn_apps.ner._sources.source import Source


def read_corpus(path: PathLike, columns: Columns, encoding: str) -> list[Sentence]:
    """Returns every sentence of a CoNLL file, or of records with spans or with tokens and tags.

    Each record is a document. What had to be mended or left out is noted on standard error.

    Raises:
        InputError: The file is faulty, or holds no labelled text.
    """
    name = str(path)
    mends = Mends(name)
    records, chunks = _open(path, encoding)
    if records is None:
        sentences = read_conll(chunks, name, columns)
    elif columns.predicted is not None:
        raise InputError(f"{name}: holds records, which have no columns; use --predictions")
    elif is_token_list(records[0]):
        sentences = listed_sentences(records, name, mends)
    else:
        sentences = aligned_sentences(_texts(records, name, mends), mends)
    sentences = [_without_mention_signs(sentence, mends) for sentence in sentences]
    mends.report()
    if not sentences:
        raise InputError(f"{name}: holds no labelled text")
    return sentences


def read_texts(path: PathLike, encoding: str) -> list[LabelledText] | None:
    """Returns a labelled file's raw texts and spans, or None if it holds tokens instead."""
    records, _ = _open(path, encoding)
    if records is None or is_token_list(records[0]):
        return None
    mends = Mends(str(path))
    texts = _texts(records, str(path), mends)
    mends.report()
    return texts


def _open(path: PathLike, encoding: str) -> tuple[list[Record] | None, Iterator[str]]:
    """Returns a file's records or, if it is not made of records, None and its text."""
    chunks = _chunks(path, encoding)
    opening = next(chunks, "")
    chunks = itertools.chain([opening], chunks)
    return records_in(opening, chunks, str(path)), chunks


def _chunks(path: PathLike, encoding: str) -> Iterator[str]:
    with open(path, "rb") as stream:
        source = Source(iter(stream.read1, b""), str(path))
        refuse_unreadable(source)
        if source.is_parquet:
            raise InputError(f"{path}: is Parquet; save labelled records as JSON lines")
        yield from decode_chunks(source.stream, str(path), encoding)


def _texts(records: Sequence[Record], name: str, mends: Mends) -> list[LabelledText]:
    return in_characters(labelled_texts(records, name, mends), name, mends)


def _without_mention_signs(sentence: Sentence, mends: Mends) -> Sentence:
    """Reads the `@` of a mention as O where it is an entity of its own, before the name's."""
    for place, token in enumerate(sentence.tokens[:-1] if "@" in sentence.tokens else ()):
        for tags in filter(None, (sentence.tags, sentence.predicted)):
            if token == "@" and tags[place][0] == "B" and tags[place] == tags[place + 1]:
                tags[place] = OUTSIDE
                mends.add(Mend.MENTION_SIGN, f"the sentence at line {sentence.line}")
    return sentence
