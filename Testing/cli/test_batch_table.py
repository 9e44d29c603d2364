import csv
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from Testing.batches import NAMES, Halver, add_scan, reports, run
from Testing.scanner import write_classic
from VesselWallDenoiseLib import __version__, check_scan, read_volume, write_volume
from VesselWallDenoiseLib.cli import app
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.simulate.sample import sample_scan
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.workflows import batch as batch_module
from VesselWallDenoiseLib.workflows.batch import Batch


def table(folder):
    with (folder / "vwdenoise-batch.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert len({(row["source"], row["series"]) for row in rows}) == len(rows)
    return {row["source"]: row for row in rows}


def statuses(folder):
    return {source: row["status"] for source, row in table(folder).items()}


def test_each_scan_has_a_row_that_says_what_was_done(tree, tmp_path):
    (tree / "bad.nii").write_bytes(b"cut")
    (tree / "notes.txt").touch()
    write_volume(Volume(np.ones((2, 4, 4))), tree / "mask.nii")
    start = datetime.now(UTC).timestamp()
    run(tree, strength=0.5)
    rows = table(out := tmp_path / "out")
    assert statuses(out) == dict.fromkeys(NAMES, "denoised") | {"bad.nii": "failed", "mask.nii": "left out"}
    assert re.match(r"INPUT_DIR.bad\.nii is damaged", rows["bad.nii"]["reason"])
    assert "mask" in rows["mask.nii"]["reason"] and not rows["mask.nii"]["output"]
    for name in NAMES:
        row, scan = rows[name], read_volume(tree / name)
        np.testing.assert_array_equal(read_volume(out / row["output"]).voxels * 2, scan.voxels)
        assert (row["model"], row["model_checksum"], row["strength"]) == ("halver", "0123abcd" * 8, "0.5")
        assert (row["source_checksum"], row["software"]) == (scan.checksum(), __version__)
        assert datetime.fromisoformat(row["finished"]).timestamp() > start - 3 and float(row["seconds"]) >= 0
    assert "A total of 3 scans" in (out / "vwdenoise-methods.txt").read_text()


def test_a_rerun_changes_only_the_rows_of_what_changed(tree, tmp_path):
    (tree / "bad.nii").write_bytes(b"cut")
    (tree / "worse.nii").write_bytes(b"cut")
    (tree / NAMES[2] / "IM00002.dcm").rename(tmp_path / "slice")
    run(tree)
    first = table(out := tmp_path / "out")
    for options in ({}, {"strength": 0.5}, {"series": "a.nrrd"}, {"include": ("a.*",)}):
        run(tree, **options)
        assert table(out) == first, options

    add_scan(tree / "bad.nii")
    (tree / "worse.nii").unlink()
    (tmp_path / "slice").rename(tree / NAMES[2] / "IM00002.dcm")
    run(tree)
    assert statuses(out) == dict.fromkeys([*NAMES, "bad.nii"], "denoised")
    assert table(out)["a.nrrd"] == first["a.nrrd"]

    run(tree, strength=0.5, include=("a.*",), overwrite=True)
    (out / "bad.nii").unlink()
    run(tree, include=("site 2",))
    assert [row["strength"] for row in table(out).values()] == ["0.5", "1.0", "1.0"]
    assert re.findall("One scan|2 scans", (out / "vwdenoise-methods.txt").read_text()) == [
        "One scan",
        "2 scans",
    ]


def test_the_table_is_made_again_from_the_results_alone(tree, tmp_path):
    run(tree)
    first = table(out := tmp_path / "out")
    shutil.rmtree(out / ".vwdenoise")
    assert set(run(tree).values()) == {"already done"}
    assert table(out) == {source: row | {"seconds": ""} for source, row in first.items()}


@settings(max_examples=6, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.integers(2, 6), st.booleans())
def test_shards_that_run_at_once_add_up_to_one_table(tmp_path_factory, count, were_deleted):
    tree, names = tmp_path_factory.mktemp("shards") / "in", [f"{number}.nrrd" for number in range(7)]
    for name in names:
        add_scan(tree / name)
    if were_deleted:
        run(tree)
        for name in names:
            (tree.with_name("out") / name).unlink()
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(lambda index: run(tree, shard=(index + 1, count)), range(count)))
    assert statuses(tree.with_name("out")) == dict.fromkeys(names, "denoised")


def test_a_shard_that_ends_while_another_writes_the_table_is_not_lost(tree, tmp_path, monkeypatch):
    def write_late(folder, rows, write=batch_module.write_summary):
        monkeypatch.undo()
        run(tree, shard=(2, 2))
        write(folder, rows)

    monkeypatch.setattr(batch_module, "write_summary", write_late)
    run(tree, shard=(1, 2))
    assert statuses(tmp_path / "out") == dict.fromkeys(NAMES, "denoised")


