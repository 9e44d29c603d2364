"""The manual is true: its examples run, its links lead somewhere, and its options exist."""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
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


def blocks_of(page):
    """Each example's language and text."""
    found = re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.S)
    return [(language, textwrap.dedent(block)) for language, block in found]


def is_run(language, block):
    if language == "python":
        return "VesselWallDenoiseLogic" not in block  # these need Slicer, so Testing/Slicer runs them
    return language == "sh" and re.search(r"^vwdenoise ", block, re.M)


EXAMPLES = {name_of(page): [each for each in blocks_of(page) if is_run(*each)] for page in PAGES}
TUTORIALS = {name: blocks for name, blocks in EXAMPLES.items() if blocks and "/tutorials/" in name}
LONE_EXAMPLES = {
    f"{name}-{number}": block
    for name, blocks in EXAMPLES.items()
    for number, block in enumerate(blocks)
    if name not in TUTORIALS
}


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
def run(tmp_path, monkeypatch, capsys):
    """`run(language, block)` follows an example in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(language, block):
        if language == "python":
            done = subprocess.run([sys.executable, "-c", block], capture_output=True, text=True, check=False)
            assert done.returncode == 0, done.stderr
            return
        for line in re.findall(r"^vwdenoise (.*)", block.replace("\\\n", ""), re.M):
            words = shlex.split(line, comments=True)
            with pytest.raises(SystemExit) as end:
                app([*words, *SHORTER.get(words[0], ())])
            assert end.value.code == 0, line
            assert capsys.readouterr().out, line

    return run


@pytest.mark.parametrize("name", TUTORIALS)
def test_a_tutorial_runs_from_an_empty_folder(name, run):
    for language, block in TUTORIALS[name]:
        run(language, block)


@pytest.mark.parametrize("name", LONE_EXAMPLES)
def test_an_example_runs(name, run, files, tmp_path, dicom_series):
    language, block = LONE_EXAMPLES[name]
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    if "echoes" in block:
        dicom_series("dual_echo", tmp_path / "echoes")
    run(language, block)


@pytest.mark.parametrize(
    "block", [block for page in PAGES for language, block in blocks_of(page) if language == "toml"]
)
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


def options_of(command):
    return {flag for each in COMMANDS[command].params for flag in (*each.opts, *each.secondary_opts)}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_examples_that_are_not_run_use_real_options(page):
    for _, block in blocks_of(page):
        for command, rest in re.findall(r"^vwdenoise (\w+)(.*)", block.replace("\\\n", ""), re.M):
            assert set(re.findall(r" (--[\w-]+)", rest)) <= options_of(command)


def test_the_index_lists_every_page():
    listed = {CHECKOUT / "docs" / name for name in re.findall(r"\]\((.*?\.md)", text_of("README.md"))}
    assert listed == {page for page in PAGES if page.name != "README.md"}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_gives_every_option(name):
    section = text_of("reference/commands.md").split(f"\n## {name}\n")[1].split("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.M))
    assert set(re.findall(r"--[\w-]+", first_cells)) == {flag for flag in options_of(name) if "--" in flag}


@pytest.mark.parametrize("name", sorted(set(library.__all__) - {"Volume", "VesselWallDenoiseError"}))
def test_the_reference_gives_every_argument(name):
    (arguments,) = re.findall(rf"^\| `{name}` \| `(.*?)`", text_of("reference/python.md"), re.M)
    documented = re.findall(r"(?:^|, )(\w+)", arguments)
    assert documented == list(inspect.signature(getattr(library, name)).parameters)


def test_the_citation_and_the_changelog_give_this_version():
    assert f"version: {library.__version__}\n" in (CHECKOUT / "CITATION.cff").read_text("utf-8")
    assert f"## {library.__version__}\n" in (CHECKOUT / "CHANGELOG.md").read_text("utf-8")
