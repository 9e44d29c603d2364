"""The manual is true: its examples run, its links lead somewhere, and its options exist."""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import VesselWallDenoiseLib as library
from VesselWallDenoiseLib.cli import app
from VesselWallDenoiseLib.simulate.sample import sample_scan

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
COMMANDS = typer.main.get_command(app).commands
# Later options win, so these only shorten the work.
SHORTER = {"train": ["--minutes", "0.01"], "simulate": ["--subjects", "3"], "study": ["--squares", "6"]}


def text_of(name):
    return (CHECKOUT / "docs" / name).read_text("utf-8")


def name_of(page):
    return page.relative_to(CHECKOUT).with_suffix("").as_posix()


def blocks(language):
    return [
        pytest.param(block, id=f"{name_of(page)}-{number}")
        for page in PAGES
        for number, block in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S))
        if language != "sh" or re.search(r"^vwdenoise ", block, re.M)
        if "VesselWallDenoiseLogic" not in block  # these need Slicer, so Testing/Slicer runs them
    ]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the examples suppose that the reader has."""
    folder = tmp_path_factory.mktemp("files")
    for seed in range(3):
        sample = sample_scan(seed, (16, 64, 64))
        library.write_volume(sample.fast, folder / "fast" / f"{seed}.nrrd")
        library.write_volume(sample.reference, folder / "long" / f"{seed}.nrrd")
    for name in ("scan.nii.gz", "fast.nrrd", "export", "cohort/one.nrrd"):
        library.write_volume(sample.fast, folder / name)
    library.write_volume(sample.reference, folder / "long.nrrd")
    library.write_volume(sample.truth, folder / "denoised.nrrd")
    library.write_volume(sample.labels, folder / "rois" / "labels.nrrd")
    return folder


@pytest.fixture
def workspace(block, files, tmp_path, monkeypatch, request):
    folder = shutil.copytree(files, tmp_path / "reader")
    if "echoes" in block:
        request.getfixturevalue("dicom_series")("dual_echo").rename(folder / "echoes")
    monkeypatch.chdir(folder)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return folder


@pytest.mark.parametrize("block", blocks("sh"))
def test_the_commands_run(block, workspace, capsys):
    for line in re.findall(r"^vwdenoise (.*)", block, re.M):
        words = shlex.split(line, comments=True)
        with pytest.raises(SystemExit) as end:
            app([*words, *SHORTER.get(words[0], ())])
        assert end.value.code == 0, line
        assert capsys.readouterr().out, line


@pytest.mark.parametrize("block", blocks("python"))
def test_the_programs_run(block, workspace):
    run = subprocess.run([sys.executable, "-c", block], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("block", blocks("toml"))
def test_the_settings_are_accepted(block, tmp_path):
    from VesselWallDenoiseLib.training.settings import read_settings

    (file := tmp_path / "settings.toml").write_text(block)
    assert read_settings("self-supervised", "default", file, minutes=None, fine_tuning=False).seed == 1


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in (re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_gives_every_option(name):
    section = text_of("reference/commands.md").split(f"\n## {name}\n")[1].split("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.M))
    options = " ".join(flag for each in COMMANDS[name].params for flag in (*each.opts, *each.secondary_opts))
    assert set(re.findall(r"--[\w-]+", first_cells)) == set(re.findall(r"--[\w-]+", options))


@pytest.mark.parametrize("name", sorted(set(library.__all__) - {"Volume", "VesselWallDenoiseError"}))
def test_the_reference_gives_every_argument(name):
    (arguments,) = re.findall(rf"^\| `{name}` \| `(.*?)`", text_of("reference/python.md"), re.M)
    documented = re.findall(r"(?:^|, )(\w+)", arguments)
    assert documented == list(inspect.signature(getattr(library, name)).parameters)


def test_the_citation_and_the_changelog_give_this_version():
    assert f"version: {library.__version__}\n" in (CHECKOUT / "CITATION.cff").read_text("utf-8")
    assert f"## {library.__version__}\n" in (CHECKOUT / "CHANGELOG.md").read_text("utf-8")
