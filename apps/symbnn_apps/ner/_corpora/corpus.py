"""Reading a labelled file, whatever its format."""

from collections.abc import Sequence

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.source import Source, opened
from symbnn_apps.ner._corpora.alignment import aligned_sentences
from symbnn_apps.ner._corpora.conll.columns import Columns
from symbnn_apps.ner._corpora.conll.reader import read_conll
from symbnn_apps.ner._corpora.json_records import Record, records_in
from symbnn_apps.ner._corpora.labelled_texts import LabelledText, labelled_texts
from symbnn_apps.ner._corpora.mends import Mend, Mends
from symbnn_apps.ner._corpora.offsets import in_characters
from symbnn_apps.ner._corpora.schemes import OUTSIDE
from symbnn_apps.ner._corpora.sentences import Sentence, in_pieces
from symbnn_apps.ner._corpora.token_lists import is_token_list, listed_sentences
from symbnn_apps.ner._text.pieces import WORDS


def read_corpus(
    path: PathLike, columns: Columns, encoding: str, cuts: str = WORDS
) -> list[Sentence]:
    """Returns every sentence of a CoNLL file, or of records with spans or with tokens and tags.

    Each record is a document. What had to be mended or left out is noted on standard error.
    To train or score a model, give its `cuts`. The default leaves a file's tokens as they are.

    Raises:
        InputError: The file is faulty, or holds no labelled text.
    """
    name = str(path)
    mends = Mends(name)
    with opened(path, encoding) as source:
        records = _records(source)
        is_given = records is None or is_token_list(records[0])
        if records is None:
            sentences = read_conll(source.chunks(), name, columns)
        elif columns.predicted is not None:
            raise InputError(f"{name}: holds records, which have no columns; use --predictions")
        elif is_given:
            sentences = listed_sentences(records, name, mends)
        else:
            sentences = aligned_sentences(_texts(records, name, mends), mends, cuts)
    sentences = [_without_mention_signs(sentence, mends) for sentence in sentences]
    mends.report()
    if not sentences:
        raise InputError(f"{name}: holds no labelled text")
    return [*map(in_pieces, sentences)] if is_given and cuts != WORDS else sentences


def read_texts(path: PathLike, encoding: str) -> list[LabelledText] | None:
    """Returns a labelled file's raw texts and spans, or None if it holds tokens instead."""
    with opened(path, encoding) as source:
        records = _records(source)
    if records is None or is_token_list(records[0]):
        return None
    mends = Mends(str(path))
    texts = _texts(records, str(path), mends)
    mends.report()
    return texts


def _records(source: Source) -> list[Record] | None:
    source.refuse_unreadable()
    if source.is_parquet:
        raise InputError(f"{source.name}: is Parquet; save labelled records as JSON lines")
    return records_in(source)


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
