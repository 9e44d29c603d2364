"""Read one person's scans, refuse those that are not hers, and place the others on her fast scan."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .. import measure
from ..errors import InputError
from ..inference.cards import fingerprint
from ..io import read_volume
from ..io.formats import image_extension
from ..io.magnitude import check_magnitude
from ..measure.geometry.scans import REFERENCE, Scan
from ..volume import Volume
from .cohort import PersonFiles
from .measures.acquisition import describe_acquisition
from .person_results import PersonResults
from .plan import INPUT

logger = logging.getLogger(__name__)


def read_scans(
    measured: PersonResults, person: PersonFiles, studied: Mapping[str, str]
) -> tuple[dict[str, Scan], dict[str, str]]:
    """The scans that come from files, each placed on the fast one, and their fingerprints."""
    fast = read_volume(person.fast)
    measured.fingerprint = fingerprint(fast)
    refuse_copy(measured, studied)
    if not np.nan_to_num(fast.voxels).any():
        raise InputError("The fast scan is blank. Export it again.")
    check_magnitude(fast)
    scans, fingerprints = {INPUT: Scan(fast)}, {INPUT: measured.fingerprint}

    def add(name: str, volume: Volume) -> None:
        own = fingerprint(volume)
        if same := [each for each in (INPUT, REFERENCE) if fingerprints.get(each) == own]:
            raise InputError(f"The {name} holds the same voxels as the {same[0]}. Give a separate scan.")
        scan, fingerprints[name] = Scan(volume, measure.align(fast, volume)), own
        is_version = name != REFERENCE and _is_on_grid(scan, scans[INPUT])
        scans[name] = replace(scan, original=fast) if is_version else scan

    if person.reference:
        add(REFERENCE, read_volume(person.reference))
    for name, path in person.compared.items():
        volume = None
        try:
            add(name, volume := read_volume(path))
        except InputError as reason:
            cause = str(reason).replace("The reference", "It", 1).replace(f"The {name}", "It", 1)
            if volume is None and not image_extension(path):  # scanners put patients' names in file names
                logger.warning("%s", reason)
                cause = "It cannot be read as one volume."
            measured.refused.append(f"the image of {name} was not used. {cause}")
    for name, scan in scans.items():
        is_acquired = name in (INPUT, REFERENCE)
        measured.acquisitions.append(
            {"volume": name} | describe_acquisition(scan.volume, has_own_noise=is_acquired)
        )
        if is_acquired and (warning := scan.volume.provenance.earlier_denoising):
            measured.notes.append(f"The {name}: {warning}")
    if long := scans.get(REFERENCE):
        keys = ("shift_mm", "rotation_degrees", "gain", "anatomy_correlation")
        measured.facts |= {key: getattr(long.alignment, key) for key in keys}
    return scans, fingerprints


def refuse_copy(measured: PersonResults, studied: Mapping[str, str]) -> None:
    """Raise InputError if her fast scan is another person's. `studied` gives people by their fingerprints."""
    if (twin := studied.get(measured.fingerprint, measured.person)) != measured.person:
        raise InputError(f"These scans are a copy of those of {twin}. Keep each person once.")


def _is_on_grid(scan: Scan, fast: Scan) -> bool:
    return scan.shape == fast.shape and np.allclose(scan.to_world, fast.to_world, atol=1e-2)
