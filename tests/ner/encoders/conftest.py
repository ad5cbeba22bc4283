import json

import numpy as np
import pytest

WIDTH, HEADS, DEPTH, POSITIONS = 32, 4, 3, 24


@pytest.fixture(scope="session")
def tiny_bert(kitchen, tmp_path_factory):
    """A folder with a random BERT that knows the kitchen's words, and reads 24 pieces at once."""
    from safetensors.numpy import save_file

    folder = tmp_path_factory.mktemp("tiny_bert")
    rng = np.random.default_rng(0)
    words = [line.split()[0] for line in (kitchen / "vectors").read_text("utf-8").splitlines()]
    letters = [prefix + letter for prefix in ("", "##") for letter in "bcdefghijklmnopqrstuvwxyz"]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "?", "##a", *words, *letters]
    weights = {
        f"embeddings.{name}_embeddings.weight": size * rng.normal(size=(rows, WIDTH))
        for name, rows, size in [
            ("word", len(vocabulary), 1),
            ("position", POSITIONS, 0.1),
            ("token_type", 2, 0.1),
        ]
    }
    shapes = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in range(DEPTH):
        own = {f"attention.self.{part}": (WIDTH, WIDTH) for part in ("query", "key", "value")}
        own |= {"attention.output.dense": (WIDTH, WIDTH), "attention.output.LayerNorm": (WIDTH,)}
        own |= {"intermediate.dense": (2 * WIDTH, WIDTH), "output.dense": (WIDTH, 2 * WIDTH)}
        own |= {"output.LayerNorm": (WIDTH,)}
        shapes |= {f"encoder.layer.{layer}.{name}": shape for name, shape in own.items()}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = (len(shape) == 1) + 0.15 * rng.normal(size=shape)
        weights[f"{name}.bias"] = 0.1 * rng.normal(size=shape[0])
    save_file(
        {f"bert.{k}": w.astype("f") for k, w in weights.items()}, folder / "model.safetensors"
    )
    config = {"model_type": "bert", "num_hidden_layers": DEPTH, "num_attention_heads": HEADS}
    config |= {"max_position_embeddings": POSITIONS}
    (folder / "config.json").write_text(json.dumps(config), "utf-8")
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}', "utf-8")
    (folder / "vocab.txt").write_text("\n".join(vocabulary), "utf-8")
    return folder
