"""A pretrained BERT-like model's files."""

import hashlib
import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16, which some checkpoints use.
import numpy as np
import safetensors
import tokenizers

from symbnn_apps._files.errors import InputError
from symbnn_apps._files.source import read_text
from symbnn_apps.ner._encoders.transformer.folder import WEIGHTS

_PAST_PADDING = ("roberta", "xlm-roberta", "camembert", "mpnet")  # Their positions start there.
_ARCHITECTURES = ("bert", "distilbert", "electra", *_PAST_PADDING)

# Other architectures' and older files' names for the parts of BERT.
_SETTING_NAMES = {"n_heads": "num_attention_heads", "n_layers": "num_hidden_layers"}
_SETTING_NAMES["activation"] = "hidden_act"
_WEIGHT_NAMES = {
    "transformer.layer": "encoder.layer",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "attn.q": "self.query",
    "attn.k": "self.key",
    "attn.v": "self.value",
    "attn.o": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "attention.LayerNorm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
    "gamma": "weight",
    "beta": "bias",
}


class Pretrained:
    """A model's settings, tokenizer and weights, under BERT's names for them.

    Args:
        folder: As `save_pretrained` writes one.
        name: What errors call it.
    """

    def __init__(self, folder: Path, name: str) -> None:
        for needed in ("config.json", WEIGHTS):
            if not (folder / needed).is_file():
                raise InputError(
                    f"the encoder {name} has no {needed}, which save_pretrained writes"
                )
        try:
            self._read_settings(json.loads(read_text(folder / "config.json")), name)
            self.tokenizer = _read_tokenizer(folder, name)
            self._file = safetensors.safe_open(folder / WEIGHTS, "np")
        except InputError:
            raise
        except Exception as error:  # The two Rust libraries raise plain exceptions.
            raise InputError(f"the encoder {name} has a damaged file: {error}") from None
        prefixes = (f"{kind}." for kind in ("bert", "distilbert", "electra", "roberta", "mpnet"))
        keys = self._file.keys()
        prefix = next((p for p in prefixes if any(key.startswith(p) for key in keys)), "")
        self._keys = {_bert_name(key.removeprefix(prefix)): key for key in keys}
        self._name = name

    def _read_settings(self, config: dict[str, Any], name: str) -> None:
        config = {_SETTING_NAMES.get(key, key): value for key, value in config.items()}
        kind = config.get("model_type")
        if kind not in _ARCHITECTURES:
            raise InputError(
                f"the encoder {name} is of type {kind}; the types that can be read are "
                + ", ".join(_ARCHITECTURES)
            )
        for setting, usual in (("hidden_act", "gelu"), ("position_embedding_type", "absolute")):
            if (value := config.get(setting) or usual) != usual:
                raise InputError(f"the encoder {name} has the {setting} {value}, and not {usual}")
        self.depth = int(config["num_hidden_layers"])
        self.heads = int(config["num_attention_heads"])
        self.epsilon = float(config.get("layer_norm_eps", 1e-12))
        self.first_position = config.get("pad_token_id", 1) + 1 if kind in _PAST_PADDING else 0
        self.positions = int(config["max_position_embeddings"]) - self.first_position

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise InputError(f"the encoder {self._name} lacks the weight {name}")
        return self._file.get_tensor(self._keys[name]).astype(np.float32, copy=False)

    def digest(self) -> str:
        """Returns a hash of the vocabulary and the weights, however the files were saved."""
        vocabulary = self.tokenizer.compile().get_vocab()
        digest = hashlib.sha256(json.dumps([self.heads, sorted(vocabulary.items())]).encode())
        for name in sorted(self._keys):
            if name.startswith(("embeddings", "encoder.")) and name.endswith(("weight", "bias")):
                digest.update(self[name].data)
        return digest.hexdigest()


def _bert_name(key: str) -> str:
    for theirs, ours in _WEIGHT_NAMES.items():
        key = key.replace(theirs, ours)
    return key


def _read_tokenizer(folder: Path, name: str) -> tokenizers.Tokenizer:
    if (folder / "tokenizer.json").is_file():
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.padding = tokenizer.truncation = None
        return tokenizer
    if not (folder / "vocab.txt").is_file():
        raise InputError(f"the encoder {name} has neither tokenizer.json nor vocab.txt")
    options = folder / "tokenizer_config.json"
    lower = json.loads(read_text(options) if options.is_file() else "{}").get("do_lower_case", True)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(folder / "vocab.txt"))
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=lower)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    first, last = ({"ids": [tokenizer.compile().token_to_id(end)]} for end in ("[CLS]", "[SEP]"))
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing([first, {"seq": "A"}, last])
    return tokenizer
