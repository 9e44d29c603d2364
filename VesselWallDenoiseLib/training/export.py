"""Write trained networks as the files of a model folder."""

import copy
import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
import safetensors.torch
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from ..inference.networks import ResidualUNet
from ..inference.runners import import_onnxruntime

_PROBE_SIDE = 32
_OPSET = 18
_RANGE_PERCENTILE = 99.985
"""Of unbounded features, which 8 bits must span. More coarsens every step, and less clips findings."""


def weights_file(networks: nn.ModuleDict) -> bytes:
    """In 16 bits, which halves the file. `networks` is rounded alike, so that its graphs agree with it."""
    weights = {
        name: tensor.half().contiguous() if tensor.ndim > 1 else tensor
        for name, tensor in networks.state_dict().items()
    }
    networks.load_state_dict(weights)
    return safetensors.torch.save(weights)


def _probe(kind: str) -> torch.Tensor:
    return torch.ones(2, 1, *(_PROBE_SIDE,) * (2 if kind == "slice" else 3))


def multiply_adds_per_voxel(kind: str, network: nn.Module) -> int:
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(_probe(kind))
    return counter.get_total_flops() // 2 // _probe(kind).numel()


def graph(kind: str, network: nn.Module, calibration: Sequence[np.ndarray]) -> bytes:
    """The ONNX graph, in int8 if there are `calibration` batches to set its ranges from."""
    if isinstance(network, ResidualUNet):
        network = copy.deepcopy(network)
        network.widen_head()
    buffer, probe = io.BytesIO(), _probe(kind)
    free = {axis: f"size{axis}" for axis in range(probe.ndim) if axis != 1}
    with warnings.catch_warnings(action="ignore"):  # the newer exporter records the source's paths
        torch.onnx.export(
            network,
            (probe,),
            buffer,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=_OPSET,
            input_names=["noisy"],
            output_names=["denoised"],
            dynamic_axes={"noisy": free, "denoised": free},
        )
    if not calibration:
        return buffer.getvalue()
    is_bounded = isinstance(network, ResidualUNet) and network.bounded
    return _in_int8(onnx.load_from_string(buffer.getvalue()), calibration, is_bounded)


def _learnt_ranges(model: onnx.ModelProto) -> dict[str, list[dict[str, np.ndarray]]]:
    """The range of each tensor that a bounded network clips, which is the range that it was trained for."""
    constants = {
        node.output[0]: onnx.numpy_helper.to_array(node.attribute[0].t)
        for node in model.graph.node
        if node.op_type == "Constant"
    }
    return {
        node.output[0]: [{"rmin": constants[node.input[1]], "rmax": constants[node.input[2]]}]
        for node in model.graph.node
        if node.op_type == "Clip" and ("/bound" in node.name or "/rectify" in node.name)
    }


def _in_int8(model: onnx.ModelProto, calibration: Sequence[np.ndarray], is_bounded: bool) -> bytes:
    import_onnxruntime()
    from onnxruntime import quantization

    class Batches(quantization.CalibrationDataReader):
        batches: Iterator[dict[str, np.ndarray]] = (
            {"noisy": np.ascontiguousarray(batch)} for batch in calibration
        )

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.batches, None)

    # The layers that see the image itself stay in float32.
    names = [node.name for node in model.graph.node]
    first = next(index for index, name in enumerate(names) if name.startswith(("/bound/", "/encoders")))
    last = names.index("/bound_estimate/Clip" if is_bounded else "/head/Conv")
    methods = quantization.CalibrationMethod
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(None):
        path = Path(folder) / "graph.onnx"
        logging.disable(logging.WARNING)  # the quantiser's advice is not for our users
        try:
            quantization.quantize_static(
                model,
                path,
                Batches(),
                nodes_to_quantize=names[first : last + 1],
                per_channel=True,
                reduce_range=True,  # 7-bit weights: the 16-bit sums of CPUs without VNNI cannot saturate
                activation_type=quantization.QuantType.QUInt8,
                calibrate_method=methods.MinMax if is_bounded else methods.Percentile,
                extra_options={
                    "CalibPercentile": _RANGE_PERCENTILE,
                    "TensorQuantOverrides": _learnt_ranges(model),
                },
            )
        finally:
            logging.disable(logging.NOTSET)
        quantised = onnx.load(path)
    return _without_unused_constants(quantised).SerializeToString()


def _without_unused_constants(model: onnx.ModelProto) -> onnx.ModelProto:
    """The bounds of each Clip that became a range are left over, and ONNX Runtime would warn of each."""
    used = {name for node in model.graph.node for name in node.input}
    for node in list(model.graph.node):
        if node.op_type == "Constant" and node.output[0] not in used:
            model.graph.node.remove(node)
    return model
