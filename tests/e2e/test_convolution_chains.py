"""Convolutions at the sizes where the engine leaves the plain way: Winograd's tiles, the unrolled
depthwise windows, and layers that run together a band of rows at a time."""

import numpy as np
import pytest
from onnx import helper

from harness import assert_close, instruction_sets, make_model, run_onnxlab, run_ort


class Network:
    def __init__(self, seed, shape):
        self.rng = np.random.default_rng(seed)
        self.x = self.rng.standard_normal(shape, dtype=np.float32)
        self.nodes, self.weights = [], {}
        self.last, self.channels = "x", shape[1]

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def weight(self, *shape, scale=1.0):
        name = f"w{len(self.weights)}"
        self.weights[name] = np.float32(scale * self.rng.standard_normal(shape))
        return name

    def add(self, op, *inputs, **attrs):
        self.last = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [self.last], **attrs))
        return self.last

    def convolve(self, filters, window, group=1, **attrs):
        depth = self.channels // group
        weights = self.weight(filters, depth, *window, scale=(depth * np.prod(window)) ** -0.5)
        bias = self.pick([], [self.weight(filters)])
        self.channels = filters
        return self.add("Conv", self.last, weights, *bias, group=group, **attrs)

    def activate(self):
        x = self.last
        match self.pick("none", "Relu", "HardSwish", "SiLU", "scaled"):
            case "SiLU":
                self.add("Mul", x, self.add("Sigmoid", x))
            case "scaled":
                self.add("Mul", x, self.weight(self.channels, *[1] * (self.x.ndim - 2)))
            case "Relu" | "HardSwish" as op:
                self.add(op, x)

    def model(self):
        return make_model(self.nodes, {"x": self.x}, [self.last], self.weights)

    def check(self, seed):
        """Results match ONNX Runtime's, and are the same for any number of threads."""
        model, feeds = self.model(), {"x": self.x}
        isa = instruction_sets()[seed % len(instruction_sets())]
        alone = run_onnxlab(model, feeds, "--threads", 1, isa=isa)
        assert_close(alone, run_ort(model, feeds), share=1e-5)
        assert_close(run_onnxlab(model, feeds, "--threads", 3, isa=isa), alone, share=0)


def dense_network(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(6, rng.choice([12, 45]), 2) if seed % 5 else [rng.integers(40, 400)]
    net = Network(seed, [rng.integers(1, 3), rng.choice([16, 27, 64, 150]), *sizes])
    window = [3] * len(sizes)
    start = net.convolve(net.pick(24, 64, 141), window, pads=rng.integers(0, 3, 2 * len(sizes)))
    net.activate()
    net.convolve(net.channels, window, pads=[1] * 2 * len(sizes))
    net.add(net.pick("Add", "Mul"), net.last, start)
    net.activate()
    return net


@pytest.mark.parametrize("seed", range(20))
def test_dense_windows_of_three(seed):
    dense_network(seed).check(seed)


@pytest.mark.parametrize("seed", range(12))
def test_nan_and_infinity_reach_only_their_windows(seed):
    sizes = [[7, 7], [6, 22], [23, 30], [90]][seed % 4]
    net = Network(seed, [2, 96, *sizes])
    net.x.flat[net.rng.integers(net.x.size, size=3)] = [np.nan, np.inf, -np.inf]
    net.convolve(83, [3] * len(sizes), pads=[1] * 2 * len(sizes))
    net.check(seed // 4)


@pytest.mark.parametrize("seed", range(24))
def test_depthwise_windows(seed):
    rng = np.random.default_rng(seed)
    size, stride = [(3, 1), (3, 2), (5, 1), (5, 2), (7, 1), (9, 1)][seed % 6]
    net = Network(seed, [rng.integers(1, 3), rng.choice([5, 16, 179]), *rng.integers(9, 34, 2)])
    pads = rng.integers(0, size // 2 + 1, 4)
    net.convolve(net.channels, [size] * 2, net.channels, strides=[stride] * 2, pads=pads)
    net.activate()
    net.check(seed // 6)


def inverted_residuals(seed):
    rng = np.random.default_rng(seed)
    net = Network(seed, [rng.integers(1, 4), rng.choice([3, 16]), *rng.integers(50, 90, 2)])
    for _ in range(2):
        size, dilation = net.pick(1, 1, 3), net.pick(1, 1, 2)
        net.convolve(net.pick(40, 72), [size] * 2, pads=[size // 2] * 4)
        net.activate()
        size, strides = net.pick(3, 5), net.pick([1, 1], [2, 2], [3, 1])
        window = {"strides": strides, "pads": rng.integers(0, size, 4)}
        if net.pick(True, True, False):
            net.convolve(net.channels, [size] * 2, net.channels, dilations=[dilation] * 2, **window)
        else:
            net.add(net.pick("MaxPool", "AveragePool"), net.last, kernel_shape=[size] * 2, **window)
        net.activate()
        if net.pick(True, False, False):
            maps = net.last
            gate = net.add("Sigmoid", net.add("GlobalAveragePool", maps))
            net.add("Mul", *net.pick([maps, gate], [gate, maps]))
        net.convolve(net.pick(8, 24, 50), [1, 1])
    return net


@pytest.mark.parametrize("seed", range(24))
def test_large_maps_between_layers(seed):
    inverted_residuals(seed).check(seed)


@pytest.mark.parametrize("seed", range(16))
def test_few_filters(seed):
    rng = np.random.default_rng(seed)
    groups = rng.choice([1, 1, 3])
    net = Network(seed, [2, groups * rng.choice([13, 32]), *rng.integers(14, 30, 2)])
    window, dilations = net.pick([3, 3], [1, 7], [4, 2]), net.pick([1, 1], [1, 2])
    net.convolve(groups * (1 + seed % 7), window, groups, dilations=dilations, pads=[1, 0, 2, 1])
    net.activate()
    net.check(seed // 2)


@pytest.mark.parametrize("seed", range(12))
def test_small_groups(seed):
    rng = np.random.default_rng(seed)
    groups = rng.choice([3, 8, 45])
    net = Network(seed, [2, groups * [2, 4, 8][seed % 3], *rng.integers(5, 20, 2)])
    net.convolve(net.channels, [3, 3], groups, strides=[net.pick(1, 2)] * 2, pads=[1, 0, 1, 1])
    net.activate()
    net.check(seed // 3)
