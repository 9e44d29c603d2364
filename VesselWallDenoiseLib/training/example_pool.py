"""The latest simulated examples, kept on the training device, where patches are cut from them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


class ExamplePool:
    """Simulating a voxel costs more than training on it, so each example is drawn from many times.

    Args:
        size: How many examples are kept. A new one replaces the oldest.
        first_axis_turns: False for thick slices, whose first axis is unlike the others.
    """

    def __init__(self, size: int, first_axis_turns: bool) -> None:
        self._size, self._first_axis_turns, self._added = size, first_axis_turns, 0

    def add(self, examples: Tensor) -> None:
        """`examples` is shaped (count, k, j, i, channels)."""
        for example in examples:
            if not self._added:
                self._examples = example.new_empty((self._size, *example.shape))
            self._examples[self._added % self._size] = example
            self._added += 1

    def patches(self, count: int, sides: Sequence[int], rng: np.random.Generator) -> Tensor:
        """Randomly placed, turned and mirrored patches, as float32 (count, channels, *sides)."""
        _, *shape, channels = self._examples.shape
        orders = np.tile(np.arange(3), (count, 1))
        turned = orders[:, int(not self._first_axis_turns) :]
        rng.permuted(turned, axis=1, out=turned)
        strides = np.array([shape[1] * shape[2], shape[2], 1])[orders]
        mirrored = rng.random((count, 3)) < 0.5
        starts = rng.integers(0, np.array(shape)[orders] - sides + 1) + mirrored * (np.array(sides) - 1)
        first = rng.integers(min(self._added, self._size), size=count) * np.prod(shape) + (
            starts * strides
        ).sum(1)
        # One gather for the whole batch: a GPU would wait on a copy for each patch.
        plan = torch.from_numpy(np.column_stack([first, np.where(mirrored, -strides, strides)]))
        index, *steps = plan.to(self._examples.device, non_blocking=True).T[..., None, None, None]
        for axis, (step, side) in enumerate(zip(steps, sides, strict=True)):
            index = index + step * torch.arange(side, device=index.device).reshape(-1, *(1,) * (2 - axis))
        return torch.stack([channel[index].float() for channel in self._examples.reshape(-1, channels).T], 1)
