import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from VesselWallDenoiseLib import __version__
from VesselWallDenoiseLib.cli import app
from VesselWallDenoiseLib.cli.terminal import print_json
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.inference.cards import read_card
from VesselWallDenoiseLib.io import write_volume
from VesselWallDenoiseLib.provenance import MadeWith, Provenance
from VesselWallDenoiseLib.volume import Volume

SCAN = Volume(np.random.default_rng(0).normal(500, 40, (2, 4, 4)))


def printed(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_the_version_is_printed():
    assert printed("--version") == f"VesselWallDenoise {__version__}\n"


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha", "a"])
def test_every_image_names_the_version_and_a_result_its_model(tmp_path, name):
    for volume, words in (
        (SCAN, b""),
        (SCAN.as_denoised(SCAN.voxels, model="m", weights="0123abcd"), b"m@0123"),
    ):
        write_volume(volume, tmp_path / name, overwrite=True)
        header = next(filter(Path.is_file, tmp_path.rglob("*"))).read_bytes()
        assert __version__.encode() in header and words in header


def test_json_tables_and_pages_name_the_version_and_each_model(capsys):
    result = Provenance(model="site", weights="0123abcd", strength=0.5, software="0.1.9")
    made_with = MadeWith({"fast": Provenance(), "half": result, "again": result})
    print_json({"rows": []}, made_with)
    record = json.loads(capsys.readouterr().out)
    assert list(record) == ["format_version", "software", "models", "rows"]
    assert (record["software"], record["models"]["fast"]) == (__version__, None)
    assert list(record["models"]["half"].values()) == ["site", "0123abcd", 0.5, False, "0.1.9"]
    assert [made_with.columns(name)["model"] for name in ("fast", "half")] == [None, "site@0123abcd"]
    assert str(made_with) == f"VesselWallDenoise {__version__}, model site@0123abcd"


def test_the_methods_paragraph_says_what_the_header_records(tmp_path):
    def paragraph(**settings):
        made = {"model": "self-supervised", "weights": read_card("self-supervised").short_checksum} | settings
        write_volume(SCAN.as_denoised(SCAN.voxels, **made), tmp_path / "out.nii", overwrite=True)
        return printed("methods", tmp_path / "out.nii")

    assert all(words in paragraph() for words in (f"version {__version__}", "as shipped", "full strength"))
    assert "denoised image (0.7) and the original (0.3)" in paragraph(strength=0.7)
    assert "matched" in (text := paragraph(reference=SCAN)) and "strength" not in text
    assert "0123abcd" in (text := paragraph(weights="0123abcd")) and "shipped" not in text
    assert "not recorded" in printed("methods", Path(__file__).parents[1] / "released/note/half.nrrd")
    write_volume(SCAN, tmp_path / "scan.nii")
    with pytest.raises(InputError, match="no record"):
        printed("methods", tmp_path / "scan.nii")
