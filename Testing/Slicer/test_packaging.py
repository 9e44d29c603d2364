"""The module as Slicer finds it: in a checkout, and in what CMake installs."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
MODULE = CHECKOUT / "VesselWallDenoise"
NOT_IN_SLICER = (
    "isal",
    "matplotlib",
    "nibabel",
    "nrrd",
    "onnx",
    "pandas",
    "psutil",
    "rich",
    "skimage",
    "torch",
    "typer",
)
# These occur only in messages and examples.
QUOTED = {"getModuleLogic", "getNode", "loadMarkups", "pip_install"}

# Like Slicer's macro, it refuses a missing file and ships only what lies below the calling folder.
SLICER_CONFIG = """
set(Slicer_USE_FILE ${CMAKE_CURRENT_LIST_DIR}/Nothing.cmake)
set(Slicer_EXTENSION_GENERATE_CONFIG ${Slicer_USE_FILE})
set(Slicer_EXTENSION_CPACK ${Slicer_USE_FILE})
macro(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(file ${MY_SCRIPTS} ${MY_RESOURCES})
    if(NOT IS_ABSOLUTE ${file} AND NOT file MATCHES "^[.][.]/")
      get_filename_component(folder ./${file} DIRECTORY)
      install(FILES ${file} DESTINATION ${folder})
    endif()
  endforeach()
endmacro()
"""

SELF_TEST = """
import sys, pathlib
from Testing.Slicer.rig.application import Application
application = Application(*map(pathlib.Path, sys.argv[1:]))
assert not {"VesselWallDenoiseUI.logic", "scipy"} & set(sys.modules), "Slicer's start would wait"
assert sys.modules["VesselWallDenoiseLib"].__file__.startswith(sys.argv[2])
sys.excepthook = lambda *error: print("Escaped:", *error)
application.is_testing = True
application.open_module()
application.module.VesselWallDenoiseTest().runTest()
assert not {"onnxruntime", "radiomics"} & set(sys.modules)
assert not list(application.temporary_path.iterdir()), "the self-test left files behind"
application.close_module()
print("Passed", flush=True)
"""


def files_in(folder):
    found = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {file for file in found if not any(part.startswith((".", "__pycache__")) for part in file.parts)}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    if not shutil.which("cmake") or not shutil.which("c++"):
        pytest.skip("CMake or a compiler is not installed")
    folder = tmp_path_factory.mktemp("extension")
    (folder / "SlicerConfig.cmake").write_text(SLICER_CONFIG)
    (folder / "Nothing.cmake").touch()
    configure = ["-S", CHECKOUT, "-B", folder / "build", f"-DSlicer_DIR={folder}"]
    for arguments in (configure, ["--install", folder / "build", "--prefix", folder / "qt-scripted-modules"]):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    return folder / "qt-scripted-modules"


def test_cmake_installs_every_file_of_the_module_and_the_library_with_the_weights(installed):
    library = {"VesselWallDenoiseLib" / file for file in files_in(CHECKOUT / "VesselWallDenoiseLib")}
    assert files_in(installed) == library | files_in(MODULE) - {Path("CMakeLists.txt")}
    assert list(installed.rglob("*.onnx"))


def test_the_self_test_passes_in_the_installed_extension_beside_another_copy_of_the_library(
    application, installed, tmp_path
):
    command = [sys.executable, "-c", SELF_TEST, tmp_path, installed]
    (absent := tmp_path / "absent").mkdir()
    for name in NOT_IN_SLICER:
        (absent / f"{name}.py").write_text("raise ModuleNotFoundError(__name__)")
    environment = os.environ | {"PYTHONPATH": f"{CHECKOUT}{os.pathsep}{absent}"}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert run.stdout.endswith("Passed\n"), run.stderr
    assert "Escaped" not in run.stdout


def test_dropping_the_checkout_on_slicer_finds_exactly_one_module():
    candidates = [file for file in CHECKOUT.glob("*/*.py") if not file.with_name("__init__.py").exists()]
    modules = [
        (file, node.name)
        for file in candidates
        for node in ast.parse(file.read_bytes()).body
        if isinstance(node, ast.ClassDef) and "ScriptedLoadableModule" in map(ast.unparse, node.bases)
    ]
    assert modules == [(MODULE / "VesselWallDenoise.py", "VesselWallDenoise")]
    assert list(MODULE.glob("*.py")) == [MODULE / "VesselWallDenoise.py"]
    assert not list(CHECKOUT.glob("*.py"))
    assert (MODULE / "Resources" / "Icons" / "VesselWallDenoise.svg").is_file()


def test_the_index_entry_agrees_with_cmake_and_the_module(application):
    cmake = (CHECKOUT / "CMakeLists.txt").read_text("utf-8")
    stated = dict(re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', cmake))
    (project,) = re.findall(r"^project\((\w+)\)", cmake, re.MULTILINE)
    entry = json.loads((CHECKOUT / f"{project}.json").read_text("utf-8"))
    assert "slicer-extension-catalog-entry-schema" in entry["$schema"]
    assert [entry["category"]] == application.module_info.categories
    assert (entry["build_dependencies"] or ["NA"]) == stated["DEPENDS"].split()
    assert entry["scm_url"] == stated["HOMEPAGE"] + ".git"
    for address in (stated["ICONURL"], *stated["SCREENSHOTURLS"].split()):
        assert entry["scm_url"].split("/")[-1].removesuffix(".git") in address.split("/")
        assert CHECKOUT.joinpath(*address.split("/")[-2:]).is_file()


def test_after_reload_the_panel_follows_the_scene(user, sample_files):
    user.application.reload_module()
    scan = user.load(sample_files / "fast.nrrd")
    assert user.panel.scans.scanSelector.currentNode() is scan


def test_the_module_uses_only_the_parts_of_slicer_util_that_slicer_5_10_has():
    from Testing.Slicer.rig.audited import UTIL

    used = {
        name
        for file in MODULE.rglob("*.py")
        for name in re.findall(r"slicer\.util\.(\w+)", file.read_text("utf-8"))
    }
    assert used - QUOTED == set(UTIL.split())
