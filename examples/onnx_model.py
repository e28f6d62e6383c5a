"""Run an ONNX file on random inputs, and compare with ONNX's reference evaluator.

Usage: python examples/onnx_model.py [FILE.onnx]
Needs `pip install 'minimlir[torch]' onnx`. With no file, it makes a small network.
"""

import sys

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from torch_mlir import compiler_utils, ir
from torch_mlir.dialects.torch import register_dialect
from torch_mlir.extras import onnx_importer

import minimlir

rng = np.random.default_rng(0)


def small_network():
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 19]>
        classify (float[N, 1, 8, 8] images) => (float[N, 10] shares) {
            features = Conv(images, filters)
            active = Relu(features)
            flat = Flatten(active)
            scores = MatMul(flat, weights)
            shares = Softmax(scores)
        }""")
    for name, shape in {"filters": (4, 1, 3, 3), "weights": (144, 10)}.items():
        array = rng.normal(0, 0.3, shape).astype("f4")
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def to_linalg(model):
    register_dialect(context := ir.Context())
    info = onnx_importer.ModelInfo(onnx.shape_inference.infer_shapes(model, data_prop=True))
    module = info.create_module(context=context)
    onnx_importer.NodeImporter.define_function(info.main_graph, module.operation).import_all()
    steps = (
        "torch-onnx-to-torch-backend-pipeline, torch-backend-to-linalg-on-tensors-backend-pipeline"
    )
    compiler_utils.run_pipeline_with_repro_report(module, f"builtin.module({steps})", "Importing")
    return module


def random_input(type):
    shape = [dim.dim_value or 2 for dim in type.shape.dim]
    return rng.uniform(0, 2, shape).astype(onnx.helper.tensor_dtype_to_np_dtype(type.elem_type))


model = onnx.load(sys.argv[1]) if sys.argv[1:] else small_network()
compiled = minimlir.compile(to_linalg(model), fastmath=True)[model.graph.name]
print(compiled)

weights = {each.name for each in model.graph.initializer}
declared = [each for each in model.graph.input if each.name not in weights]
inputs = {each.name: random_input(each.type.tensor_type) for each in declared}
found, wanted = compiled(*inputs.values()), ReferenceEvaluator(model).run(None, inputs)
for ours, theirs in zip(found if wanted[1:] else [found], wanted, strict=True):
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)
print("The same as ONNX's reference.")
