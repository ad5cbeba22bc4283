"""Turning a GloVe, word2vec or fastText text file into a `VectorTable`."""

import itertools
import math
import re
import statistics
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from symbnn_apps._files.decoding import is_undecoded
from symbnn_apps._files.errors import InputError, note
from symbnn_apps._files.files import PathLike
from symbnn_apps._files.lines import numbered_lines
from symbnn_apps._files.progress import progress_bar
from symbnn_apps._files.source import opened
from symbnn_apps.ner._encoders.vector_table import VectorTable
from symbnn_apps.ner._encoders.word_vectors import COMMONNESS_STEPS
from symbnn_apps.ner._limits import MAX_LINE_CHARACTERS, MAX_VECTOR_WIDTH

_WORDS_READ = 600_000
_WORDS_KEPT = 280_000
_WIDTH_KEPT = 300
_CODE_BYTES = 16_800_000
_CENTROIDS = 256
_WORDS_FOR_AXES = 100_000
_WORDS_FOR_CENTROIDS = 30_000
_LINES_TO_FIND_WIDTH = 100
_FAULTS_ALLOWED = 10  # And one more for each hundred lines.
_HEADER = re.compile(r"\d{1,12} \d+")


def load_embeddings(path: PathLike, encoding: str, *, progress: bool) -> VectorTable:
    """Reads and compresses a file with a word and its numbers on each line, commonest first."""
    ranks: dict[str, int] = {}
    best_ranks: dict[str, int] = {}
    kept: dict[str, np.ndarray] = {}
    entries = _read_entries(path, encoding)
    bar = progress_bar("vectors", entries, wanted=progress, unit="word", mininterval=1.0)
    for rank, (word, vector) in enumerate(bar):
        ranks.setdefault(word, rank)
        best = best_ranks.setdefault(word.lower(), rank)
        # A rare way to write a common word says less than the common way does.
        is_worth_a_row = rank == best or rank <= min(5 * best + 2_000, 150_000)
        if is_worth_a_row and len(kept) < _WORDS_KEPT:
            kept.setdefault(word, vector / (np.linalg.norm(vector) or 1))
    if len(kept) < 2:
        raise InputError(f"{path}: holds fewer than two word vectors")
    words = list(kept)
    vectors = np.array([kept.pop(word) for word in words], np.float32)
    return VectorTable(words, *_quantise(_principal_axes(vectors)), _commonness(words, ranks))


def _read_entries(path: PathLike, encoding: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yields the first `_WORDS_READ` entries, passing over a few faulty lines with a note."""
    with opened(path, encoding) as source:
        if "\0" in source.opening:
            raise InputError(f"{path}: is binary, or needs another --encoding; use the text format")
        # word2vec cuts long words short, even inside a character.
        lines = numbered_lines(source.chunks(lenient=True), str(path), MAX_LINE_CHARACTERS)
        split = ((n, [*filter(None, line.replace("\t", " ").split(" "))]) for n, line in lines)
        rows = (row for row in split if row[1])
        head = list(itertools.islice(rows, _LINES_TO_FIND_WIDTH))
        promised = int(head.pop(0)[1][0]) if head and _HEADER.fullmatch(" ".join(head[0][1])) else 0
        width = statistics.mode([len(fields) - 1 for _, fields in head] or [0])
        if width > MAX_VECTOR_WIDTH:
            raise InputError(f"{path}: vectors are over the limit of {MAX_VECTOR_WIDTH:,} wide")
        expected = f"a word and {width or 'its'} finite numbers, in {encoding} (see --encoding)"
        count, faulty = 0, []
        for number, fields in itertools.islice(itertools.chain(head, rows), _WORDS_READ):
            count += 1
            vector = _numbers(fields[-width:]) if 0 < width < len(fields) else None
            # GloVe's largest file has words with spaces in them; a surplus number is a fault.
            is_long = len(fields) > width + 1 and _numbers([fields[-width - 1]]) is not None
            word = " ".join(fields[:-width])
            if vector is not None and not is_long and not is_undecoded(word):
                yield word, vector
                continue
            faulty.append(number)
            if len(faulty) > _FAULTS_ALLOWED + count // 100 or count == len(head) < 2 * len(faulty):
                raise InputError(
                    f"{path}: line {faulty[0]}: expected {expected}, as in a GloVe, word2vec or "
                    "fastText text file; too many lines are like it to be skipped"
                )
    if count < min(promised, _WORDS_READ):
        raise InputError(
            f"{path}: is cut short: it has {count:,} of the {promised:,} rows that its header gives"
        )
    if faulty:
        others = f" and {len(faulty) - 1:,} more" * (len(faulty) > 1)
        note(f"note: {path}: skipped line {faulty[0]}{others}: expected {expected}")


def _numbers(fields: Sequence[str]) -> np.ndarray | None:
    try:
        vector = np.array(fields, float)
    except ValueError:
        return None
    return vector.astype(np.float32) if (np.abs(vector) < 1e15).all() else None


def _commonness(words: Sequence[str], ranks: dict[str, int]) -> np.ndarray:
    forms = [(word.lower(), word.capitalize(), word.upper()) for word in words]
    rank = np.array([[ranks.get(form, np.inf) for form in three] for three in forms])
    return np.rint(np.maximum(14 - np.log(rank + 30), 0) * COMMONNESS_STEPS).astype(np.uint8)


def _principal_axes(vectors: np.ndarray) -> np.ndarray:
    """Centres the vectors, and whitens them half way along their largest principal axes."""
    from sklearn.decomposition import PCA  # Slow to import, and only own vectors need it.

    sample = vectors[:_WORDS_FOR_AXES].astype(float)
    with np.errstate(invalid="ignore"):  # Equal vectors have no share of variance to report.
        pca = PCA(min(_WIDTH_KEPT, *sample.shape), svd_solver="covariance_eigh").fit(sample)
    scales = np.maximum(pca.explained_variance_, 1e-9) ** 0.25
    vectors -= pca.mean_
    return vectors @ (pca.components_.T / scales / np.sqrt(np.mean(scales**2))).astype(np.float32)


def _quantise(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns codes and centroids. Pieces take every n-th axis, so their variances are alike."""
    from sklearn.cluster import KMeans

    piece_width = math.ceil(vectors.size / _CODE_BYTES)
    pieces = math.ceil(vectors.shape[1] / piece_width)
    rng = np.random.default_rng(0)
    codes = np.empty((len(vectors), pieces), np.uint8)
    centroids = np.zeros((pieces, _CENTROIDS, piece_width), np.float16)
    # With more threads, sums vary from run to run, and a resumed run would meet other vectors.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        for piece in range(pieces):
            points = vectors[:, piece::pieces]
            k_means = KMeans(
                min(_CENTROIDS, len(points)), init="random", n_init=1, max_iter=10, random_state=0
            )
            centres = k_means.fit(
                points[rng.permutation(len(points))[:_WORDS_FOR_CENTROIDS]]
            ).cluster_centers_
            codes[:, piece] = k_means.predict(points)
            centroids[piece, : len(centres), : points.shape[1]] = centres
    return codes, centroids
