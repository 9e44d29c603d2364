"""Small trees of scans, and batches over them that need no network."""

import re
from types import SimpleNamespace

import numpy as np

from VesselWallDenoiseLib.io import write_volume
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.workflows.batch import Batch

NAMES = ["a.nrrd", "site 2/b.v1.nii.gz", "site 2/患者/series"]
SERIES_FOLDER = re.compile(r"/series-\d+-[0-9a-f]{8}$")


class Halver:
    """In a model's place, so that each output can be traced to its input exactly."""

    def __init__(self, name="halver", weights="0123abcd"):
        self.card = SimpleNamespace(name=name, short_checksum=weights, checksum=weights * 8)
        self.references = []

    def __call__(self, volume, *, strength, match, progress):
        self.references.append(match and match.provenance.source_files[0].name)
        card = self.card
        return volume.as_denoised(
            volume.voxels / 2,
            model=card.name,
            weights=card.short_checksum,
            strength=strength,
            reference=match,
        )


def add_scan(path, seed=0):
    voxels = np.random.default_rng([seed, len(path.name)]).normal(250, 20, (4, 16, 16)).astype(np.int16) * 2
    write_volume(Volume(voxels), path, overwrite=True)


def reports(tree, output=None, denoiser=None, **options):
    batch = Batch(tree, output or tree.with_name("out"), **options)
    return list(batch.run(batch.scans(), denoiser or Halver()))


def run(*arguments, **options):
    """Each scan's reason, or else its status, by its name without the folder of a series."""
    found = reports(*arguments, **options)
    return {SERIES_FOLDER.sub("", each.name.as_posix()): each.reason or each.status.value for each in found}
