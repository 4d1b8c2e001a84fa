"""What maths_cases.py cannot hold: randomness, repeated runs, text, large inputs and refusals."""

import ml_dtypes
import numpy as np
import pytest
from onnx import helper, numpy_helper

from harness import (
    assert_close,
    instruction_sets,
    make_model,
    onnxlab_json,
    refusal,
    run_onnxlab,
    run_ort,
    saved,
    write_tensors,
)

RNG = np.random.default_rng(0)


def one_node(op, inputs, outputs=1, opset=26, **attrs):
    feeds = {f"x{k}": np.asarray(x) for k, x in enumerate(inputs)}
    names = [f"y{k}" for k in range(outputs)]
    return make_model(
        [helper.make_node(op, feeds, names, **attrs)], feeds, names, opset=opset
    ), feeds


def run(op, *inputs, options=(), isa=None, **attrs):
    return list(run_onnxlab(*one_node(op, inputs, **attrs), *options, isa=isa).values())


def test_a_seed_gives_numpys_numbers_and_the_same_bits_everywhere():
    shape = [7, 301]
    for op, attrs, want in [
        (
            "RandomUniform",
            {"low": -2.0, "high": 6.0},
            np.random.RandomState(5).uniform(-2, 6, shape),
        ),
        ("RandomNormal", {"mean": 1.0, "scale": 3.0}, np.random.RandomState(5).normal(1, 3, shape)),
    ]:
        runs = [
            run(
                op, shape=shape, dtype=11, seed=5.0, isa=isa, options=["--threads", k + 1], **attrs
            )[0]
            for k, isa in enumerate(instruction_sets())
        ]
        np.testing.assert_allclose(runs[0], want, rtol=0, atol=1e-13)
        assert all(np.array_equal(y, runs[0]) for y in runs)
        for dtype in (np.float32, np.float16):
            (like,) = run(op + "Like", np.zeros(shape, dtype), seed=5.0, **attrs)
            np.testing.assert_array_equal(like, want.astype(dtype), strict=True)
    assert (
        len({run("RandomUniform", shape=[1], seed=s)[0].item() for s in (0.0, 0.5, -1.0, 1e20)})
        == 4
    )


def test_with_no_seed_each_node_and_each_run_differs():
    nodes = [helper.make_node("RandomNormal", [], [name], shape=[8]) for name in "ab"]
    model = make_model(nodes, {}, ["a", "b"])
    draws = [y.tobytes() for _ in range(2) for y in run_onnxlab(model, {}).values()]
    assert len(set(draws)) == 4


def test_with_no_seed_each_turn_of_a_loop_differs():
    """The body is bound once, so this is a second run of the same steps."""
    nodes = [
        helper.make_node("RandomUniform", [], ["draw"], shape=[4]),
        helper.make_node("Identity", ["going"], ["still_going"]),
    ]
    inputs = {"turn": np.int64(0), "going": np.True_}
    body = make_model(nodes, inputs, ["still_going", "draw"]).graph
    loop = helper.make_node("Loop", ["turns", ""], ["draws"], body=body)
    draws = run_onnxlab(make_model([loop], {}, ["draws"], {"turns": np.int64(5)}), {})["draws"]
    assert len(np.unique(draws, axis=0)) == 5


def assert_frequencies(counts, chances, total):
    assert np.all(abs(counts - chances * total) <= 5 * np.sqrt(total * chances * (1 - chances)))


def test_bernoulli_and_multinomial_follow_their_distributions():
    chances, total = np.float32([0, 0.01, 0.19, 0, 0.5, 0.3, 0]), 20000
    (flips,) = run("Bernoulli", np.tile([*chances, 1], (total, 1)), dtype=9, seed=1.0)
    assert flips.dtype == np.bool_
    assert_frequencies(flips.sum(0), np.append(chances, 1), total)
    with np.errstate(divide="ignore"):
        scores = np.log([chances, chances[::-1]]) + np.float32([[0], [1000]])
    (picks,) = run("Multinomial", scores, sample_size=total, seed=1.0)
    assert picks.dtype == np.int32
    for row, want in zip(picks, [chances, chances[::-1]], strict=True):
        assert_frequencies(np.bincount(row, minlength=7), want, total)


