"""Writes the labelled text that the open taggers learn from. NOTICE has the terms of each source.

    python data_scripts/open_corpus.py data runs/open --teacher TEACHER/bin/python

`data` holds btc, gum, uner-ewt and wnut17, and NLTK's masc_tagged, state_union and wordnet31.
TEACHER is an environment with spaCy 3.8 and en_core_web_trf. Its labels are kept in the output
folder, so an interrupted run resumes, and a later one needs no teacher.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from open_text import labels, made_up, selection, sources, teacher
from open_text.grammar import Grammar
from open_text.sources import for_teacher
from open_text.texts import Text, count_tokens, write

_LENDERS = ("gum", "masc", "speeches", "btc", "wnut")


def real_text(data: Path, out: Path, python: Path | None) -> Iterator[tuple[str, list[Text]]]:
    """Yields each file's name and texts. Without a teacher, unlabelled passages are left out."""
    files = {
        name: [["".join(passage) for passage in document] for document in documents]
        for name, documents in selection.chosen(data).items()
    }
    posts = {name: list(sources.tweets(data / path)) for name, path in selection.TWEETS.items()}
    texts = [text for documents in files.values() for document in documents for text in document]
    texts += [post.text for own in posts.values() for post in own if selection.needs_teacher(post)]
    wanted, kept = out / "teacher.passages", out / "teacher.cache"
    if python:
        wanted.write_text("".join(f"{json.dumps(for_teacher(text))}\n" for text in texts), "ascii")
        subprocess.run([python, teacher.__file__, wanted, kept], check=True)
    cache: teacher.Cache = teacher.read_cache(kept) | {"": []}
    if missing := {text for text in texts if for_teacher(text) not in cache}:
        print(f"{len(missing)} passages are left out: label them with --teacher", file=sys.stderr)
    for name, documents in files.items():
        parts = ([labels.labelled(p, cache) for p in own if p not in missing] for own in documents)
        yield name, [whole for whole in map(labels.document, parts) if whole.text]
    for name, own in posts.items():
        both = (labels.labelled(text, cache, human) for text, human in own if text not in missing)
        yield name, list(filter(labels.is_complete, both))


def made_up_text(data: Path, real: list[Text]) -> Iterator[tuple[str, list[Text]]]:
    """Yields each file's name and texts. The `real` text lends its sentences to `swapped`."""
    for name, tokens, texts in [
        ("made-up", 150_000, made_up.documents(Grammar(data, 0))),
        ("made-up-dev", 10_000, made_up.documents(Grammar(data, 1, dev=True))),
        ("people", 30_000, made_up.people(Grammar(data, 2))),
        ("swapped", 200_000, made_up.swapped(Grammar(data, 3), real)),
        ("contrasts", 15_000, made_up.contrasts(Grammar(data, 4))),
    ]:
        yield name, list(made_up.up_to(tokens, texts))


def main() -> None:
    """Prints each file's size."""
    parser = argparse.ArgumentParser(description="Write the open taggers' training text.")
    parser.add_argument("data", type=Path, help="the folder of corpora")
    parser.add_argument("out", type=Path, help="a folder for the files and the teacher's labels")
    parser.add_argument("--teacher", type=Path, help="a Python that has en_core_web_trf")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    files = dict(real_text(args.data, args.out, args.teacher))
    files |= made_up_text(args.data, [text for name in _LENDERS for text in files[name]])
    for name, texts in files.items():
        if texts:
            write(args.out / f"{name}.jsonl", texts)
            types = Counter(entity.label for text in texts for entity in text.entities)
            counts = ", ".join(f"{label} {count}" for label, count in sorted(types.items()))
            print(f"{name}.jsonl: {sum(count_tokens(t.text) for t in texts)} tokens; {counts}")


if __name__ == "__main__":
    main()
