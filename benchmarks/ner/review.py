"""Measures the review tool's requests with 50,000 entities and 5,000 finished sentences (Linux)."""

import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from _shared import DEV, TEST, TRAIN, parser_for, raw_documents, save

from symbnn_apps.ner._model.runner import Runner
from symbnn_apps.ner._output.writers import json_lines
from symbnn_apps.ner._settings import TagSettings
from symbnn_apps.ner._text.document import Document, excerpts
from symbnn_apps.ner._text.tokenizer import passages_from_text
from symbnn_apps.ner._workflows.review.decisions import Decisions
from symbnn_apps.ner._workflows.review.items import collect_items, unfiltered
from symbnn_apps.ner._workflows.review.server import Review, build_app

ENTITIES, FINISHED, REPEATS = 50_000, 5_000, 15


def measure(request: Callable[[], Any]) -> dict[str, float]:
    """Returns a request's median CPU time, and the size of its answer."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        response = request()
        times.append(time.process_time() - start)
        assert response.status_code == 200
    return {"cpu_ms": round(1e3 * statistics.median(times)), "kb": round(len(response.data) / 1e3)}


def main() -> None:
    """CoNLL-2003 is too small, so most of it is given again with other white space."""
    data = parser_for(__doc__).parse_args().data
    texts = [text for name in (TRAIN, DEV, TEST) for text in raw_documents(data / name)]
    texts += [text.replace(" ", "  ") for text in texts[: 2 * len(texts) // 3]]
    start = time.process_time()
    runner = Runner.load(None, TagSettings())
    documents = (Document(f"{n}.txt", passages_from_text([text])) for n, text in enumerate(texts))
    sentences = collect_items(unfiltered(runner, excerpts(documents)), 0.0)
    items = [*{item.key: item for item in sentences}.values()]
    results: dict[str, Any] = {
        "sentences": len(items),
        "entities": sum(guess.marked for item in items for guess in item.guesses),
        "tagging_cpu_seconds": round(time.process_time() - start),
    }
    assert results["entities"] >= ENTITIES

    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "labels.jsonl")
        done = [
            (item, [g._asdict() for g in item.guesses if g.marked]) for item in items[:FINISHED]
        ]
        out.write_text(json_lines({"text": i.text, "spans": s} for i, s in done), encoding="utf-8")
        client = build_app(Review(sentences, Decisions(out), runner.model.labels, [])).test_client()
        unfinished = [client.get(f"/api/view?key={i.key}&step=0").json for i in items[-REPEATS:]]

        def finish() -> Any:
            sentence = unfinished.pop()["sentence"]
            return client.put(
                f"/api/sentences/{sentence['key']}", json=sentence | {"finished": True}
            )

        results["finish"] = measure(finish)
        for name, query in (
            ("next", ""),
            ("by_type", "label=ORG&high=0.9"),
            ("search", "words=oil"),
        ):
            results[name] = measure(lambda query=query: client.get(f"/api/view?{query}"))
    results["peak_mb"] = round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)
    save("review", results)


if __name__ == "__main__":
    main()
