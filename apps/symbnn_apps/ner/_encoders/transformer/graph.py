"""A pretrained model's layers as an ONNX graph with 8-bit weights.

The usual exporters need PyTorch, which is several gigabytes, and these architectures differ in
little but names. Saved taggers rely on the states that come out, so the recipe here is fixed.
"""

from collections.abc import Sequence

import numpy as np

from symbnn_apps.ner._encoders.transformer.pretrained import Pretrained
from symbnn_apps.ner._encoders.transformer.runtime import Runtime
from symbnn_apps.ner._onnx.graph import FUSED, Graph, Tensor, open_session, rounded_rows, whole

_WINDOW = 256  # Pieces read at once. Longer windows cost more attention, and round more coarsely.

# The usual sizes of the states are measured on this text and on random common pieces.
_PROBE = (
    "Ingrid Salvesen, who chairs the harbour board of Bergen, said on Tuesday that freight had "
    "risen by 4.7 percent since March 2019. The board will meet Tanaka Shipping Ltd. in Osaka next "
    "week (see page 12).\nHi all, thanks so much for the lovely dinner! i don't think we've ever "
    "laughed that hard, and Omar's soup was great. Can you send me the recipe?\nRESULTS: Lyon 2 "
    'Porto 1.\n"Nobody asked us," a spokeswoman for the United Nations told reporters. Water '
    "expands when it freezes, which is why old pipes burst in winter. O governo de Lisboa abriu "
    "uma nova escola. Hun bor i en lille by ved havet. Der Zug nach Wien fährt um acht Uhr ab."
)


class _Builder(Graph):
    """Writes a graph from `ids` to the chosen layers' states, side by side.

    Args:
        pretrained: The weights.
        layers: The layers to give, counted from 1.
        peaks: For each product in turn, the largest size of each input. Without these the weights
            stay in float32, and `taps` are the inputs to measure.
    """

    def __init__(
        self, pretrained: Pretrained, layers: Sequence[int], peaks: Sequence[np.ndarray] = ()
    ) -> None:
        super().__init__()
        self._weights = pretrained
        self._peaks = peaks
        self.window = min(_WINDOW, pretrained.positions)
        self.taps: list[Tensor] = []
        ids = self.input("ids", np.int64)
        length = ids.op("Shape", start=1)
        states, bias = [self._embed(ids, length)], self._position_bias(length)
        for layer in range(max(layers)):
            states.append(self._layer(states[-1], f"encoder.layer.{layer}", bias))
        self.states = Tensor.beside(*(states[layer] for layer in layers))

    def _embed(self, ids: Tensor, length: Tensor) -> Tensor:
        table, steps = rounded_rows(self._weights["embeddings.word_embeddings.weight"], 127)
        words = self.constant(table)[ids].floats() * self.constant(steps[:, None])[ids]
        first = self._weights.first_position
        places = self._weights["embeddings.position_embeddings.weight"][first:][: self.window]
        if (types := "embeddings.token_type_embeddings.weight") in self._weights:
            places = places + self._weights[types][0]
        x = self._norm(words + self.constant(places).op("Slice", whole(0), length), "embeddings")
        is_projected = "embeddings_project.weight" in self._weights  # As in the small ELECTRA.
        return self._dense(x, "embeddings_project") if is_projected else x

    def _position_bias(self, length: Tensor) -> list[Tensor | None]:
        """Returns MPNet's addition to the attention scores, as the operator's later inputs."""
        if (name := "encoder.relative_attention_bias.weight") not in self._weights:
            return []
        ahead = np.arange(self.window) - np.arange(self.window)[:, None]
        far = 8 + (2 * np.log2(np.maximum(np.abs(ahead), 8) / 8)).astype(int)
        bucket = np.where(np.abs(ahead) < 8, np.abs(ahead), np.minimum(far, 15)) + 16 * (ahead > 0)
        table = self.constant(self._weights[name][bucket].transpose(2, 0, 1)[None])
        return [None, None, table.op("Slice", whole(0, 0), length.beside(length), whole(2, 3))]

    def _layer(self, x: Tensor, name: str, bias: Sequence[Tensor | None]) -> Tensor:
        joined = self._dense(x, *(f"{name}.attention.self.{p}" for p in ("query", "key", "value")))
        query, *parts = self.node("Split", joined, outputs=3, axis=2)
        heads = self._weights.heads
        read = query.op("MultiHeadAttention", *parts, *bias, num_heads=heads, domain=FUSED)
        read = self._dense(read, f"{name}.attention.output.dense")
        x = self._norm(read + x, f"{name}.attention.output")
        wide = self._dense(x, f"{name}.intermediate.dense").op("Gelu", domain=FUSED)
        return self._norm(self._dense(wide, f"{name}.output.dense") + x, f"{name}.output")

    def _norm(self, x: Tensor, name: str) -> Tensor:
        gain, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return x.op("LayerNormalization", gain, shift, epsilon=self._weights.epsilon)

    def _dense(self, x: Tensor, *names: str) -> Tensor:
        kernel = np.vstack([self._weights[f"{name}.weight"] for name in names])
        bias = np.hstack([self._weights[f"{name}.bias"] for name in names])
        self.taps.append(x)
        if not self._peaks:
            return x.op("MatMul", kernel.T) + bias
        # A few inputs are tens of times the rest, and would set the rounding of all. The kernel
        # takes half of their excess (SmoothQuant: Xiao et al., 2023).
        peaks = self._peaks[len(self.taps) - 1]
        excess = np.sqrt(np.maximum(peaks / (np.median(peaks) + 1e-6), 1))
        weights, steps = rounded_rows(kernel * excess)
        factors = weights.T, steps, np.zeros(len(steps), np.int8)
        return (x * (1 / excess)).op("DynamicQuantizeMatMul", *factors, bias, domain=FUSED)


def _measure(pretrained: Pretrained, layers: Sequence[int]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Returns the float32 network's states on the probes, and the peaks of its products' inputs."""
    builder = _Builder(pretrained, layers)
    session = open_session(builder.model(builder.states, *builder.taps))
    tokenizer = pretrained.tokenizer.compile()
    *text, last = tokenizer.encode(_PROBE).ids
    text = text[: builder.window - 1]
    common = min(5_000, tokenizer.get_vocab_size())
    spread = (np.arange(1, len(text) // 2) * 2_654_435_761 % common).tolist()
    runs = [session.run(None, {"ids": [[*ids, last]]}) for ids in (text, [text[0], *spread])]
    states = np.vstack([run[0][0, 1:-1] for run in runs])
    inputs = zip(*(run[1:] for run in runs), strict=True)
    return states, [np.abs(np.hstack(both)[0]).max(axis=0) for both in inputs]


def convert(pretrained: Pretrained, layers: Sequence[int]) -> bytes:
    """Returns the file that `Runtime` opens. Its states are roughly standardised."""
    states, peaks = _measure(pretrained, layers)
    builder = _Builder(pretrained, layers, peaks)
    standard = (builder.states - states.mean(axis=0)) * (1 / (states.std(axis=0) + 1e-6))
    properties = Runtime.properties(pretrained.tokenizer, builder.window)
    return builder.model(standard, properties=properties)
