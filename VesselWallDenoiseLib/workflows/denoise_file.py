"""Denoise one scan, and write its outputs."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import OutputError
from ..inference.strength import removed_noise
from ..io import check_scan_output, overlap, read_volume, scan_files, write_volume
from ..io.formats import image_extension
from ..io.magnitude import check_magnitude
from ..volume import Volume


@dataclass(frozen=True)
class Outputs:
    """Where one scan's results go."""

    denoised: Path
    removed_noise: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [self.denoised, self.removed_noise] if self.removed_noise else [self.denoised]

    def check(self, inputs: Sequence[Path], *, overwrite: bool) -> None:
        """Raise OutputError if writing would be refused, or would touch one of `inputs`."""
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


def denoise_file(
    scan: Path,
    outputs: Outputs,
    *,
    model: str,
    device: str = "auto",
    strength: float = 1.0,
    match: Path | None = None,
    series: str | None = None,
    overwrite: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Volume:
    """Read a scan, denoise it, write `outputs` and give the result. Outputs are checked before the work.

    The arguments are those of `denoise`, `read_volume` and `write_volume`. DICOM that is no MR magnitude
    image is refused, unless `series` names it.

    Example:
        denoise_file(Path("scan.nii.gz"), Outputs(Path("out.nii.gz")), model="self-supervised")
    """
    inputs = [scan, match] if match else [scan]
    outputs.check(
        [*inputs, *(f for each in inputs if each.is_file() for f in scan_files(each))], overwrite=overwrite
    )
    original = read_volume(scan, series=series)
    reference = read_volume(match) if match else None
    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(check_magnitude, original, is_deliberate=bool(series))
        from ..inference.denoiser import Denoiser  # only now, so that a bad file is refused at once

        checking.result()
    denoised = Denoiser(model, device)(original, strength=strength, match=reference, progress=progress)
    outputs.write(original, denoised, overwrite=overwrite)
    return denoised
