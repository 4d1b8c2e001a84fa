"""What the tests of quantized operators share."""

import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
from onnx import helper

from harness import (
    assert_close,
    instruction_sets,
    make_model,
    onnxlab,
    run_onnxlab,
    saved,
)

BYTES = [np.uint8, np.int8]
F32 = np.float32


def run_with_archives(model, feeds, *args, isa=None):
    with tempfile.TemporaryDirectory() as name:
        given, made = Path(name, "in.npz"), Path(name, "out.npz")
        np.savez(given, **feeds)
        onnxlab("run", saved(model, Path(name)), "--inputs", given, "-o", made, *args, isa=isa)
        with np.load(made) as results:
            return dict(results)


class Cases:
    """Independent nodes in one model, so that one run checks them all."""

    def __init__(self, seed=0, opset=21):
        self.rng, self.opset = np.random.default_rng(seed), opset
        self.nodes, self.feeds, self.weights, self.outputs, self.want = [], {}, {}, [], {}

    def ints(self, dtype, *shape):
        info = ml_dtypes.iinfo(dtype)
        return np.asarray(self.rng.integers(int(info.min), int(info.max) + 1, shape)).astype(dtype)

    def scales(self, *shape, size=0.02):
        return np.asarray(self.rng.uniform(size / 2, size, shape), F32)

    def floats(self, *shape):
        return self.rng.standard_normal(shape).astype(F32)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def node(self, op, *inputs, fed=None, **attrs):
        """Arrays are weights or inputs, by chance unless `fed` lists the inputs' positions."""
        name, names = f"{op}_{len(self.nodes)}", []
        weights_only = self.pick(True, False)
        for k, value in enumerate(inputs):
            if value is None or isinstance(value, str):
                names.append(value or "")
                continue
            names.append(f"{name}_in{k}")
            is_fed = k in fed if fed is not None else k == 0 or not weights_only
            (self.feeds if is_fed else self.weights)[names[-1]] = np.asarray(value)
        self.nodes.append(helper.make_node(op, names, [name], **attrs))
        return name

    def add(self, op, *inputs, want=None, **attrs):
        self.outputs.append(self.node(op, *inputs, **attrs))
        self.want[self.outputs[-1]] = want

    def microsoft(self, op, *inputs, **attrs):
        self.add(op, *inputs, domain="com.microsoft", **attrs)

    def model(self):
        model = make_model(self.nodes, self.feeds, self.outputs, self.weights, self.opset)
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
        return model

    def runs(self):
        """Hundreds of arrays travel more quickly in one archive, if it can hold their types."""
        arrays = [*self.feeds.values(), *self.want.values()]
        narrow = any(a is not None and a.dtype.kind == "V" for a in arrays)
        run, model = run_onnxlab if narrow else run_with_archives, self.model()
        yield run(model, self.feeds, "--no-optimize", "--threads", 1)
        for isa in instruction_sets():
            yield run(model, self.feeds, "--threads", 3, isa=isa)

    def check(self, share=0.0):
        for got in self.runs():
            assert_close(got, self.want, share)

    def check_steps(self, want, share=0.02):
        """A float rounding may move a few elements over a tie, by one step."""
        for got in self.runs():
            for name, expected in want.items():
                assert (got[name].dtype, got[name].shape) == (expected.dtype, expected.shape), name
                error = np.abs(got[name].astype(int) - expected)
                assert error.max(initial=0) <= 1, name
                assert error.sum() <= 1 + share * error.size, name


def saturate(steps, zero):
    info = ml_dtypes.iinfo(zero.dtype)
    return np.clip(np.rint(steps) + zero.astype(F32), info.min, info.max).astype(zero.dtype)


def centred(x, zero):
    return x.astype(np.int64) - (0 if zero is None else zero.astype(np.int64))
