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
        typer.Argument(
            metavar="INPUT", help="An image file, such as NIfTI or NRRD, or DICOM: a folder, a zip or a file."
        ),
    ],
    output: Annotated[
        Path,
        typer.Argument(
            metavar="OUTPUT",
            help="A .nii, .nii.gz, .nrrd or .mha file; a name without an extension is a DICOM folder.",
        ),
    ],
    model: ModelOption = "self-supervised",
    strength: StrengthOption = None,
    match: Annotated[
        Path | None,
        typer.Option(
            metavar="REFERENCE", help="Give the result the sharpness and the noise of this long scan."
        ),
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
    from ..workflows.denoise_file import Outputs, denoise_file

    stop_cleanly_when_killed()
    with progress_bar("Denoising") as progress:
        denoised = denoise_file(
            scan,
            Outputs(output, removed_noise),
            model=model,
            device=device.value,
            strength=chosen_strength(strength, is_matched=match is not None),
            match=match,
            series=series,
            overwrite=overwrite,
            progress=progress,
        )
    made = denoised.provenance
    setting = f"matched to {match}" if match else f"strength {made.strength:g}"
    print(f"Wrote {output} (model {made.model}, {setting}).")
    if removed_noise:
        print(f"Wrote {removed_noise} (the removed noise).")
