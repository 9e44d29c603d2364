"""The learnt part of the CycleGAN's generator: from a scan's noise to the gains of `texture.py`.

It is a small perceptron that is run once for each band. It sees the kind of noise, but neither its level nor
the anatomy, so it cannot draw anything. Training and inference share this code: tensors work as arrays do.
"""

import io
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .texture import BANDS, MOST_SHARPENING, Gains, Texture

FEATURES = 9


def noise_features(texture: Texture) -> np.ndarray:
    """What the generator sees, shaped (bands, bands, bands, FEATURES). Each is of the order of 1."""
    flat, busy = texture.noise
    noise = (flat + busy) / (flat + busy).mean()
    frequency = texture.frequencies
    features = (
        frequency,
        texture.patchiness,
        np.indices(noise.shape).max(0) / BANDS,
        np.log(noise + 0.05),
        np.log(busy / flat),
        np.log(noise[frequency < np.median(frequency)].mean()),  # how coarse the noise is
        2 * np.log(busy.mean() / flat.mean()),
        10 * texture.tails,
        noise.shape.count(1),
    )
    # The bounds keep an odd scan near what training has seen.
    return np.stack(np.broadcast_arrays(*features), -1).clip(-1.5, 1.5).astype(np.float32)


def predicted_gains(layers: Iterable[Any], features: Any) -> Gains:
    """Each of `layers` is a matrix whose last row is the bias.

    The coarsest band is never sharpened. Nor is a scan with Gaussian noise, whose detail no reconstruction
    has taken: there, sharpening makes fewer features agree with a long scan's.
    """
    values = features
    for index, layer in enumerate(layers):
        values = (values.clip(min=0) if index else values) @ layer[:-1] + layer[-1]
    shares = 1 / (1 + math.e ** -values.clip(-20, 20))
    allowed = (MOST_SHARPENING - 1) * features[..., 0].clip(max=1) * features[..., 1]
    return Gains(1 + allowed * shares[..., 0], shares[..., 1])


def layers_file(layers: Sequence[np.ndarray]) -> bytes:
    file = io.BytesIO()
    np.savez(file, *layers)
    return file.getvalue()


def read_layers(content: bytes) -> list[np.ndarray]:
    return list(np.load(io.BytesIO(content)).values())
