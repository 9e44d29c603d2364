import json

import numpy as np
import pytest

from VesselWallDenoiseLib import Volume, write_volume
from VesselWallDenoiseLib.simulate.sample import vessel_phantom

pytest.importorskip("lightning")


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """Three small people, in the folders `fast` and `reference`."""
    folder = tmp_path_factory.mktemp("cohort")
    for index, name in enumerate(("Ann Lee", "Bo", "陳")):
        rng = np.random.default_rng(index)
        clean = vessel_phantom((24, 64, 64), rng)
        for kind, sigma in (("fast", 0.15), ("reference", 0.05)):
            write_volume(
                Volume(300 * (clean + rng.normal(0, sigma, clean.shape))), folder / kind / f"{name}.nrrd"
            )
    return folder


@pytest.fixture
def settings_file(tmp_path):
    def write(**settings):
        path = tmp_path / "settings.toml"
        path.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items()))
        return path

    return write


@pytest.fixture
def trained(cohort, settings_file, tmp_path):
    """`trained("wang", steps=3)` trains on the cohort, and gives the card."""
    from VesselWallDenoiseLib.training.run import train

    def run(method, preset="default", start=None, fast=None, **settings):
        fast = cohort / "fast" if method == "unsupervised" else fast
        file = settings_file(**{"validations": 1, **settings})
        return train(
            method,
            reference=cohort / "reference",
            fast=fast,
            out=tmp_path / "model",
            preset=preset,
            start=start,
            settings_file=file,
        )

    return run
