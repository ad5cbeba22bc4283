"""`laplace` on a real pretrained image model, over its last layer and over them all.

    python benchmarks/plugin/laplace_pretrained.py   # needs huggingface_hub and safetensors

timm's ImageNet ResNet-18 is rebuilt in Keras. Crops of one of scikit-learn's two photographs stand
in for its training set, so this shows the cost at that size, and not calibration on ImageNet.
"""

import resource
import time

import keras
import numpy as np
from huggingface_hub import hf_hub_download
from keras import layers
from safetensors.numpy import load_file
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d

from tfp_symbnn import laplace, predict

SIDE, ROWS, NEW_ROWS = 128, 512, 32


def resnet18() -> keras.Model:
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))

    def filled(layer: keras.Layer, x: keras.KerasTensor, *arrays: np.ndarray) -> keras.KerasTensor:
        x = layer(x)
        layer.set_weights(arrays)
        return x

    def normed_conv(x: keras.KerasTensor, conv: str, norm: str, stride: int) -> keras.KerasTensor:
        kernel = weights[f"{conv}.weight"].transpose(2, 3, 1, 0)
        layer = layers.Conv2D(kernel.shape[-1], len(kernel), stride, use_bias=False)
        x = filled(layer, layers.ZeroPadding2D(len(kernel) // 2)(x), kernel)
        parts = (weights[f"{norm}.{p}"] for p in ("weight", "bias", "running_mean", "running_var"))
        return filled(layers.BatchNormalization(epsilon=1e-5), x, *parts)

    inputs = keras.Input([SIDE, SIDE, 3])
    x = layers.ReLU()(normed_conv(inputs, "conv1", "bn1", 2))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    for name in (f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)):
        stride = 2 if f"{name}.downsample.0.weight" in weights else 1
        skip = (
            normed_conv(x, f"{name}.downsample.0", f"{name}.downsample.1", 2) if stride > 1 else x
        )
        x = layers.ReLU()(normed_conv(x, f"{name}.conv1", f"{name}.bn1", stride))
        x = layers.ReLU()(normed_conv(x, f"{name}.conv2", f"{name}.bn2", 1) + skip)
    head, x = layers.Dense(1000, "softmax", name="head"), layers.GlobalAveragePooling2D()(x)
    return keras.Model(inputs, filled(head, x, weights["fc.weight"].T, weights["fc.bias"]))


def crops(name: str, count: int, seed: int) -> np.ndarray:
    image = (load_sample_image(name)[::2, ::2] / 255 - [0.485, 0.456, 0.406]) / [
        0.229,
        0.224,
        0.225,
    ]
    return extract_patches_2d(
        image.astype("float32"), (SIDE, SIDE), max_patches=count, random_state=seed
    )


def main() -> None:
    model, x = resnet18(), crops("flower.jpg", ROWS, 0)
    new = crops("china.jpg", NEW_ROWS, 1)
    start = time.process_time()
    labels = model.predict(x, verbose=0).argmax(axis=1)
    print(f"one pass: {time.process_time() - start:.1f} CPU s")
    model.compile(loss="sparse_categorical_crossentropy")
    for form in ("last_layer", "auto"):
        times = [time.process_time()]
        posterior = laplace(model, x, labels, form=form, verbose=False)
        times.append(time.process_time())
        predict(posterior, new)
        times.append(time.process_time())
        print(f"{form}: {posterior.form} over {len(posterior.covered)} layers")
        print("  CPU s: laplace {:.1f}, predict {:.1f}".format(*np.diff(times)))
        print(f"  peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    main()
