"""Run a model's networks: ONNX Runtime on the CPU, torch on a GPU."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from importlib.util import find_spec
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from ..errors import InputError, MissingPackageError, ModelError
from ..numerics.cores import usable_cores
from .cards import WEIGHTS_FILE, ModelCard, graph_file

DEVICES = ("auto", "cpu", "cuda", "mps")
_GPU_PAYS_FROM = 3e12
"""Multiply-adds. A smaller job ends on the CPU before torch has loaded and woken a GPU (about 5 s)."""
_PROBE_NOISE = 0.15

log = logging.getLogger(__name__)


class Runner(Protocol):
    def __call__(self, network: str, batch: np.ndarray, heartbeat: Callable[[], None]) -> np.ndarray:
        """Run the network named `network`. `heartbeat` is called meanwhile, and may raise to cancel."""


def import_onnxruntime() -> ModuleType:
    """ONNX Runtime with its telemetry, which is on by default, switched off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class OnnxRunner:
    def __init__(self, card: ModelCard) -> None:
        self._graphs = {network: card.read(graph_file(network)) for network in card.networks}
        self._sessions: dict[str, Any] = {}

    def __call__(self, network: str, batch: np.ndarray, heartbeat: Callable[[], None]) -> np.ndarray:
        onnxruntime = import_onnxruntime()
        if network not in self._sessions:
            options = onnxruntime.SessionOptions()
            options.enable_mem_pattern = False  # it would hold a second copy of the working memory
            if usable_cores() < (os.cpu_count() or 1):  # left alone, it pins threads to cores outside ours
                options.intra_op_num_threads = usable_cores()
            options.add_session_config_entry("session.force_spinning_stop", "1")
            self._sessions[network] = onnxruntime.InferenceSession(
                self._graphs[network], options, providers=["CPUExecutionProvider"]
            )
        run_options = onnxruntime.RunOptions()
        run_options.log_severity_level = 4  # a cancelled run is no error
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self._sessions[network].run, None, {"noisy": batch}, run_options)
            try:
                heartbeat()
                while wait([running], timeout=0.1).not_done:
                    heartbeat()
            finally:
                run_options.terminate = True
        return running.result()[0]


class TorchRunner:
    def __init__(self, card: ModelCard, device: str) -> None:
        from .networks import load_networks

        self.device = device
        self._networks = load_networks(card).to(device).eval()

    def __call__(self, network: str, batch: np.ndarray, heartbeat: Callable[[], None]) -> np.ndarray:
        import torch

        heartbeat()
        with torch.inference_mode():
            return self._networks[network](torch.from_numpy(batch).to(self.device)).cpu().numpy()


def available_gpus() -> list[str]:
    if not find_spec("torch"):
        return []
    import torch

    return [
        name
        for name, backend in (("cuda", torch.cuda), ("mps", torch.backends.mps))
        if backend.is_available()
    ]


class DeviceChooser:
    """Picks the runner for each job, and with `auto` goes back to the CPU if the GPU fails."""

    def __init__(self, card: ModelCard, device: str) -> None:
        if device not in DEVICES:
            raise InputError(f"There is no device {device!r}. Give {', '.join(DEVICES)}.")
        self._card, self._device = card, device
        card.read(WEIGHTS_FILE)  # a damaged model is refused now, whichever device is chosen later
        self._cpu = OnnxRunner(card)
        self._gpu: TorchRunner | None = None
        self._checked: set[str] = set()
        self.last_used = "cpu"
        """The device that ran the latest batch."""
        if device in ("cuda", "mps"):
            if not find_spec("torch"):
                raise MissingPackageError(
                    f"The device {device} needs torch. Install the `train` extra, or use cpu."
                )
            if device not in available_gpus():
                raise ModelError(f"torch finds no {device} device. Use the device cpu.")

    def runner(self, network: str, voxel_count: int) -> Runner:
        work = voxel_count * self._card.networks[network]["multiply_adds_per_voxel"]
        if self._device == "cpu" or (self._device == "auto" and not self._gpu and work < _GPU_PAYS_FROM):
            self.last_used = "cpu"
            return self._cpu
        return self._run_on_gpu

    def _run_on_gpu(self, network: str, batch: np.ndarray, heartbeat: Callable[[], None]) -> np.ndarray:
        heartbeat()
        try:
            if self._device != "cpu" and not self._gpu:
                gpus = available_gpus() if self._device == "auto" else [self._device]
                if gpus:
                    self._gpu = TorchRunner(self._card, gpus[0])
            if self._gpu:
                self._check_against_cpu(self._gpu, network, batch)
                self.last_used = self._gpu.device
                return self._gpu(network, batch, lambda: None)
        except (RuntimeError, AssertionError, OSError, ImportError) as error:  # what broken drivers raise
            reason = str(error).partition("\n")[0]
            if self._device != "auto":
                raise ModelError(
                    f"The {self._device} device failed ({reason}). Use the device cpu."
                ) from error
            log.warning("The GPU failed (%s). Finishing on the CPU.", reason)
        self._device, self._gpu, self.last_used = "cpu", None, "cpu"
        return self._cpu(network, batch, heartbeat)

    def _check_against_cpu(self, gpu: Runner, network: str, batch: np.ndarray) -> None:
        """Some drivers return wrong values without an error (pytorch issue 141780)."""
        if network in self._checked:
            return
        block = np.random.default_rng(0).normal(1, _PROBE_NOISE, (1, 1, *(32,) * (batch.ndim - 2)))
        ours, theirs = (run(network, block.astype(np.float32), lambda: None) for run in (self._cpu, gpu))
        if not np.sqrt(np.mean((ours - theirs) ** 2)) < 0.2 * _PROBE_NOISE:
            raise RuntimeError("its result differs from the CPU's")
        self._checked.add(network)
