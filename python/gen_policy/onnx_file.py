"""Makes the one ONNX file that `evaluate`, `uci` and `match` take."""

import io
import warnings
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.jit import TracerWarning  # type: ignore[attr-defined]
from torch.onnx import symbolic_helper, utils

from .checks import some_rows
from .folder import InputError
from .loader import Batch, Loader
from .student import Contract, Student, outputs_of

MOST_BYTES = 1 << 30
OPSET = 17


class Usual(nn.Module):
    """Gives the outputs of a user's network the form that docs/players.md asks for."""

    def __init__(self, network: nn.Module, pad_to: int | None) -> None:
        super().__init__()
        self.network, self.pad_to = network, pad_to

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        if inputs.dim() == 2:
            tokens = inputs
            if self.pad_to:
                # The network is causal, so padding changes nothing before it.
                tokens = torch.cat([inputs, inputs.new_zeros(inputs.size(0), self.pad_to)], 1)[:, : self.pad_to]
            return (outputs_of(self.network, tokens)[0][:, inputs.size(1) - 1].float(),)
        logits, *values = outputs_of(self.network, inputs)
        return logits.float(), *(value.flatten().float() for value in values)


def rms_norm(graph: Any, x: Any, shape: Any, weight: Any, epsilon: Any) -> Any:  # noqa: ANN401
    """The exporter does not know nn.RMSNorm."""
    axes = range(-len(symbolic_helper._get_const(shape, "is", "normalized_shape")), 0)
    small = torch.finfo().eps if epsilon.node().mustBeNone() else symbolic_helper._get_const(epsilon, "f", "eps")
    squares = graph.op("ReduceMean", graph.op("Mul", x, x), axes_i=list(axes))
    x = graph.op(
        "Div", x, graph.op("Sqrt", graph.op("Add", squares, graph.op("Constant", value_t=torch.tensor(small))))
    )
    return x if weight.node().mustBeNone() else graph.op("Mul", x, weight)


def traced(network: nn.Module, contract: Contract) -> onnx.ModelProto:
    file, sizes = io.BytesIO(), {name: free for name, (_, free) in contract.inputs.items()} | contract.outputs
    with warnings.catch_warnings():
        # The newer exporter is many times slower, and writes the paths of the source files into the model.
        warnings.simplefilter("ignore", DeprecationWarning)
        # `usual_model` finds out for itself whether a size has become a constant.
        warnings.simplefilter("ignore" if isinstance(network, Usual) else "default", TracerWarning)
        # That is about a recurrent layer's first state, which gets the batch's size unless the network fixes it.
        warnings.filterwarnings("ignore", "Exporting a model to ONNX with a batch_size other than 1")
        utils.register_custom_op_symbolic("aten::rms_norm", rms_norm, OPSET)
        try:
            torch.onnx.export(
                network.eval(),
                tuple(example for example, _ in contract.inputs.values()),
                file,  # type: ignore[arg-type]
                input_names=list(contract.inputs),
                output_names=list(contract.outputs),
                dynamic_axes=sizes,
                opset_version=OPSET,
                dynamo=False,
            )
        except RuntimeError as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"The network cannot be written as ONNX ({cause}). Use other operations.") from error
        finally:
            utils.unregister_custom_op_symbolic("aten::rms_norm", OPSET)
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {f"gen_policy.{key}": value for key, value in contract.metadata.items()})
    return model


def usual_model(network: nn.Module, vocabulary: str, batch: Batch, context: int | None) -> onnx.ModelProto:
    """Tracing turns `len(x)` and Python's branches into constants. Two inputs then give two graphs.

    Such a network gets a fixed length, or a batch of 1, which is slower to run but right.
    """
    metadata = {"encoding": "moves" if context else "board", "vocabulary": vocabulary}
    if context:
        metadata["context_length"] = str(context)
        examples, names = [some_rows(batch["tokens"], 3)[:, :2], torch.full((3, 3), 3)], ["policy"]
    else:
        examples = [some_rows(batch["board"], 3, first) for first in (0, 3)]
        names = ["policy", "value"][: len(outputs_of(network, examples[0]))]
    for is_batched in True, False:
        free = {0: "batch"} if is_batched else {}
        for pad_to in (None, context) if context else (None,):
            models = []
            for example, rows in zip(examples, (2, 3) if is_batched else (1, 1), strict=True):
                inputs = {"input": (example[:rows], free | ({1: "length"} if context else {}))}
                models.append(traced(Usual(network, pad_to), Contract(metadata, inputs, dict.fromkeys(names, free))))
            first, second = (model.graph for model in models)
            if first.node == second.node and first.initializer == second.initializer:
                return models[0]
    raise InputError(
        "The network cannot be written as ONNX, since its Python code depends on the input's values. "
        "Use torch.where in place of `if`, and no `.item()`."
    )


def onnx_bytes(network: nn.Module, loader: Loader, batch: Batch, context: int | None) -> bytes:
    network.cpu().eval()
    if sum(weights.nbytes for weights in network.parameters()) > MOST_BYTES:
        raise InputError("The network's weights take over 1 GiB, which is the most that a model may have. Use fewer.")
    contract = network.contract if isinstance(network, Student) else None
    vocabulary = loader.manifest["vocabulary"]["name"]
    model = traced(network, contract) if contract else usual_model(network, vocabulary, batch, context)
    # By this, `evaluate` knows the rows that the model has learned.
    parents = [folder.manifest["parent"]["manifest_sha256"] for folder in loader.folders if "parent" in folder.manifest]
    model.metadata_props.add(key="gen_policy.trained_on", value=" ".join(parents))
    return bytes(model.SerializeToString())
