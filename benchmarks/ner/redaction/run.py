"""What `symbnn ner redact FOLDER --out CLEAN` leaks and loses on made-up documents.

Tune on `dev` only: `test` has other wording, and is scored once. Without `--presidio`, the result
file keeps Presidio's figures if they were measured on the same documents.
"""

import argparse
import hashlib
import itertools
import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from documents import Document, generate
from scoring import Score, kept_in_pieces

HERE = Path(__file__).parent
OPTIONAL_TYPES = ("NRP", "URL", "ORGANIZATION")  # Of Presidio's; each counts only if it helps.


def score_ours(documents: list[Document], model: str | None) -> Score:
    """Runs the command on a folder of the documents, and scores the files that it writes."""
    score = Score()
    with tempfile.TemporaryDirectory() as work:
        folder, clean = Path(work, "folder"), Path(work, "clean")
        folder.mkdir()
        for document in documents:
            (folder / document.name).write_bytes(document.content)
        command = [sys.executable, "-m", "symbnn_apps", "ner", "redact", folder, "--out", clean]
        subprocess.run(command + (["--model", model] if model else []), check=True)
        for document in documents:
            texts = document.read((clean / document.name).read_bytes())
            if len(texts) != len(document.pieces):
                print(f"{document.name}: the output has another number of values", file=sys.stderr)
            kept = kept_in_pieces(document.pieces, texts)
            score.add(document.name, document.pieces, kept)
    return score


def score_presidio(documents: list[Document], python: str) -> dict[str, Any]:
    """Scores Presidio on the decoded texts, with the types that leave the fewest words wrong."""
    pieces = [(piece.text, piece.heading) for document in documents for piece in document.pieces]
    output = subprocess.check_output(
        [python, HERE / "presidio_peer.py"], input=json.dumps(pieces), text=True
    )

    def without(types: tuple[str, ...]) -> Score:
        score, found = Score(), iter(json.loads(output))
        for document in documents:
            kept = [np.ones(len(piece.text), dtype=bool) for piece in document.pieces]
            for mask in kept:
                for start, end, kind in next(found):
                    mask[start:end] &= kind in types
            score.add(document.name, document.pieces, kept)
        return score

    sizes = range(len(OPTIONAL_TYPES) + 1)
    scores = {c: without(c) for n in sizes for c in itertools.combinations(OPTIONAL_TYPES, n)}
    best = min(scores, key=lambda types: scores[types].wrong_words())
    return {
        "types_ignored": best,
        **scores[best].summary(),
        "with_its_default_types": scores[("ORGANIZATION",)].summary(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=["dev", "test"])
    parser.add_argument("--model", metavar="M", help="in place of the command's default")
    parser.add_argument("--presidio", metavar="PYTHON", help="the interpreter that has Presidio")
    parser.add_argument("--errors", action="store_true", help="list our leaks and lost words")
    args = parser.parse_args()

    documents = generate(args.set)
    ours = score_ours(documents, args.model)
    result = {
        "documents": len(documents),
        "faker": version("faker"),
        "digest": hashlib.sha256(b"".join(d.content for d in documents)).hexdigest()[:12],
        "words": dict(sorted(ours.words.items())),
        "items": dict(sorted(ours.items.items())),
        "symbnn": {"model": args.model or "default", **ours.summary()},
    }
    path = HERE.parent / "results" / f"redaction_{args.set}.json"
    earlier = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    if args.presidio:
        result["presidio"] = score_presidio(documents, args.presidio)
    elif "presidio" in earlier and earlier["digest"] == result["digest"]:
        result["presidio"] = earlier["presidio"]

    rounded = json.loads(json.dumps(result), parse_float=lambda text: round(float(text), 4))
    text = json.dumps(rounded, indent=1)
    path.write_text(text + "\n", encoding="utf-8")
    print(*(ours.errors if args.errors else []), text, sep="\n")


if __name__ == "__main__":
    main()