def test_a_run_that_is_stopped_lists_what_it_wrote(tree, tmp_path):
    def stop(share):
        if share > 0.5:
            raise KeyboardInterrupt

    batch = Batch(tree, out := tmp_path / "out")
    with pytest.raises(KeyboardInterrupt):
        list(batch.run(batch.scans(), Halver(), stop))
    assert statuses(out) == dict.fromkeys(NAMES[:2], "denoised")
    (journal,) = (out / ".vwdenoise").iterdir()
    journal.write_bytes(journal.read_bytes()[:-20])  # as by a power cut
    run(tree)
    assert statuses(out) == dict.fromkeys(NAMES, "denoised")


def test_names_stay_text_and_nothing_of_the_patient_is_written(tmp_path):
    tree, out = tmp_path / "Doe's scans", tmp_path / "out"
    for folder, header in {"p1": {}, "p2": {"Modality": "CT"}, "p3": {}}.items():
        (tree / folder).mkdir(parents=True)
        write_classic(tree / folder, SeriesDescription="T1 (Jane Doe)", **header)
    (tree / "p3" / "0004_e1.dcm").unlink()
    (tree / "letter to Doe.pdf").touch()
    add_scan(tree / "=1+1, &amp; {{7}}.nii")
    for options in ({"series": "2"}, {"check": True}):
        reports(tree, **options)
        for file in [*out.glob("vwdenoise-*"), *out.glob(".vwdenoise/*")]:
            assert not re.search("Doe|Jane|20200102|" + re.escape(tmp_path.name), file.read_text("utf-8"))
    assert statuses(out) == {
        "'=1+1, &amp; {{7}}.nii": "denoised",
        "p1": "denoised",
        "p2": "left out",
        "p3": "failed",
    }
    assert table(out)["p2"]["reason"] == "series #3: It is a CT series, by its header."
    assert "=1+1, &amp;amp; {{7}}.nii" in (out / "vwdenoise-check.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["*.NRRD"], [0]),
        (["**/a.nrrd", "b.v?.*"], [0, 1]),
        (["site 2"], [1, 2]),
        (["./site 2\\患者/"], [2]),
        (["site*/**/IM00001.dcm"], [2]),
        (["site", "nrrd"], []),
    ],
)
def test_include_narrows_a_tree(tree, tmp_path, patterns, expected):
    (tree / "bad.nii").write_bytes(b"cut")
    assert run(tree, include=tuple(patterns)) == {NAMES[index]: "denoised" for index in expected}
    assert (tmp_path / "out").exists() == bool(expected)
    assert all(len(read_volume(tmp_path / "out" / NAMES[index]).voxels) == 4 for index in expected)


def test_the_check_adds_its_figures_and_a_page_with_the_worst_first(tmp_path, monkeypatch):
    def command(*options):
        return (
            CliRunner().invoke(app, ["batch", str(tree), str(out), *options], catch_exceptions=False).stdout
        )

    monkeypatch.setattr("signal.signal", lambda *_: None)
    tree, out, truth = tmp_path / "in", tmp_path / "out", sample_scan(shape=(16, 48, 48)).truth
    for name, noise in {"a.nrrd": 0.03, "b.nrrd": 0.25, "c.nrrd": 0.08}.items():
        grain = np.random.default_rng(0).normal(0, noise * np.median(truth.voxels), (2, *truth.voxels.shape))
        write_volume(truth.with_voxels(np.hypot(truth.voxels + grain[0], grain[1])), tree / name)
    with pytest.raises(InputError, match=r"no scan that matches 'z\*'"):
        command("--include", "z*")
    command("--include", "a*")
    assert "snr" not in table(out)["a.nrrd"] and not (out / "vwdenoise-check.html").exists()
    assert "vwdenoise-check.html" in command("--check")

    rows, page = table(out), (out / "vwdenoise-check.html").read_text("utf-8")
    assert re.findall(r"\w\.nrrd", page) == ["b.nrrd", "c.nrrd", "a.nrrd"]
    assert f"{__version__}, model self-supervised@" in page
    alone = check_scan(read_volume(tree / "b.nrrd"))
    assert float(rows["b.nrrd"]["snr"]) == pytest.approx(alone.snr)
    assert rows["b.nrrd"]["cautions"] == " ".join(alone.cautions)
    monkeypatch.delattr("VesselWallDenoiseLib.check.scan.ScanCheck")  # so a second check would fail
    for options in ([], ["--check"]):
        command(*options)
        assert table(out) == rows
