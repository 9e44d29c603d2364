"""Orthanc, a real PACS, for the length of a test."""

import io
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.request import ProxyHandler, build_opener

import numpy as np
from PIL import Image

LOOPBACK = "127.0.0.1"
ORTHANC = shutil.which("Orthanc") or shutil.which("Orthanc", path="/usr/sbin")
_PROMPT = os.environ | {"TCP_NODELAY": "1"}  # or DCMTK waits 40 ms after each file


@dataclass(frozen=True)
class Pacs:
    dicom_port: int
    http_port: int

    def send(self, folder, *options):
        """Store every file under `folder`, with the manual's command."""
        command = ["storescu", "-aet", "VWDENOISE", "-aec", "PACS", "--scan-directories", "--recurse"]
        subprocess.run(
            [*command, *options, LOOPBACK, str(self.dicom_port), folder], env=_PROMPT, check=True, timeout=60
        )

    def get(self, path):
        """An answer of Orthanc's REST API: JSON, or a picture as an array."""
        with build_opener(ProxyHandler({})).open(f"http://{LOOPBACK}:{self.http_port}/{path}") as answer:
            if answer.headers.get_content_type() == "image/png":
                return np.array(Image.open(io.BytesIO(answer.read())))
            return json.load(answer)


@contextmanager
def running_pacs(folder):
    """Orthanc 1.10 cannot choose the address that it listens on, so it is told to refuse other machines."""
    with socket.create_server((LOOPBACK, 0)) as one, socket.create_server((LOOPBACK, 0)) as other:
        pacs = Pacs(one.getsockname()[1], other.getsockname()[1])
    settings = {
        "StorageDirectory": str(folder),
        "SyncStorageArea": False,
        "HttpPort": pacs.http_port,
        "RemoteAccessAllowed": False,
        "DicomPort": pacs.dicom_port,
        "DicomAet": "PACS",
        "DicomCheckCalledAet": True,
        "DicomAlwaysAllowEcho": False,
        "DicomAlwaysAllowStore": False,
        "DicomCheckModalityHost": True,
        "DicomModalities": {"sender": ["VWDENOISE", LOOPBACK, 104]},
    }
    (folder / "orthanc.json").write_text(json.dumps(settings))
    with subprocess.Popen(
        [ORTHANC, f"--logfile={folder / 'log'}", folder / "orthanc.json"], env=_PROMPT
    ) as server:
        try:
            deadline = time.monotonic() + 60
            while not _answers(pacs):
                assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.05)
            yield pacs
        finally:
            server.kill()


def _answers(pacs):
    with suppress(OSError):
        return pacs.get("system")["DicomPort"] == pacs.dicom_port
    return False
