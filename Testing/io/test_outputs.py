import os
import subprocess
import sys
from pathlib import Path

import pytest

from VesselWallDenoiseLib.errors import OutputError
from VesselWallDenoiseLib.io import atomic_write, atomic_write_folder, read_volume, write_volume

posix_only = pytest.mark.skipif(os.name != "posix", reason="Needs links, signals or resource limits")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_failure_leaves_the_earlier_outputs_and_nothing_else(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "card").write_text("old")
    (tmp_path / "table.csv").write_text("old")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "table.csv", overwrite=True) as draft:
        draft.write_text("new")
        raise KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt), atomic_write_folder(tmp_path / "model", overwrite=True) as draft:
        (draft / "card").write_text("new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == before


def test_a_folder_is_replaced_only_if_it_is_an_earlier_result(tmp_path):
    def write(text):
        with atomic_write_folder(tmp_path / "model", overwrite=True) as draft:
            (draft / "card").write_text(text)

    write("first")
    write("second")
    (tmp_path / "model" / "thesis.tex").write_text("mine")
    with pytest.raises(OutputError, match="not an earlier result"):
        write("third")
    assert (tmp_path / "model" / "card").read_text() == "second"
    assert (tmp_path / "model" / "thesis.tex").read_text() == "mine"


@pytest.mark.parametrize("name", ["a.nrrd", "series"])
def test_a_rename_that_is_refused_for_a_moment_loses_nothing(oblique, tmp_path, monkeypatch, name):
    def refused_once(rename):
        refusals = [PermissionError(13, "Access is denied")]

        def call(*paths):
            if refusals:
                raise refusals.pop()
            return rename(*paths)

        return call

    write_volume(oblique, tmp_path / name)
    for function in ("rename", "replace"):
        monkeypatch.setattr(os, function, refused_once(getattr(os, function)))
    write_volume(oblique.with_voxels(oblique.voxels[:3]), tmp_path / name, overwrite=True)
    assert len(read_volume(tmp_path / name).voxels) == 3
    assert list(tmp_path.iterdir()) == [tmp_path / name]


def test_a_draft_is_no_longer_than_a_long_name(tmp_path):
    path = tmp_path / "a long name for a scan.nii.gz"
    with atomic_write(path) as draft:
        draft.touch()
        assert len(str(draft)) <= len(str(path)) and draft.name.endswith(".nii.gz")


def test_a_name_taken_during_the_work_is_not_overwritten(tmp_path):
    with pytest.raises(OutputError, match="already exists"), atomic_write(tmp_path / "a") as draft:
        draft.write_text("ours")
        (tmp_path / "a").write_text("theirs")
    assert (tmp_path / "a").read_text() == "theirs"


@pytest.mark.parametrize("name", ["a.nrrd", "series"])
def test_an_existing_output_needs_overwrite(oblique, tmp_path, name):
    write_volume(oblique, tmp_path / name)
    shorter = oblique.with_voxels(oblique.voxels[:3])
    with pytest.raises(OutputError, match="already exists"):
        write_volume(shorter, tmp_path / name)
    write_volume(shorter, tmp_path / name, overwrite=True)
    assert len(read_volume(tmp_path / name).voxels) == 3


@posix_only
def test_an_input_is_never_replaced_under_any_name(oblique, tmp_path):
    for name in ("a.nrrd", "study/series"):
        write_volume(oblique, tmp_path / name)
    (tmp_path / "link.nrrd").symlink_to("a.nrrd")
    (tmp_path / "hard.nrrd").hardlink_to(tmp_path / "a.nrrd")
    (tmp_path / "linked").symlink_to("study/series")
    before = contents(tmp_path)
    for source, outputs in {
        "a.nrrd": ["a.nrrd", "link.nrrd", "hard.nrrd", "study/../a.nrrd"],
        "study/series": ["study/series", "linked", "study"],
    }.items():
        for output in outputs:
            with pytest.raises(OutputError, match="never replaced"):
                write_volume(read_volume(tmp_path / source), tmp_path / output, overwrite=True)
    assert contents(tmp_path) == before


def test_a_scanners_series_is_never_replaced(oblique, dicom_series):
    with pytest.raises(OutputError, match="not an earlier result"):
        write_volume(oblique, dicom_series("classic"), overwrite=True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.mhd", r"\.mha"),
        ("a.png", "Cannot write a .png"),
        ("a.mgz", "Cannot write a .mgz"),
        ("a.nii.gx", "Cannot write a .gx"),
        ("a.nrd", "Cannot write a .nrd"),
        ("a.nii,gz", "Cannot write a .nii,gz"),
        ("file/a.nii", "Cannot write"),
    ],
)
def test_names_that_cannot_be_written_are_explained(oblique, tmp_path, name, cause):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match=cause):
        write_volume(oblique, tmp_path / name)
    assert list(tmp_path.iterdir()) == [tmp_path / "file"]


@posix_only
@pytest.mark.parametrize("room", [100, 1500])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha", "series"])
def test_a_full_disk_leaves_the_earlier_output(oblique, tmp_path, name, room):
    import resource

    write_volume(oblique, tmp_path / name)
    before = contents(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OutputError, match=r"^Cannot write [^\n]* free space[^\n]*$"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            write_volume(oblique, tmp_path / name, overwrite=True)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


@posix_only
def test_a_kill_leaves_no_output_and_the_next_run_clears_the_draft(oblique, tmp_path):
    code = """if True:
        import os, sys
        from VesselWallDenoiseLib.io import atomic_write_folder
        with atomic_write_folder(sys.argv[1]) as draft:
            (draft / "IM00001.dcm").write_text("half")
            os.kill(os.getpid(), 9)
    """
    output = tmp_path / "series"
    assert (
        subprocess.run([sys.executable, "-c", code, output], cwd=Path(__file__).parents[2]).returncode == -9
    )
    assert [path.name[0] for path in tmp_path.iterdir()] == ["."]
    write_volume(oblique, output)
    assert list(tmp_path.iterdir()) == [output]
