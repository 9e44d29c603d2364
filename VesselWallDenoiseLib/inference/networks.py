"""The networks, in torch. Each takes and gives (n, 1, ...) with the tissue near 1."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import ModelError
from .cards import WEIGHTS_FILE, ModelCard
from .removed_structure import BRIGHTEST

_CONVOLUTIONS: dict[int, Any] = {2: nn.Conv2d, 3: nn.Conv3d}
_SCALE_WINDOW = 7
_FEATURE_BOUND, _RECTIFIED_BOUND, _CHANGE_BOUND = 9.0, 6.0, 3.0
"""Wider bounds coarsen every step of 8 bits. A first bound of 6 fades findings of one voxel."""
_NOISE_BOUND, _ESTIMATE_BOUND = 3.0, 5.0


def _on_channels_last(layer: Callable[[Tensor], Tensor], features: Tensor) -> Tensor:
    """The fast kernels of torch and ONNX Runtime want the channels last. Kept so, they are never moved."""
    last = features.ndim - 1
    return layer(features.movedim(last, 1)).movedim(1, last)


class _EightBits(nn.Module):
    """Holds features to the range of the int8 graph. In training it also rounds them as that graph will."""

    def __init__(self, low: float = -_FEATURE_BOUND, high: float = _FEATURE_BOUND) -> None:
        super().__init__()
        self.low, self.high = low, high

    def forward(self, features: Tensor) -> Tensor:
        features = functional.hardtanh(features, self.low, self.high)
        if self.training:  # the gradient passes straight through the rounding
            step = (self.high - self.low) / 255
            features.detach().mul_(1 / step).round_().mul_(step)
        return features


class _Block(nn.Module):
    """Two kernels of side 2 reach as far as one of side 3, for fewer multiplications."""

    def __init__(self, cell: Sequence[int], width: int, sees_next_slices: bool, bounded: bool) -> None:
        super().__init__()
        convolution = _CONVOLUTIONS[len(cell)]
        first, second = ([(side - 1) * pads for side in cell] for pads in (bounded, not bounded))
        kernel, first = ((3, *cell[1:]), [1, *first[1:]]) if sees_next_slices else (cell, first)
        self.look = convolution(width, width, kernel, padding=first)
        self.mix = convolution(width, width, cell, padding=second)
        self.mix.weight.data *= 0.3
        self.rectify = _EightBits(0, _RECTIFIED_BOUND) if bounded else nn.ReLU()
        self.bound = _EightBits() if bounded else nn.Identity()
        self.bound_change = _EightBits(-_CHANGE_BOUND, _CHANGE_BOUND) if bounded else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return self.bound(features + _on_channels_last(self._change, features))

    def _change(self, features: Tensor) -> Tensor:
        return self.bound_change(self.mix(self.rectify(self.look(features))))


class ResidualUNet(nn.Module):
    """Estimates the noise of a scan, and subtracts `gain` times that.

    It works on cells of two voxels a side, which makes true 3D convolutions affordable. It sees only
    local differences, divided by their local size, and how large that size is. So any noise level
    looks alike to it, and 8 bits hold its features.

    Args:
        dims: 3 for volumes and for stacks of thick slices, 2 for single slices.
        widths: The channels at each level, from the finest.
        blocks: The residual blocks at each level, on the way down and again on the way up.
        thick: Cells and levels are only in plane, and one block a stage sees the neighbouring slices.
        bounded: Features are clipped, so what is far stronger than the noise passes through whole, and
            the network learns to work in 8 bits. Models of format 1 are not.
    """

    gain: Tensor
    voxels_of_cell: Tensor

    def __init__(
        self,
        dims: int,
        widths: Sequence[int],
        blocks: Sequence[int],
        thick: bool = False,
        bounded: bool = False,
    ) -> None:
        super().__init__()
        convolution = _CONVOLUTIONS[dims]
        self.cell = cell = (1, 2, 2) if thick else (2,) * dims
        self.bounded, count = bounded, math.prod(cell)
        reach = [3 * side - 2 for side in cell]
        self.stem = convolution(1, widths[0], reach, stride=cell, bias=False)
        # The bulk of the noise goes round the network, where 8-bit rounding cannot touch it.
        self.shortcut = convolution(1, count, reach, stride=cell, bias=False)
        self.level = convolution(2 if bounded else 1, widths[0], 1)
        stages = list(zip(widths, blocks, strict=True))
        self.encoders, self.decoders = (
            nn.ModuleList(
                nn.Sequential(
                    *(_Block(cell, width, thick and index == depth // 2, bounded) for index in range(depth))
                )
                for width, depth in part
            )
            for part in (stages, stages[:-1])
        )
        self.downs: Any = nn.ModuleList(
            convolution(fine, coarse, cell, cell) for fine, coarse in pairwise(widths)
        )
        # A 1 x 1 convolution and a shuffle are a transposed convolution that has an int8 kernel.
        self.ups = nn.ModuleList(convolution(coarse, fine * count, 1) for fine, coarse in pairwise(widths))
        self.head = (
            convolution(widths[0], count, 1) if bounded else convolution(widths[0], count, 3, padding=1)
        )
        self.bound = _EightBits() if bounded else nn.Identity()
        self.bound_estimate = _EightBits(-_ESTIMATE_BOUND, _ESTIMATE_BOUND) if bounded else nn.Identity()
        self.register_buffer("gain", torch.ones(()))
        self.register_buffer("voxels_of_cell", torch.eye(count).reshape(-1, 1, *cell), persistent=False)
        self._margins = [side - 1 for side in reversed(cell) for _ in range(2)]
        self._start_as_high_pass_filter()

    @torch.no_grad()
    def _start_as_high_pass_filter(self) -> None:
        count = len(self.shortcut.weight)
        for layer, factor in ((self.level, 0.3), (self.head, 0.1), *((up, 0.3) for up in self.ups)):
            layer.get_parameter("weight").mul_(factor)
            layer.get_parameter("bias").zero_()
        self.stem.weight[:count] = functional.pad(self.voxels_of_cell, self._margins)
        self.shortcut.weight.copy_(0.7 * self.stem.weight[:count])

    def widen_head(self) -> None:
        """For export: ONNX Runtime's fast int8 kernel needs 16 filters, so the spare ones are copies."""
        for parameter in self.head.parameters():
            parameter.data = torch.cat([parameter.data] * (16 // len(parameter)))

    def forward(self, noisy: Tensor) -> Tensor:
        last = noisy.ndim - 1
        with torch.autocast(noisy.device.type, enabled=False):  # small differences need all 24 bits
            features, high_pass, scale = self._local_differences(noisy)
        if torch.is_autocast_enabled(noisy.device.type):
            features = features.to(torch.get_autocast_dtype(noisy.device.type))
        # Moved flat, or ONNX Runtime would undo this move and then make one around every convolution.
        features = self.bound(features).flatten(2).transpose(1, 2).contiguous()
        features = features.reshape(-1, *scale.shape[2:], self.stem.out_channels)
        skips = []
        for encoder, down in zip(self.encoders, self.downs, strict=False):
            skips.append(encoder(features))
            features = self._bounded(down, skips[-1])
        features = self.encoders[-1](features)
        for level in reversed(range(len(skips))):
            sides = [
                size // side ** (level + 2) for size, side in zip(noisy.shape[2:], self.cell, strict=True)
            ]
            packed = self._bounded(self.ups[level], features)
            finer = _unpack_cells(packed, sides, self.cell, self.downs[level].in_channels)
            features = self.decoders[level](self.bound(finer + skips[level]))
        estimate = self.bound_estimate(self.head(features.movedim(last, 1)))
        noise = (high_pass + estimate[:, : math.prod(self.cell)]) * (scale * self.gain)  # see widen_head
        return noisy - _unpack_cells(noise.movedim(1, last), scale.shape[2:], self.cell, 1).reshape(
            noisy.shape
        )

    def _bounded(self, layer: nn.Module, features: Tensor) -> Tensor:
        return _on_channels_last(lambda first: self.bound(layer(first)), features)

    def _local_differences(self, noisy: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The features and a first guess at the noise, both in units of the third: the local scale."""
        dims = len(self.cell)
        convolve, average = {
            2: (functional.conv2d, functional.avg_pool2d),
            3: (functional.conv3d, functional.avg_pool3d),
        }[dims]
        noisy = noisy.clamp(max=BRIGHTEST) if self.bounded else noisy  # or it would swamp the features
        cells = convolve(noisy, self.voxels_of_cell, stride=self.cell)
        mean = cells.mean(1, keepdim=True)
        scale = 1.4 * (cells - mean).abs().mean(1, keepdim=True)
        # A mean of roots is less swayed by an edge. The root of a mask's 0 would have no gradient.
        scale = (scale + 1e-12).sqrt() if self.bounded else scale
        for axis in (axis for axis, side in enumerate(self.cell) if side > 1):
            window = [_SCALE_WINDOW if other == axis else 1 for other in range(dims)]
            margins = [side // 2 for side in reversed(window) for _ in range(2)]
            scale = average(functional.pad(scale, margins, "replicate"), window, 1)
        scale = scale * scale if self.bounded else scale
        divisor = scale + 1e-3
        padded, sides = functional.pad(noisy, self._margins, "replicate"), list(range(2, noisy.ndim))
        differences, high_pass = (
            convolve(padded, layer.weight - layer.weight.mean(sides, keepdim=True), stride=self.cell)
            for layer in (self.stem, self.shortcut)
        )
        level = 4 * divisor / (divisor + mean.abs()) - 1
        if not self.bounded:
            return differences / divisor + self.level(level), high_pass / (scale + 1e-12), scale
        features = differences / divisor + self.level(torch.cat([level, divisor.log() + 2], 1))
        return features, (high_pass / divisor).clamp(-_NOISE_BOUND, _NOISE_BOUND), scale


def _unpack_cells(packed: Tensor, sides: Sequence[int], cell: Sequence[int], width: int) -> Tensor:
    """Multiply the `sides` by those of a `cell`, taking the new voxels from the channels, which are last."""
    dims = len(sides)
    cells = packed.reshape(-1, *sides, *cell[:-1], cell[-1] * width)
    order = [0, *(axis + offset for axis in range(1, dims + 1) for offset in (0, dims))]
    return cells.permute(order).reshape(
        -1, *(size * side for size, side in zip(sides, cell, strict=True)), width
    )


class PaperUNet(nn.Module):
    """The paper's Fig. 5: Ronneberger's U-Net, with padding and batch normalisation."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(self._stage(*pair) for pair in pairwise([1, *widths]))
        self.ups = nn.ModuleList(nn.ConvTranspose2d(coarse, fine, 2, 2) for fine, coarse in pairwise(widths))
        self.decoders = nn.ModuleList(self._stage(2 * width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], 1, 1)

    @staticmethod
    def _stage(before: int, after: int) -> nn.Module:
        layers: list[nn.Module] = []
        for width in (before, after):
            layers += [nn.Conv2d(width, after, 3, padding=1), nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
        return nn.Sequential(*layers)

    def forward(self, noisy: Tensor) -> Tensor:
        features, skips = self.encoders[0](noisy), []
        for encoder in self.encoders[1:]:
            skips.append(features)
            features = encoder(functional.max_pool2d(features, 2))
        for decoder, up, skip in reversed(list(zip(self.decoders, self.ups, skips, strict=True))):
            features = decoder(torch.cat([skip, up(features)], 1))
        return self.head(features).float()


class Srcnn(nn.Sequential):
    """Dong et al. 2016, as Wang et al. used it: kernels of 9, 5 and 5."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(
            nn.Conv2d(1, widths[0], 9, padding=4, padding_mode="replicate"),
            nn.ReLU(),
            nn.Conv2d(widths[0], widths[1], 5, padding=2),
            nn.ReLU(),
            nn.Conv2d(widths[1], 1, 5, padding=2),
        )


_ARCHITECTURES = {"residual-unet": ResidualUNet, "paper-unet": PaperUNet, "srcnn": Srcnn}


def build_networks(descriptions: Mapping[str, Mapping[str, Any]]) -> nn.ModuleDict:
    """Untrained networks, from the `networks` of a model card."""
    return nn.ModuleDict(
        {
            name: _ARCHITECTURES[entry["architecture"]](**entry["arguments"])
            for name, entry in descriptions.items()
        }
    )


def load_networks(card: ModelCard) -> nn.ModuleDict:
    weights = safetensors.torch.load(card.read(WEIGHTS_FILE))
    try:
        networks = build_networks(card.networks)
        networks.load_state_dict(weights)
    except (KeyError, TypeError, RuntimeError) as error:
        raise ModelError(
            f"The weights in {card.folder} do not fit its card. Copy the model again."
        ) from error
    return networks