def test_dropout_in_training_scales_what_its_mask_keeps():
    x = RNG.standard_normal((100, 200)).astype(np.float32)
    y, mask = run("Dropout", x, np.float32(0.75), True, outputs=2, seed=3)
    assert_frequencies(mask.sum(), 0.25, x.size)
    np.testing.assert_array_equal(y, x * mask * 4)


@pytest.mark.parametrize("options", [[], ["--no-optimize"]], ids=["optimized", "as_written"])
def test_sizes_follow_the_data_from_one_run_to_the_next(tmp_path, options):
    node = helper.make_node
    nodes = [
        node("Relu", ["x"], ["r"]),
        node("NonZero", ["r"], ["where"]),
        node("Transpose", ["where"], ["tuples"]),
        node("GatherND", ["r", "tuples"], ["picked"]),
        node("Unique", ["picked"], ["values", "", "inverse", "counts"]),
        node("Greater", ["counts", "one"], ["repeats"]),
        node("Compress", ["values", "repeats"], ["repeated"]),
        node("Neg", ["picked"], ["negated"]),
        node("ScatterND", ["r", "tuples", "negated"], ["flipped"]),
    ]
    outputs = ["where", "inverse", "repeated", "flipped", "r"]
    model = make_model(nodes, {"x": (np.float32, [4, 6])}, outputs, {"one": np.int64(1)})
    saved(model, tmp_path)
    for k, high in enumerate([5, 5, 0, 20, 2, 0, 0, 5]):
        feeds = {"x": RNG.integers(-3, high + 1, (4, 6)).astype(np.float32)}
        write_tensors(tmp_path / f"test_data_set_{k}", "input", feeds)
        write_tensors(tmp_path / f"test_data_set_{k}", "output", run_ort(model, feeds))
    assert onnxlab_json("test", tmp_path, *options)["passed"] == 1


@pytest.mark.parametrize("shape", [(1, 1001, 300), (3, 700, 101), (7, 30001, 1)])
def test_compressing_on_several_threads(shape):
    x, flags = RNG.standard_normal(shape, np.float32), RNG.random(shape[1] - 1) < 0.5
    got = run_onnxlab(*one_node("Compress", [x, flags], axis=1), "--threads", "4")
    np.testing.assert_array_equal(got["y0"], np.compress(flags, x, axis=1))


def test_scattering_leaves_its_input_as_it_was():
    nodes = [
        helper.make_node("Neg", ["x"], ["n"]),
        helper.make_node("ScatterElements", ["n", "order", "n"], ["y"]),
    ]
    feeds = {"x": np.arange(5, dtype=np.float32), "order": np.int64([4, 0, 1, 2, 3])}
    model = make_model(nodes, feeds, ["y"])
    assert_close(run_onnxlab(model, feeds), run_ort(model, feeds))


def test_strings_are_sorted_picked_and_moved():
    words = np.array(["pear", "", "é", "pea", "pear", "", "Zoo"], object)
    want = np.unique(words, return_index=True, return_inverse=True, return_counts=True)
    for got, expected in zip(run("Unique", words, outputs=4), want, strict=True):
        np.testing.assert_array_equal(got, expected)
    assert run("NonZero", words)[0].tolist() == [[0, 2, 3, 4, 6]]
    assert run("Compress", words, [False, True, True])[0].tolist() == ["", "é"]
    assert run("ScatterND", words[:2], [[1]], words[6:])[0].tolist() == ["pear", "Zoo"]
    assert run("OneHot", [1], 2, words[2:4])[0].tolist() == [["é", "pea"]]


