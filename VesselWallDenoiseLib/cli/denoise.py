"""`vwdenoise denoise`"""

from pathlib import Path
from typing import Annotated

import typer

from .denoise_options import (
    Device,
    DeviceOption,
    ModelOption,
    OverwriteOption,
    SeriesOption,
    StrengthOption,
    chosen_strength,
)
from .terminal import progress_bar, stop_cleanly_when_killed


def denoise(
    scan: Annotated[
        Path,
        typer.Argument(metavar="INPUT", help="A NIfTI, NRRD or MetaImage file, or a DICOM folder or file."),
    ],
    output: Annotated[
        Path,
        typer.Argument(
            metavar="OUTPUT", help="A .nii, .nii.gz, .nrrd or .mha file; any other name is a DICOM folder."
        ),
    ],
    model: ModelOption = "self-supervised",
    strength: StrengthOption = None,
    match: Annotated[
        Path | None,
        typer.Option(metavar="REFERENCE", help="Give the result the noise of this long scan."),
    ] = None,
    removed_noise: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write what was removed. It should show no anatomy."),
    ] = None,
    series: SeriesOption = None,
    device: DeviceOption = Device.AUTO,
    overwrite: OverwriteOption = False,
) -> None:
    """Denoise one scan."""
    from ..io import read_volume
    from ..workflows.denoise_file import Outputs

    stop_cleanly_when_killed()
    strength = chosen_strength(strength, is_matched=match is not None)
    outputs = Outputs(output, removed_noise)
    outputs.check([scan, match] if match else [scan], overwrite=overwrite)
    original = read_volume(scan, series=series)
    reference = read_volume(match) if match else None

    from ..inference.denoiser import Denoiser

    denoiser = Denoiser(model=model, device=device.value)
    with progress_bar("Denoising") as progress:
        denoised = denoiser(original, strength=strength, match=reference, progress=progress)
    outputs.write(original, denoised, overwrite=overwrite)
    print(f"Wrote {output} (model {denoiser.card.name}).")
    if removed_noise:
        print(f"Wrote {removed_noise} (the removed noise).")
