"""The choices of tagging and of training, with their defaults. Light enough for `--help`."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.files import PathLike
from symbnn_apps.ner._limits import MAX_BATCH_TOKENS, MAX_EPOCHS, MAX_SAMPLES
from symbnn_core.checks import between, one_of

RESEARCH_ONLY_MODELS = ("conll-fast", "conll-accurate")
BUNDLED_MODELS = ("fast", "accurate", "multilingual", *RESEARCH_ONLY_MODELS)  # The default first.
CONLL_TERMS = "For research only, as Reuters holds the copyright in CoNLL-2003's text"
DEFAULT_SAMPLES = {"viterbi": 16, "vote": 50}
MASKS = ("none", "heavy", "light", "heavy_random", "light_random")

_MAX_SEED = 2**31 - 1


@dataclasses.dataclass(frozen=True)
class TagSettings:
    """How a model is run. See `Tagger`."""

    samples: int | None = None
    seed: int = 0
    decode: str = "viterbi"
    batch_size: int = 8_000
    encoder: PathLike | None = None

    def __post_init__(self) -> None:
        if self.samples is not None:
            between("samples", self.samples, 1, MAX_SAMPLES, InputError)
        between("seed", self.seed, 0, _MAX_SEED, InputError)
        one_of("decode", self.decode, DEFAULT_SAMPLES, InputError)
        between("batch_size", self.batch_size, 1, MAX_BATCH_TOKENS, InputError)

    @property
    def draws(self) -> int:
        """`samples`, or the decoder's default."""
        return self.samples or DEFAULT_SAMPLES[self.decode]


@dataclasses.dataclass(frozen=True)
class Listing:
    """What to list: entities of these types and confidences, near misses too, and tokens."""

    labels: Sequence[str] | None = None
    min_confidence: float | None = None
    max_confidence: float | None = None
    near_misses: bool = False
    tokens: bool = False

    def __post_init__(self) -> None:
        if self.min_confidence is not None:
            between("min_confidence", self.min_confidence, 0.0, 1.0, InputError)

    def confidences(self, threshold: float) -> tuple[float, float]:
        """Returns the least and most kept. A model's `threshold` yields to near misses."""
        least = 0.0 if self.near_misses else threshold
        least = least if self.min_confidence is None else self.min_confidence
        most = 1.0 if self.max_confidence is None else self.max_confidence
        if most < least:
            raise InputError(
                f"--max-confidence is below the least confidence kept, {least:g}; "
                "lower --min-confidence"
            )
        return least, most

    def filters(self, threshold: float) -> list[str]:
        """Returns a phrase for each way in which the list differs from all that was found."""
        least, most = self.confidences(threshold)
        phrases = [
            least and f"confidence at least {least:g}",
            self.max_confidence is not None and f"confidence at most {most:g}",
            self.labels and f"only {', '.join(self.labels)}",
            self.near_misses and "with near misses",
        ]
        return [phrase for phrase in phrases if isinstance(phrase, str)]


@dataclasses.dataclass(frozen=True)
class Redaction:
    """What is removed, and what stands in for it. See `Redactor`."""

    MODEL: ClassVar[str] = "accurate"

    labels: Sequence[str] | None = None
    threshold: float = 0.02
    pseudonyms: bool = False
    key: PathLike | None = None
    always: Sequence[str] = ()
    never: Sequence[str] = ()

    def __post_init__(self) -> None:
        between("threshold", self.threshold, 0.0, 1.0, InputError)

    @property
    def is_numbered(self) -> bool:
        """Whether placeholders are pseudonyms."""
        return self.pseudonyms or self.key is not None


@dataclasses.dataclass(frozen=True)
class TrainSettings:
    """How a model is trained. See `train`."""

    epochs: int = 14
    patience: int = 6
    scheme: str = "none"
    kl_weight: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        between("epochs", self.epochs, 1, MAX_EPOCHS, InputError)
        between("patience", self.patience, 1, MAX_EPOCHS, InputError)
        one_of("scheme", self.scheme, MASKS, InputError)
        between("kl_weight", self.kl_weight, 0.0, 100.0, InputError)
        between("seed", self.seed, 0, _MAX_SEED, InputError)
