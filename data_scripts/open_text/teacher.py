"""Labels passages with spaCy's en_core_web_trf 3.8, which needs an environment of its own.

    TEACHER/bin/python data_scripts/open_text/teacher.py PASSAGES CACHE

PASSAGES has a JSON string on each line. For each that CACHE lacks, it gains a line
`[passage, [[start, end, type], ...]]` with the teacher's own types.
"""

import contextlib
import json
import sys
from pathlib import Path

Cache = dict[str, list[tuple[int, int, str]]]

_GROUP = 256
_BATCH = 2000  # Characters.
_PIECES = 256  # The windows need not overlap, as hardly any passage is longer than one.


def read_cache(path: Path) -> Cache:
    """Returns the labels so far, less a line that an interruption cut short."""
    cache = {}
    for line in path.read_text("ascii").splitlines() if path.exists() else []:
        with contextlib.suppress(json.JSONDecodeError):
            passage, found = json.loads(line)
            cache[passage] = found
    return cache


def label(passages: Path, cache: Path) -> None:
    """Adds the missing passages to the cache, in groups of like length so that little is padded."""
    import spacy
    import torch

    known = read_cache(cache)
    wanted = dict.fromkeys(map(json.loads, passages.read_text("ascii").splitlines()))
    missing = [passage for passage in wanted if passage and passage not in known]
    spans = "components.transformer.model.with_spans"
    teacher = spacy.load(
        "en_core_web_trf",
        exclude=["tagger", "parser", "attribute_ruler", "lemmatizer"],
        config={f"{spans}.window": _PIECES, f"{spans}.stride": _PIECES},
    )
    with torch.autocast("cpu", torch.bfloat16), cache.open("a", encoding="ascii") as stream:
        for done in range(0, len(missing), _GROUP):
            group = sorted(missing[done : done + _GROUP], key=len)
            size = 1 + _BATCH // len(group[len(group) // 2])
            for doc in teacher.pipe(group, batch_size=size):
                found = [(e.start_char, e.end_char, e.label_) for e in doc.ents]
                stream.write("\n" + json.dumps([doc.text, found]))
            stream.flush()
            print(f"{done + len(group)} of {len(missing)} passages", file=sys.stderr)


if __name__ == "__main__":
    label(*map(Path, sys.argv[1:]))
