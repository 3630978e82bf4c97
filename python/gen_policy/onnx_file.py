"""Writes a student as the one ONNX file that `evaluate`, `uci` and `match` take."""

import warnings
from pathlib import Path

import onnx
import torch

from .student import Student


def write_onnx(student: Student, path: Path) -> None:
    sizes = {name: free for name, (_, free) in student.inputs.items()} | student.outputs
    with warnings.catch_warnings():
        # The newer exporter is many times slower, and writes the paths of the source files into the model.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            student.cpu().eval(),
            tuple(example for example, _ in student.inputs.values()),
            path,
            input_names=list(student.inputs),
            output_names=list(student.outputs),
            dynamic_axes=sizes,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load(path, format="protobuf")
    onnx.helper.set_model_props(model, {f"gen_policy.{key}": value for key, value in student.metadata.items()})
    onnx.save(model, path, format="protobuf")
