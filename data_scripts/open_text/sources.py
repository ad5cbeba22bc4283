"""Open English text, as documents of paragraphs of sentences. NOTICE has the terms of each."""

import html
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from open_text.spacing import gaps, typed
from open_text.texts import Entity, Text

_UNREAD = re.compile(r"https?://\S+|(?<![\w.])@\w+")
_GLOSSES = 2400
_WORDNET_TYPES = {"14": "ORG", "15": "LOC", "17": "LOC", "18": "PER"}
_TWEET_TYPES = {"person": "PER", "location": "LOC", "corporation": "ORG", "group": "ORG"}
_TWEET_TYPES |= {"product": "MISC", "creative-work": "MISC"}

_PASSAGE = 700  # Characters: context enough for the teacher, and within one of its windows.


class Document(NamedTuple):
    """Each sentence ends with the white space that follows it."""

    name: str
    genre: str
    sentences: list[str]

    def passages(self) -> Iterator[list[str]]:
        """Yields runs of sentences for the teacher to read at once."""
        run: list[str] = []
        for sentence in self.sentences:
            if run and sum(map(len, run)) + len(sentence) > _PASSAGE:
                yield run
                run = []
            run.append(sentence)
        yield from [run] * bool(run)


def for_teacher(passage: str) -> str:
    """Returns a passage with the same offsets, and blanks for URLs and handles, which are slow."""
    return _UNREAD.sub(lambda match: " " * len(match[0]), passage).rstrip()


def gum(data: Path, genres: str) -> Iterator[Document]:
    """Yields the documents of some of GUM's genres."""
    for path in sorted((data / "gum").glob("*.conllu")):
        if (genre := path.stem.split("_")[1]) in genres.split():
            paragraphs = path.read_text("utf-8").split("# newpar\n")
            sentences = []
            for own in filter(None, (re.findall(r"(?m)^# text = (.+)", p) for p in paragraphs)):
                sentences += [f"{sentence} " for sentence in own[:-1]] + [f"{own[-1]}\n\n"]
            yield Document(path.stem, genre, sentences)


def masc(data: Path) -> Iterator[Document]:
    """Yields MASC, less its part of the Penn Treebank and whatever UNER's dev set quotes."""
    folder = data / "masc_tagged"
    uner = (data / "uner-ewt/en_ewt-ud-dev.iob2").read_text("utf-8")
    scored = {_letters(own) for own in re.findall(r"(?m)^# text = ((?:\S+ ){6}.+)", uner)}
    scored = {own for own in scored if len(own) > 25}
    for name, genre in map(str.split, (folder / "categories.txt").read_text("utf-8").splitlines()):
        if "/wsj_" in name or genre == "telephone" or not (folder / name).exists():
            continue
        sentences = list(_masc_sentences((folder / name).read_text("utf-8"), genre))
        letters = _letters("".join(sentences))
        if not any(own in letters for own in scored):
            size = 12 if genre == "twitter" else 200  # Long files hold many texts, or chapters.
            for at in range(0, len(sentences), size):
                yield Document(name, genre, sentences[at : at + size])


def _letters(text: str) -> str:
    return re.sub(r"[^a-z]", "", text.lower())


def _masc_sentences(tagged: str, genre: str) -> Iterator[str]:
    by_line = genre in ("twitter", "movie-script", "face-to-face")
    for paragraph in re.split(r"\n\s*\n", tagged):
        sentences: list[str] = []
        for line in paragraph.splitlines():
            tokens = [word for pair in line.split() if (word := pair.rpartition("_")[0])]
            if 0 < len(tokens) < 150:
                quoting = "".join(sentences).count('"') % 2 == 1
                sentence = typed(tokens, quoting, genre in ("email", "spam"))
                if sentences and (sentence[0] in ")]”’." or (quoting and sentence[0] == '"')):
                    sentences[-1] = sentences[-1].rstrip()
                sentences.append(sentence + ("\n" if by_line else " "))
        yield from sentences[:-1]
        yield from (f"{last.rstrip()}\n\n" for last in sentences[-1:])


def speeches(data: Path) -> Iterator[Document]:
    """Yields the State of the Union addresses since 1981."""
    for path in sorted((data / "state_union").glob("*.txt")):
        if path.name > "1981":
            text = re.sub(r" *\((?:Applause|Laughter)[^)]*\)", "", path.read_text("latin-1"))
            lines = [f"{own}\n\n" for line in text.splitlines() if (own := " ".join(line.split()))]
            ends = r"(?<=[a-z]{3}[.?!] )(?=[A-Z])"
            yield Document(path.stem, "speech", [s for own in lines for s in re.split(ends, own)])


def wordnet_names(data: Path) -> Iterator[tuple[str, list[str], str]]:
    """Yields the type, names and gloss of WordNet's people, places and organisations."""
    for line in (data / "wordnet31/data.noun").read_text("utf-8").splitlines():
        head, _, gloss = line.partition(" | ")
        if gloss and (label := _WORDNET_TYPES.get((fields := head.split())[1])):
            names = [name.replace("_", " ") for name in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
            names = [name for name in names if name[0].isupper()]
            kinds = r"agency|organi[sz]ation|department|party|group|bureau|union|board|university"
            fits = "@i" in fields if label != "ORG" else re.search(kinds, gloss[:60])
            if names and fits and not re.search(r"myth|god\b|goddess|constellation|genus", gloss):
                yield label, names, gloss.split('; "')[0].strip()


def glosses(data: Path) -> Iterator[Document]:
    """Yields a sample of WordNet's names with their glosses, six to a document."""
    rng = random.Random(0)
    lines = []
    for label, names, gloss in rng.sample(list(wordnet_names(data)), _GLOSSES):
        article = "" if re.match(r"(?:an?|the|one)\b|\(", gloss) else "a "
        article = "an " if article and re.match(r"(?!Un|Eu)[AEIOUaeiou]", gloss) else article
        verb = f" was {article}" if label == "PER" else f" is {article}"
        link = rng.choice([verb, verb, verb, ": ", f", {article}"])
        lines.append(f"{rng.choice(names[-2:])}{link}{gloss}.\n")
    for at in range(0, len(lines), 6):
        yield Document(f"gloss-{at}", "gloss", lines[at : at + 6])


def tweets(path: Path) -> Iterator[Text]:
    """Yields BTC's or WNUT's posts with their human labels.

    WNUT leaves @-mentions unlabelled where BTC labels them, so WNUT's are taken out.
    """
    for block in re.split(r"\n\s*\n", path.read_text("utf-8")):
        rows = [row for line in block.splitlines() if len(row := line.split()) == 2]
        rows = [(word, tag) for word, tag in rows if word[0] != "@" or word == "@"]
        words = [html.unescape(word) for word, _ in rows]
        text, entities = "", list[Entity]()
        for word, (_, tag), space in zip(words, rows, gaps(words), strict=True):
            label = _TWEET_TYPES.get(tag[2:], tag[2:])
            if word == "@":
                space = "" if path.name.startswith("btc") and text[-1:] != "(" else space
            elif tag[0] == "I" and entities and entities[-1].end >= len(text) - 1:
                entities[-1] = entities[-1]._replace(end=len(text) + len(word))
            elif label:
                entities.append(Entity(len(text), len(text) + len(word), label))
            text += word + space
        if text:
            yield Text(text.rstrip(), entities)