def test_non_zero_of_a_scalar_has_no_coordinates():
    assert [run("NonZero", x)[0].shape for x in (0.0, 2.0)] == [(0, 0), (0, 1)]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (ml_dtypes.int4, ml_dtypes.uint4),
        (ml_dtypes.float4_e2m1fn, ml_dtypes.int4),
        (ml_dtypes.uint2, ml_dtypes.int2),
        (np.float16, ml_dtypes.bfloat16),
        (np.complex64, np.int64),
    ],
)
def test_bit_cast_keeps_the_bytes_of_the_file(source, target):
    x = np.arange(-8, 8).astype(np.int8).astype(source)
    (y,) = run("BitCast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(target)))
    assert y.dtype == target
    assert numpy_helper.from_array(y).raw_data == numpy_helper.from_array(x).raw_data


def test_angles_of_any_size_are_reduced_exactly():
    x = np.ldexp(RNG.uniform(-1, 1, 1024), np.arange(1024))
    x = np.concatenate([x, np.pi / 2 * RNG.integers(1, 2**22, 200), [6381956970095103 * 2.0**797]])
    for op in ("Sin", "Cos", "Tan"):
        np.testing.assert_allclose(run(op, x)[0], getattr(np, op.lower())(x), rtol=1e-13)


@pytest.mark.parametrize("length", [100003, 2**17, 3**4 * 5**2 * 7 * 11])
def test_long_transforms_are_accurate(length):
    x = RNG.standard_normal((1, length, 2))
    want = np.fft.fft(x @ [1, 1j])
    np.testing.assert_allclose(run("DFT", x)[0] @ [1, 1j], want, rtol=0, atol=1e-10)


def test_einsum_does_not_multiply_from_left_to_right():
    """In the order written, the first product would take 320 GB."""
    a, b, c = RNG.standard_normal((3, 200000))
    np.testing.assert_allclose(run("Einsum", a, b, c, equation="i,j,j->i")[0], a * (b @ c))


def test_work_that_threads_share_gives_the_same_results():
    x = RNG.standard_normal((3, 90, 1100)).astype(np.float32)
    indices = RNG.integers(0, 90, x.shape)
    for op, inputs, attrs in [
        ("ArgMax", [x], {"axis": 1}),
        ("CumSum", [x, 1], {}),
        ("TopK", [x, [40]], {"outputs": 2}),
        ("ScatterElements", [x, indices, x], {"axis": 1, "reduction": "add"}),
        ("GatherND", [x, indices[..., None]], {"batch_dims": 1}),
        ("Compress", [x, x[0, 0] > 0], {"axis": 2}),
    ]:
        if op == "GatherND":
            inputs[0] = x[..., 0]
        model, feeds = one_node(op, inputs, opset=21, **attrs)
        alone, shared = (run_onnxlab(model, feeds, "--threads", n) for n in (1, 3))
        assert_close(shared, alone, 0)
        assert_close(shared, run_ort(model, feeds), 1e-6)


def test_old_batch_normalization_trains_when_asked_for_statistics():
    x, (scale, bias, mean, variance) = RNG.standard_normal((4, 3, 5)), RNG.random((4, 3))
    got = run(
        "BatchNormalization", x, scale, bias, mean, variance, outputs=5, opset=9, momentum=0.75
    )
    m, v = x.mean((0, 2)), x.var((0, 2))
    y = (x - m[:, None]) * (scale / np.sqrt(v + 1e-5))[:, None] + bias[:, None]
    want = [y, 0.75 * mean + 0.25 * m, 0.75 * variance + 0.25 * v, m, v]
    assert_close(dict(enumerate(got)), dict(enumerate(want)), 1e-9)


M = np.zeros((2, 3), np.float32)


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "message"),
    [
        ("Mod", [M, M], {}, "fmod must be 1 for float32"),
        ("BitCast", [M], {"to": 7}, "float32 has 32 bits, but int64 has 64"),
        ("ArgMax", [M[:0]], {}, "axis 0 of [0,3] is empty"),
        ("TopK", [M, [4]], {"outputs": 2}, "cannot take 4 elements from axis 1, of size 3"),
        ("OneHot", [[1], -2, [0, 1]], {}, "depth is -2, but must not be negative"),
        ("GatherND", [M, [[1, 3]]], {}, "index 3 is out of range for data of shape [2,3]"),
        ("ScatterND", [M, [[-3]], M[:1]], {}, "index -3 is out of range for data of shape [2,3]"),
        ("ScatterElements", [M, [[2]], M[:1, :1]], {}, "index 2 is out of range"),
        (
            "TensorScatter",
            [M, M[:, :2], [0, 2]],
            {"axis": 1},
            "write index 2 is outside the range from 0 to 1",
        ),
        (
            "ReverseSequence",
            [M, [1, -1, 1]],
            {},
            "sequence length -1 is outside the range from 0 to 2",
        ),
        ("SoftmaxCrossEntropyLoss", [M, [0, -1]], {}, "class -1 is outside the range from 0 to 2"),
        ("Einsum", [M, M], {"equation": "ij,jk"}, "'j' stands for sizes 3 and 2"),
        ("Einsum", [M], {"equation": "ii"}, "'i' stands for sizes 2 and 3"),
        ("Einsum", [M], {"equation": "ijk"}, "has 3 letters for input 1, whose shape is [2,3]"),
        ("Einsum", [M], {"equation": "ij->k"}, "has 'k' in its output twice, or in no input"),
        ("Einsum", [M], {"equation": "i..j"}, "cannot be read from '..j' on"),
        ("Einsum", [M], {"equation": "ij,j"}, "is for 2 inputs, but the node has 1"),
        ("Det", [M], {}, "its matrices must be square"),
        ("DFT", [M], {}, "its last axis must be 1 for real numbers or 2 for complex ones"),
        ("DFT", [M.T], {"onesided": 1}, "a one-sided forward transform needs real input"),
        (
            "STFT",
            [M, 1, np.ones(4, np.float32)],
            {},
            "3 samples, which is less than one frame of 4",
        ),
        ("RandomNormalLike", [[1]], {}, "it cannot give int64"),
        ("Dropout", [M, 1.0, True], {}, "ratio is 1, but must be at least 0 and below 1"),
    ],
)
def test_refusals_name_the_cause(tmp_path, op, inputs, attrs, message):
    model, feeds = one_node(op, inputs, **attrs)
    write_tensors(tmp_path / "in", "input", feeds)
    assert message in refusal("run", saved(model, tmp_path), "--inputs", tmp_path / "in")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_power_that_can_be_exact_is(dtype):
    """Models work out sizes with Pow, and truncate them."""
    n = np.arange(1, 64, dtype=dtype)
    cases = [
        (n**2, 0.5, n),
        (n**4, 0.25, n),
        (n**2, 1.5, n**3),
        (2.0**n, -1, 0.5**n),
        (n[:27], 5, n[:27] ** 2 * n[:27] ** 3),
    ]
    x, y, want = (
        np.concatenate([np.broadcast_to(c[k], c[0].shape) for c in cases]).astype(dtype)
        for k in range(3)
    )
    for isa in instruction_sets():
        np.testing.assert_array_equal(run("Pow", x, y, isa=isa)[0], want)


def test_pow_is_rounded_once():
    x = np.exp(RNG.uniform(-100, 85, 4000)).astype("f")
    y = (RNG.uniform(-120, 100, 4000) / np.log(x)).astype("f")
    with np.errstate(over="ignore"):
        want = (x.astype("d") ** y.astype("d")).astype("f")
    for isa in instruction_sets():
        got = run("Pow", x, y, isa=isa)[0]
        np.testing.assert_array_max_ulp(got, want, 1)
        assert (got != want).mean() < 0.01


def test_the_weak_frequencies_of_a_steady_signal_do_not_cancel_to_zero():
    """Vocoders take the phase as atan(imaginary / real)."""
    window = np.hanning(21)[:20].astype("f")
    signal = np.repeat(RNG.uniform(0.001, 0.01, (50, 1, 1)).astype("f"), 20, 1)
    got = run("STFT", signal, np.int64(5), window)[0][:, 0] @ [1, 1j]
    want = np.fft.rfft(signal[..., 0].astype("d") * window)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-15)
