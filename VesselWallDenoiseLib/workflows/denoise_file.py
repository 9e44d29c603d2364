"""Denoise one scan, and write its outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import OutputError
from ..inference.strength import removed_noise
from ..io import check_scan_output, overlap, write_volume
from ..io.formats import image_extension
from ..volume import Volume


@dataclass(frozen=True)
class Outputs:
    denoised: Path
    removed_noise: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [self.denoised, self.removed_noise] if self.removed_noise else [self.denoised]

    def check(self, inputs: Sequence[Path], *, overwrite: bool) -> None:
        if self.removed_noise and overlap(self.denoised, self.removed_noise):
            raise OutputError(f"The output and the removed noise would share {self.denoised}. Rename one.")
        for path in self.paths:
            check_scan_output(path, overwrite=overwrite, inputs=inputs)
            if not image_extension(path) and any(overlap(path, each) for each in inputs):
                raise OutputError(
                    f"{path} lies in an input's folder, and would mix with it. Write it elsewhere."
                )

    def write(self, original: Volume, denoised: Volume, *, overwrite: bool) -> None:
        """The denoised scan goes last, so where it exists the rest does too."""
        if self.removed_noise:
            noise = replace(
                denoised,
                voxels=removed_noise(original.voxels, denoised.voxels),
                provenance=replace(denoised.provenance, is_removed_noise=True),
            )
            write_volume(noise, self.removed_noise, overwrite=overwrite)
        write_volume(denoised, self.denoised, overwrite=overwrite)
