"""A stand-in for the onnx-mlir program, for a few elementwise operators.

A node named crash, hang or quit does that when its input starts with a negative number.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

if "--version" in sys.argv:
    print("onnx-mlir version 0.5.1, onnx version 1.19.0")
    sys.exit()

import onnx
from onnx import numpy_helper

FORMULAS = {"Add": "{} + {}", "Mul": "{} * {}", "Relu": "{0} > 0 ? {0} : 0", "Greater": "{} > {}"}
MISHAPS = {"crash": "abort();", "hang": "for (;;) pause();", "quit": "_exit(3);"}
TYPES = {1: "f32", 8: "string", 9: "i1"}


def signature(ports):
    def describe(port):
        kind = port.type.tensor_type
        if not kind.elem_type:
            sys.exit(f"error: '{port.name}' has no type")
        dims = [dim.dim_value or -1 for dim in kind.shape.dim]
        return {"type": TYPES[kind.elem_type], "dims": dims, "name": port.name}

    return [describe(port) for port in ports]


def statements(graph, inputs):
    names = {}

    def define(name, value):
        names[name] = f"v{len(names)}"
        return f"tensor *{names[name]} = {value};"

    for k, port in enumerate(signature(inputs)):
        yield define(port["name"], f"alias(in->items[{k}])")
        for axis, size in enumerate(port["dims"]):
            if size >= 0:
                yield f"if (v{k}->shape[{axis}] != {size}) return errno = EINVAL, NULL;"
    for k, weight in enumerate(graph.initializer):
        numbers = numpy_helper.to_array(weight).ravel().tolist()
        yield f"static float w{k}[] = {{{str(numbers)[1:-1]}}};"
        dims = "".join(f"{size}, " for size in weight.dims)
        shape = f"(int64_t[]){{{dims}0}}, {len(weight.dims)}"
        yield define(weight.name, f"omTensorCreate(w{k}, {shape}, FLOAT)")
    for node in graph.node:
        reads = [names[name] for name in node.input]
        if node.name in MISHAPS:
            yield f'if (at({reads[0]}, 0) < 0) {{ puts("last words"); {MISHAPS[node.name]} }}'
        if node.op_type in ("Identity", "Transpose"):
            view = "alias" if node.op_type == "Identity" else "transposed"
            yield define(node.output[0], f"{view}({reads[0]})")
            continue
        if node.op_type not in FORMULAS:
            sys.exit(f"error: failed to legalize operation 'onnx.{node.op_type}'")
        kind, c_type = ("BOOL", "char") if node.op_type == "Greater" else ("FLOAT", "float")
        yield define(node.output[0], f"like({reads[0]}, {kind})")
        made = names[node.output[0]]
        formula = FORMULAS[node.op_type].format(*(f"at({name}, i)" for name in reads))
        yield f"for (int i = 0; i < count({made}); i++) (({c_type} *){made}->data)[i] = {formula};"
    outputs = ", ".join(names[port.name] for port in graph.output)
    yield f"return omTensorListCreate((tensor *[]){{{outputs}}}, {len(graph.output)});"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("model")
    parser.add_argument("-o", required=True)
    parser.add_argument("-O", choices="0123")
    parser.add_argument("--march")
    parser.add_argument("--EmitLib", action="store_true")
    parser.add_argument("--parallel", action="store_true")
    parser.add_argument("--only-tagged", action="store_true")
    options = parser.parse_args()
    if log := os.environ.get("COMPILER_LOG"):
        Path(log).write_text(json.dumps(sys.argv[1:]))
    graph = onnx.load(options.model).graph
    weights = {weight.name for weight in graph.initializer}
    inputs = [port for port in graph.input if port.name not in weights]
    body = "\n".join(statements(graph, inputs))
    source = Path(__file__).with_name("runtime.c").read_text()
    tagged = f"_{Path(options.o).name.lower()}"
    for tag in [tagged] if options.only_tagged else ["", tagged]:
        source += f"list *run_main_graph{tag}(list *in) {{\n{body}\n}}\n"
        for side, ports in ("Input", inputs), ("Output", graph.output):
            text = json.dumps(json.dumps(signature(ports)))
            source += (
                f"const char *om{side}Signature{tag}(const char *entry) {{ return {text}; }}\n"
            )
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", f"{options.o}.so"]
    subprocess.run(command, input=source, text=True, check=True)


main()
