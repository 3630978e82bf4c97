"""Halve a model's file: `python -m gen_policy.halve FROM TO`. Weights are stored in 16 bits, and still used in 32."""

import argparse
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def halve(model: onnx.ModelProto) -> None:
    for weights in model.graph.initializer:
        if weights.data_type == TensorProto.FLOAT:
            name, half = weights.name, f"{weights.name}.half"
            weights.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weights).astype(np.float16), half))
            model.graph.node.insert(0, helper.make_node("Cast", [half], [name], to=TensorProto.FLOAT))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m gen_policy.halve", description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("output", type=Path)
    paths = parser.parse_args()
    halved = onnx.load(paths.source)
    halve(halved)
    onnx.save(halved, paths.output)
