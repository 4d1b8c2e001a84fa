"""Each TFLite operator against LiteRT: on our engine, and converted, on ONNX Runtime."""

import re
from functools import partial

import numpy as np
import pytest
from flatbuffers import flexbuffers

import tflite_compound_cases  # noqa: F401 (It adds to CASES.)
import tflite_models as models
from harness import ROOT, assert_close
from tflite_cases import CASES, conv, dense

FORMS = {
    "q": partial(models.with_integers, dtype=np.int8),
    "u": partial(models.with_integers, dtype=np.uint8),
    "w": partial(models.with_integers, dtype=np.int16),
    "t": partial(models.with_integers, dtype=np.int8, per_channel=False),
    "n": partial(models.with_integers, dtype=np.int8, most=7),
    "d": models.with_dynamic_range,
    "e": partial(models.with_dynamic_range, per_channel=False),
    "h": models.with_float16,
}


def built(name):
    net = models.Net()
    CASES[name][1](net)
    return net


def expected(net):
    """Of LiteRT's reference kernels, but for the operators where those are missing or at fault."""
    last, *_, custom = net.operators[-1]
    if last == "LOCAL_RESPONSE_NORMALIZATION":  # Its window there lacks the last channel.
        return models.run_litert(net, models.OPTIMIZED)
    try:
        want = models.run_litert(net)
    except (RuntimeError, ValueError):
        want = models.run_litert(net, models.OPTIMIZED)
    if last == "TFLite_Detection_PostProcess":  # It leaves the rows after the last uninitialized.
        *lists, count = want.values()
        for rows in lists:
            rows[:, int(count[0]) * flexbuffers.Loads(custom)["max_classes_per_detection"] :] = 0
    return want


def assert_agrees(net, got, want):
    """Bytes may be off by one step, and int16, where LiteRT uses tables, by 1/4096 of the range."""
    assert [name for name in got if not name.endswith("_next")] == list(want)
    for tensor, (name, y) in zip(net.outputs, want.items(), strict=True):
        if tensor.scale is None:
            assert_close({name: got[name]}, {name: y})
        else:
            assert (got[name].dtype, got[name].shape) == (y.dtype, y.shape)
            assert np.abs(got[name].astype(int) - y).max() <= (16 if y.dtype == np.int16 else 1)


def check(net, folder, *options, feeds=None):
    want = expected(net)
    for got in models.both_results(
        models.written(net, folder), feeds or net.named_feeds(), *options
    ):
        assert_agrees(net, got, want)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (" " in name)) for name in CASES]
)
def test_as_built(name, tmp_path):
    check(built(name), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "form"), [(name, form) for name in CASES for form in CASES[name][0] if form in FORMS]
)
def test_quantized(name, form, tmp_path):
    check(FORMS[form](built(name)), tmp_path)


def has_rank(name, ranks):
    return any(feed.ndim in ranks for feed in built(name).feeds)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in CASES if has_rank(name, [4])])
def test_with_channels_first(name, tmp_path):
    net = FORMS["q"](built(name)) if "q" in CASES[name][0] else built(name)
    feeds = {k: x.transpose(0, 3, 1, 2) if x.ndim == 4 else x for k, x in net.named_feeds().items()}
    check(net, tmp_path, "--nchw", feeds=feeds)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name in CASES if has_rank(name, range(2, 9)) and "F" not in CASES[name][0]]
)
def test_with_open_sizes(name, tmp_path):
    net = built(name)
    for tensor in net.inputs:
        if len(tensor.shape) > 1:
            tensor.signature = [-1] * (len(tensor.shape) - 1) + [tensor.shape[-1]]
    check(net, tmp_path)


def test_every_operator_has_a_case_and_is_in_the_manual():
    sources = "".join(path.read_text() for path in (ROOT / "src/tools/tflite").glob("*.c"))
    ours = set(re.findall(r'(?:\{|EACH\()"(?:custom )?([A-Z]\w+)", [a-z]', sources)) - {"TFLite"}
    tested = {
        operator[0]
        for net in map(built, CASES)
        for graph in (net, *net.subgraphs)
        for operator in graph.operators
    }
    assert len(ours) > 140
    assert ours - tested == {  # These are in test_tflite.py.
        "RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL", "Convolution2DTransposeBias",
    }  # fmt: skip
    assert ours - set(re.findall(r"\w+", (ROOT / "docs/tflite.md").read_text())) == set()


def random_step(net, x, shape):
    """One more operator that has to mind the order in which `x` is held, and its shape."""
    random, rank = net.random, len(shape)
    axis, choice = int(random.integers(rank)), random.integers(9)
    if choice == 0 and rank == 4:
        return conv(net, x, 3, channels=shape[3]), [*shape[:3], 3]
    if choice == 1:
        perm = random.permutation(rank).tolist()
        return net.op("TRANSPOSE", x, perm), [shape[i] for i in perm]
    if choice == 2 and rank > 1:
        return net.op("SUM", x, [axis], options="Reducer"), shape[:axis] + shape[axis + 1 :]
    if choice == 3:
        other = net.x(*[size if random.random() < 0.7 else 1 for size in shape[axis:]])
        return net.op("SUB", other, x, options="Sub"), shape
    if choice == 4 and rank < 5 and np.prod(shape) < 500:
        y = net.op("PACK", x, net.op("ABS", x), options="Pack", axis=axis, valuesCount=2)
        return y, [*shape[:axis], 2, *shape[axis:]]
    if choice == 5:
        depth = int(np.prod(shape[axis:]))
        return dense(net, x, depth), [int(np.prod(shape[:axis])), 7]
    if choice == 6 and rank < 5:
        return net.op("EXPAND_DIMS", x, axis), [*shape[:axis], 1, *shape[axis:]]
    new, left = [], int(np.prod(shape))
    for _ in range(random.choice([1, 2, 3, 3])):
        new.append(int(random.choice([size for size in range(1, 9) if left % size == 0])))
        left //= new[-1]
    return net.op("RESHAPE", x, [*new, -1]), [*new, left]


@pytest.mark.parametrize("seed", range(10))
def test_random_chains(seed, tmp_path):
    net, results = models.Net(seed), []
    for _ in range(8):
        shape = net.random.integers(1, 5, 4).tolist()
        x = conv(net, net.x(*shape), shape[3], channels=shape[3])
        if seed % 2:
            net.inputs[-1].signature = [-1, *shape[1:]]
        for _ in range(6):
            x, shape = random_step(net, x, shape)
        results.append(x)
    net.outputs = results
    check(net, tmp_path)
