"""The first-run install, with real pip and a folder of wheels in place of the network."""

import json
import shutil
import zipfile

import pytest

from VesselWallDenoiseLib.inference.cards import shipped_cards


@pytest.fixture
def wheels(user, tmp_path, monkeypatch):
    """Denoising needs a package that is not installed. `wheels(...)` makes it available."""
    from VesselWallDenoiseUI.jobs import packages

    monkeypatch.setitem(packages.FOR_DENOISING, "firstrun", "firstrun>=1")
    monkeypatch.syspath_prepend(tmp_path / "site")
    settings = {
        "NO_INDEX": "1",
        "FIND_LINKS": tmp_path,
        "TARGET": tmp_path / "site",
        "CONFIG_FILE": "/dev/null",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))

    def publish(name, version, requires=""):
        info = f"{name}-{version}.dist-info"
        with zipfile.ZipFile(tmp_path / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", "")
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")

    return publish


def test_it_asks_once_installs_only_what_is_missing_and_goes_on_to_denoise(user, application, scan, wheels):
    wheels("firstrun", "1.0")
    user.click(user.panel.denoise.denoiseButton, answers=[True])
    assert len(user.workspace.results) == 1
    user.click(user.panel.denoise.denoiseButton, wait=False)
    (question,) = application.dialogs.asked
    assert "firstrun>=1" in question
    assert "onnxruntime" not in question


def test_the_self_tests_command_installs_without_a_question(user, application, scan, wheels):
    wheels("firstrun", "1.0")
    application.is_testing = True
    user.click(user.panel.denoise.denoiseButton)
    assert len(user.workspace.results) == 1


def test_a_no_installs_nothing(user, scan, wheels, tmp_path):
    wheels("firstrun", "1.0")
    user.click(user.panel.denoise.denoiseButton, answers=[False])
    assert "Nothing was installed" in user.reads()
    assert not (tmp_path / "site").exists()


def test_without_a_network_it_names_the_package_and_how_to_install_it_from_a_file(user, scan, wheels):
    user.click(user.panel.denoise.denoiseButton, answers=[True])
    assert "Could not install firstrun>=1" in user.reads()
    assert "'--find-links'" in user.reads()


def test_it_would_rather_fail_than_replace_slicers_numpy(user, scan, wheels, tmp_path):
    wheels("firstrun", "1.0", "Requires-Dist: numpy>=99\n")
    wheels("numpy", "99.0")
    user.click(user.panel.denoise.denoiseButton, answers=[True])
    assert "Could not install" in user.reads()
    assert not (tmp_path / "site" / "numpy.py").exists()


def test_a_wang_model_asks_for_pywavelets_and_the_shipped_ones_do_not(
    user, logic, scan, tmp_path, monkeypatch
):
    from VesselWallDenoiseUI.jobs import packages

    folder = shutil.copytree(shipped_cards()[0].folder, tmp_path / "wang")
    card = json.loads((folder / "card.json").read_text())
    (folder / "card.json").write_text(json.dumps(card | {"reconstruction": {"iterations": 1}}))
    monkeypatch.setattr(packages, "isInstalled", lambda module: module != "pywt")
    logic.denoise(scan).cancel()
    user.click(user.panel.denoise.folderButton, answers=[folder])
    user.click(user.panel.denoise.denoiseButton, answers=[False])
    assert "This step needs PyWavelets" in user.reads()
