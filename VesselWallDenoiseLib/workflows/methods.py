"""A paragraph for the methods section of a paper."""

from ..inference.cards import shipped_cards
from ..provenance import Provenance

_PAPER = "Eun et al. (Scientific Reports, 2020; doi:10.1038/s41598-020-69932-w)"


def methods_paragraph(made: Provenance, count: int | None = None) -> str:
    """How scans were denoised, in sentences to paste. It says only what the provenance records.

    Args:
        made: The provenance of a result.
        count: How many scans were denoised in this way, if that is known.

    Example:
        methods_paragraph(read_provenance("denoised.nii.gz"), 24)
    """
    subject = {None: "Images were", 1: "One scan was"}.get(count, f"A total of {count} scans were")
    version = f"version {made.software}" if made.software else "version not recorded"
    is_shipped = any(
        (card.name, card.short_checksum) == (made.model, made.weights) for card in shipped_cards()
    )
    origin = ", as shipped with the software" if is_shipped else ""
    checksum = f" (SHA-256 of the weights beginning {made.weights})" if made.weights else ""
    if made.is_matched:
        setting = "The sharpness and the noise of each result were matched to those of a reference scan. "
    elif made.strength is None:
        setting = ""
    elif made.strength == 1:
        setting = "The model was applied at full strength. "
    else:
        setting = (
            f"The strength was {made.strength:g}: each result is a weighted mean of the denoised image "
            f"({made.strength:g}) and the original ({1 - made.strength:g}). "
        )
    return (
        f"{subject} denoised with VesselWallDenoise ({version}), open-source software that builds on the "
        f'methods of {_PAPER}. We used the neural network model "{made.model}"{checksum}{origin}. {setting}'
        "The results kept the voxel grid and the intensity units of the original images."
    )
