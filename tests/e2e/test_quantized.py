"""Quantized operators. Integer results are checked against NumPy, since ONNX Runtime's sums can
saturate on some processors."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import (
    assert_close,
    instruction_sets,
    make_model,
    refusal,
    run_onnxlab,
    run_ort,
    saved,
)
from quantized_cases import BYTES, F32, Cases, centred, saturate

# ---- QuantizeLinear and DequantizeLinear ----

INTEGERS = [*BYTES, np.uint16, np.int16] + [
    getattr(ml_dtypes, name) for name in ("int4", "uint4", "int2", "uint2")
]


def test_every_integer_type_at_every_granularity():
    cases = Cases(opset=25)
    shape = (3, 10, 37)
    for dtype, (axis, block) in itertools.product(
        INTEGERS, [(None, 0), (0, 0), (-1, 0), (1, 5), (1, 4), (2, 16), (2, 100), (0, 1)]
    ):
        sizes = list(shape) if block else [] if axis is None else [shape[axis]]
        if block:
            sizes[axis] = -(-shape[axis] // block)

        def spread(term, axis=axis, block=block):
            if block:
                return np.take(term, np.arange(shape[axis]) // block, axis)
            return term if axis is None else np.moveaxis(term.reshape(-1, 1, 1), 0, axis)

        scale = np.asarray(2.0 ** cases.rng.integers(-3, 2, sizes), F32)
        zero = cases.ints(dtype, *sizes)
        x = cases.rng.integers(-40, 40, shape).astype(F32) / 4  # Rich in ties.
        x.flat[:3] = np.inf, -np.inf, 1e20
        attrs = {"axis": axis or 0, "block_size": block}
        q = saturate(x / spread(scale), spread(zero))
        cases.add("QuantizeLinear", x, scale, zero, want=q, **attrs)
        back = centred(q, spread(zero)).astype(F32) * spread(scale)
        cases.add("DequantizeLinear", q, scale, zero, want=back, **attrs)
    cases.check()


def test_precision_and_output_types():
    cases = Cases(opset=25)
    x, scale, half = cases.floats(500) * 90, F32(0.37), np.float16
    zero = np.zeros((), np.int16)
    rough = saturate((x.astype(half) / half(scale)).astype(F32), zero)
    assert (rough != saturate(x / scale, zero)).any()
    cases.add("QuantizeLinear", x, scale, zero, precision=TensorProto.FLOAT16, want=rough)
    cases.add("QuantizeLinear", x.astype(half), half(scale), zero, want=rough)
    cases.add("QuantizeLinear", x, scale, want=saturate(x / scale, np.uint8(0)))
    power = np.asarray(4, ml_dtypes.float8_e8m0fnu)
    cases.add(
        "QuantizeLinear", x, power, output_dtype=TensorProto.INT16, want=saturate(x / 4, zero)
    )
    wide = cases.ints(np.int32, 50)
    cases.add("QuantizeLinear", wide, np.int32(70001), zero, want=saturate(wide / 70001, zero))
    cases.add("DequantizeLinear", wide, scale, want=wide.astype(F32) * scale)
    cases.add(
        "DequantizeLinear",
        rough,
        power,
        output_dtype=TensorProto.FLOAT16,
        want=(rough * 4).astype(half),
    )
    cases.add(
        "QuantizeLinear", cases.floats(0, 3), cases.scales(3), want=np.zeros((0, 3), np.uint8)
    )
    cases.check()


@pytest.mark.parametrize(
    "name", ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "float4_e2m1fn", "float16"]
)
def test_narrow_floats_round_as_ml_dtypes_does(name):
    dtype = np.dtype(name if name.startswith("float") else f"float8_{name}")
    code = helper.np_dtype_to_tensor_dtype(dtype)
    # Every float16 is a value or a tie of the narrower types; its neighbours are neither.
    exact = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(F32)
    exact = exact[~np.isnan(exact)]
    x = np.concatenate([exact * F32(k) for k in (1, 1 + 2**-23, 1 - 2**-23, 1 + 2**-11, 2**-4)])
    whole = np.arange(-70000, 70000, 7, dtype=np.int32)
    cases = Cases(opset=23)
    with np.errstate(all="ignore"):
        for source in (x, whole):
            narrow = cases.node("Cast", source, to=code, saturate=0)
            want = source.astype(F32).astype(dtype).astype(F32)
            cases.add("Cast", narrow, to=TensorProto.FLOAT, want=want)
    cases.check()


def test_dynamic_quantization():
    rng = np.random.default_rng(0)
    data = [rng.standard_normal(shape).astype(F32) for shape in [(), (7,), (3, 67), (300, 401)]]
    data += [np.abs(data[2]), -np.abs(data[2]), np.zeros(5, F32)]
    feeds = {f"x{k}": x for k, x in enumerate(data)}
    nodes = [
        helper.make_node("DynamicQuantizeLinear", [x], [f"{x}_q", f"{x}_scale", f"{x}_zero"])
        for x in feeds
    ]
    model = make_model(nodes, feeds, [name for node in nodes for name in node.output])
    for isa in instruction_sets():
        assert_close(run_onnxlab(model, feeds, "--threads", 3, isa=isa), run_ort(model, feeds), 0)


# ---- Products ----

PRODUCT_SHAPES = [
    ((1, 1), (1, 1)),
    ((1, 259), (259, 130)),
    ((29, 64), (64, 64)),
    ((51, 7), (7, 37)),
    ((500, 36), (36, 20)),
    ((2, 3, 9, 12), (12, 49)),
    ((2, 1, 5, 6), (3, 6, 17)),
    ((2, 1, 2, 1, 2, 3, 5), (2, 1, 2, 5, 4)),
    ((10,), (2, 10, 3)),
    ((4, 10), (10,)),
    ((3, 0), (0, 5)),
    ((0, 8), (8, 5)),
]


def matrix_term(cases, make, shape, left):
    """A scale or zero point as the operator takes it, and as it broadcasts to its matrix."""
    kind = cases.pick("tensor", "vector", "batched") if len(shape) > 1 else "tensor"
    if kind == "tensor":
        return make(), lambda term: term
    if kind == "vector":
        return make(shape[-2 if left else -1]), lambda term: term[:, None] if left else term
    return make(*((*shape[:-1], 1) if left else (*shape[:-2], 1, shape[-1]))), lambda term: term


def test_matrix_products_are_exact():
    cases = Cases()
    for (a_shape, b_shape), a_type, b_type, _ in itertools.product(
        PRODUCT_SHAPES, BYTES, BYTES, range(2)
    ):
        a, b = cases.ints(a_type, *a_shape), cases.ints(b_type, *b_shape)
        za, on_a = matrix_term(cases, lambda *s, t=a_type: cases.ints(t, *s), a_shape, True)
        zb, on_b = matrix_term(cases, lambda *s, t=b_type: cases.ints(t, *s), b_shape, False)
        cases.add("MatMulInteger", a, b, want=(centred(a, None) @ b).astype(np.int32))
        sums = centred(a, on_a(za)) @ centred(b, on_b(zb))
        cases.add("MatMulInteger", a, b, za, zb, want=sums.astype(np.int32))
        if len(a_shape) > 1 and len(b_shape) > 1:
            sa, sb = cases.scales(*za.shape), cases.scales(*zb.shape)
            sy, zy = cases.scales(size=0.2), cases.ints(cases.pick(*BYTES))
            want = saturate(sums.astype(F32) * (on_a(sa) * on_b(sb) / sy), zy)
            cases.add("QLinearMatMul", a, sa, za, b, sb, zb, sy, zy, want=want)
    cases.check()


def test_extreme_bytes_do_not_saturate():
    cases = Cases()
    ends = [np.uint8(0), np.uint8(255), np.int8(-128), np.int8(127)]
    for a_end, b_end in itertools.product(ends, ends):
        a, b = np.full((7, 4096), a_end), np.full((4096, 17), b_end)
        for za, zb in [(None, None), (~a_end, ~b_end)]:
            want = (centred(a, za) @ centred(b, zb)).astype(np.int32)
            cases.add("MatMulInteger", a, b, za, zb, want=want)
    cases.check()


def test_float_work_fuses_after_an_integer_product():
    cases = Cases()
    a, b, zero = cases.ints(np.uint8, 2, 60, 40), cases.ints(np.int8, 40, 70), np.uint8(9)
    scale, residual = cases.scales(70), cases.floats(2, 60, 70)
    sums = centred(a, zero) @ b
    floats = cases.node("Cast", cases.node("MatMulInteger", a, b, zero), to=TensorProto.FLOAT)
    cases.add(
        "Add", cases.node("Mul", floats, scale), residual, want=sums.astype(F32) * scale + residual
    )
    twice = cases.node("MatMulInteger", a, b, zero)
    parts = [cases.node("Cast", x, to=TensorProto.FLOAT) for x in (twice, cases.node("Abs", twice))]
    cases.add("Add", *parts, want=(sums + np.abs(sums)).astype(F32))
    cases.check(1e-6)


def test_float8_product():
    cases = Cases()
    dtype = ml_dtypes.float8_e4m3fn
    a, b = (cases.rng.integers(-4, 5, shape).astype(F32) for shape in [(5, 9), (9, 6)])
    zero, scale = np.zeros((), dtype), F32(0.5)
    y = cases.node(
        "QLinearMatMul",
        a.astype(dtype),
        scale,
        zero,
        b.astype(dtype),
        scale,
        zero,
        F32(2**-6),
        zero,
    )
    want = np.clip(a @ b * 16, -448, 448).astype(dtype).astype(F32)
    cases.add("Cast", y, to=TensorProto.FLOAT, want=want)
    cases.check()


def convolve(x, w, group, strides, dilations, pads):
    rank = len(strides)
    x = np.pad(x, [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)])
    reach = [(size - 1) * step + 1 for size, step in zip(w.shape[2:], dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, reach, range(2, 2 + rank))
    windows = windows[(..., *(slice(None, None, step) for step in (*strides, *dilations)))]
    sizes = windows.shape[2 : 2 + rank]
    windows = windows.reshape(len(x), group, w.shape[1], np.prod(sizes), -1)
    filters = w.reshape(group, len(w) // group, w.shape[1], -1)
    return np.einsum("ngcpt,gmct->ngmp", windows, filters).reshape(len(x), len(w), *sizes)


# Groups, and channels and filters in each.
CHANNELS = [(1, 1, 5), (1, 3, 32), (1, 8, 70), (1, 512, 3), (2, 4, 18), (3, 5, 2)]
CHANNELS += [(2, 1, 1), (24, 1, 1), (64, 1, 1), (147, 1, 1), (6, 1, 3)]


def test_convolutions_are_exact():
    cases = Cases()
    for (group, channels, filters), rank, x_type in itertools.product(CHANNELS, (1, 2, 3), BYTES):
        rng, w_type, count = cases.rng, cases.pick(*BYTES), group * filters
        attrs = {
            "group": group,
            "strides": rng.integers(1, 3, rank).tolist(),
            "dilations": rng.integers(1, 3, rank).tolist(),
            "pads": (rng.integers(0, 3, 2 * rank) * cases.pick(0, 1)).tolist(),
        }
        sizes = rng.integers(5, (600, 14, 7)[rank - 1], rank)
        x = cases.ints(x_type, cases.pick(1, 2), group * channels, *sizes)
        w = cases.ints(w_type, count, channels, *rng.integers(1, 4, rank))
        zx, zw = cases.ints(x_type), cases.ints(w_type, *cases.pick((), (count,)))
        zw *= cases.pick(0, 1)
        sums = convolve(centred(x, zx), centred(w, zw.reshape(-1, *[1] * (rank + 1))), **attrs)
        cases.add("ConvInteger", x, w, zx, zw, want=sums.astype(np.int32), **attrs)
        sx, sw, sy = cases.scales(), cases.scales(*zw.shape), cases.scales(size=0.2)
        zy, bias = cases.ints(cases.pick(*BYTES)), rng.integers(-9999, 9999, count, np.int32)
        last = saturate((np.moveaxis(sums, 1, -1) + bias).astype(F32) * (sx * sw / sy), zy)
        rest = sx, zx, w, sw, zw, sy, zy, bias
        if cases.pick(True, False):
            cases.add("QLinearConv", x, *rest, want=np.moveaxis(last, -1, 1), **attrs)
        else:
            x = np.moveaxis(x, 1, -1)
            cases.microsoft("QLinearConv", x, *rest, channels_last=1, want=last, **attrs)
    cases.check()


def test_convolutions_with_few_channels_are_exact():
    """They take neighbouring pixels together, and float work after them in registers."""
    cases = Cases()
    kinds = [
        (1, 1, 7),
        (1, 3, 8),
        (1, 4, 16),
        (1, 4, 32),
        (2, 1, 1),
        (8, 1, 1),
        (4, 1, 2),
        (2, 4, 3),
    ]
    for (group, channels, filters), width in itertools.product(kinds, (8, 18, 37, 48)):
        rng, count, size = cases.rng, group * filters, cases.pick(2, 3, 5)
        attrs = {"group": group, "strides": [cases.pick(1, 2), 1], "dilations": [1, 1]}
        attrs["pads"] = cases.pick([0] * 4, [1, size // 2, 0, (size - 1) // 2])
        x = cases.ints(cases.pick(*BYTES), 2, group * channels, 6, width)
        w, zx = cases.ints(np.int8, count, channels, 3, size), cases.ints(x.dtype)
        zw = cases.ints(np.int8, count) * cases.pick(0, 0, 1)
        sums = convolve(centred(x, zx), centred(w, zw.reshape(-1, 1, 1, 1)), **attrs)
        sx, sw, sy = cases.scales(), cases.scales(count), cases.scales(size=0.2)
        bias = rng.integers(-9999, 9999, count, np.int32)
        last = saturate((np.moveaxis(sums, 1, -1) + bias).astype(F32) * (sx * sw / sy), zx)
        rest = sx, zx, w, sw, zw, sy, zx, bias
        pixels = np.moveaxis(x, 1, -1)
        cases.microsoft("QLinearConv", pixels, *rest, channels_last=1, want=last, **attrs)
        whole = cases.node("ConvInteger", x, w, zx, zw, **attrs)
        scaled = cases.node("Mul", cases.node("Cast", whole, to=TensorProto.FLOAT), sx)
        shift = cases.floats(*cases.pick((count, 1, 1), (count, 1, 1), (), (sums.shape[3],)))
        cases.add("Add", scaled, shift, want=sums.astype(F32) * sx + shift)
    cases.check()


def disguised(cases, x):
    """Nodes that give x as a view with unusual strides."""
    order = cases.rng.permutation(x.ndim)
    stored = np.transpose(x, order)
    axis, step = int(cases.rng.integers(x.ndim)), cases.pick(1, 2, -1)
    stored = (
        np.repeat(stored, 2, axis) if step == 2 else np.flip(stored, axis) if step < 0 else stored
    )
    bounds = (-1, -999) if step < 0 else (0, 999)
    sliced = cases.node(
        "Slice",
        stored.copy(),
        *(np.array([k]) for k in (*bounds, axis, step)),
        fed=cases.pick([0], []),
    )
    return cases.node("Transpose", sliced, perm=np.argsort(order).tolist())


def test_any_layout_in_and_out():
    cases = Cases()
    for _ in range(40):
        dtype, channels, group = cases.pick(*BYTES), cases.pick(4, 6, 20), cases.pick(1, 2)
        x, zero, scale = cases.ints(dtype, 2, channels, 9, 10), cases.ints(dtype), F32(2**-9)
        group = cases.pick(group, channels)
        w, size = cases.ints(np.int8, channels, channels // group, 1, 2), F32(1)
        sums = convolve(centred(x, zero), centred(w, None), group, [1, 1], [1, 1], [0] * 4)
        y = cases.node(
            "QLinearConv",
            disguised(cases, x),
            scale,
            zero,
            disguised(cases, w),
            size,
            np.int8(0),
            size,
            zero,
            group=group,
        )
        want, axis = saturate(sums.astype(F32) * scale, zero), cases.pick(0, 1, 3)
        cases.add("Concat", want, y, axis=axis, want=np.concatenate([want, want], axis))
        b = cases.ints(np.uint8, channels, 10, 9)
        want = (centred(x, zero) @ b).astype(np.int32)
        cases.add("MatMulInteger", disguised(cases, x), disguised(cases, b), zero, want=want)
        floats, scales = cases.floats(*x.shape), cases.scales(2, channels, 3, 10)
        zeros = cases.ints(dtype, *scales.shape)
        want = saturate(floats / np.repeat(scales, 3, 2), np.repeat(zeros, 3, 2))
        cases.add(
            "QuantizeLinear",
            *(disguised(cases, t) for t in (floats, scales, zeros)),
            axis=2,
            block_size=3,
            want=want,
        )
        want = saturate(centred(x, zero) * 0.75, zero)
        cases.microsoft(
            "QLinearAdd",
            disguised(cases, x),
            F32(0.5),
            zero,
            disguised(cases, x),
            F32(0.25),
            zero,
            size,
            zero,
            want=want,
        )
        last = x[..., :1]
        cases.microsoft(
            "QLinearConcat",
            size,
            zero,
            disguised(cases, last),
            F32(2),
            zero,
            disguised(cases, x),
            size,
            zero,
            axis=3,
            want=np.concatenate([saturate(centred(last, zero) * 2.0, zero), x], 3),
        )
    cases.check()


# ---- Refusals ----


def u8(*shape):
    return np.zeros(shape, np.uint8)


def f32(*shape):
    return np.ones(shape, F32)


MS = {"domain": "com.microsoft"}
BLOCKS = {**MS, "K": 32, "N": 2, "block_size": 16}
ONE = f32(), u8()

REFUSALS = [
    ("QuantizeLinear", [f32(2, 3), f32(4)], {}, "y_scale"),
    ("QuantizeLinear", [f32(2, 3), f32(3), u8(2)], {}, "y_zero_point"),
    ("QuantizeLinear", [f32(2, 3), f32(3)], {"axis": 2}, "axis 2 is out of range"),
    ("QuantizeLinear", [f32(2, 8), f32(2, 3)], {"block_size": 4}, "y_scale"),
    ("QuantizeLinear", [f32(2), *ONE], {"output_dtype": TensorProto.INT8}, "zero point is uint8"),
    ("QuantizeLinear", [f32(2), f32()], {"output_dtype": TensorProto.FLOAT}, "cannot be float32"),
    ("DequantizeLinear", [u8(2), f32()], {"block_size": -1}, "negative"),
    ("MatMulInteger", [u8(2, 3), u8(4, 5)], {}, "3 columns but B has 4"),
    ("MatMulInteger", [u8(2, 3), u8(3, 5), u8(3)], {}, "a_zero_point"),
    ("MatMulInteger", [u8(2, 3), u8(3, 5), u8(), u8(3, 5)], {}, "b_zero_point"),
    ("ConvInteger", [u8(1, 2, 4), u8(3, 2, 1), u8(), u8(2)], {}, "w_zero_point"),
    ("QLinearConv", [u8(1, 2, 4), *ONE, u8(3, 2, 1), f32(2), u8(), *ONE], {}, "w_scale"),
    ("QLinearAdd", [u8(2), f32(2), u8(), u8(2), *ONE, *ONE], MS, "A_scale"),
    ("QLinearConcat", [*ONE, u8(2), f32()], {**MS, "axis": 0}, "each part needs"),
    ("QLinearConcat", [*ONE, f32(2), *ONE], {**MS, "axis": 0}, "must be uint8"),
    ("QGemm", [u8(2, 3), *ONE, u8(3, 2), *ONE, None, f32()], MS, "given together"),
    ("MatMulNBits", [f32(1, 32), u8(2, 2, 7), f32(4)], BLOCKS, "call for 32 elements"),
    ("MatMulNBits", [f32(1, 32), u8(2, 2, 8), f32(3)], BLOCKS, "call for 4 elements"),
    ("MatMulNBits", [f32(1, 31), u8(2, 2, 8), f32(4)], BLOCKS, "K is 32"),
    ("MatMulNBits", [f32(1, 32), u8(2, 2, 8), f32(4)], {**BLOCKS, "bits": 3}, "2, 4 or 8"),
    (
        "MatMulNBits",
        [f32(1, 32), u8(2, 2, 8), f32(4), None, np.full(32, 2, np.int32)],
        BLOCKS,
        "index 2 is out of range",
    ),
]


@pytest.mark.parametrize(("op", "inputs", "attrs", "message"), REFUSALS)
def test_refusals(op, inputs, attrs, message, tmp_path):
    cases = Cases()
    cases.add(op, *inputs, fed=[0], **attrs)
    assert message in refusal("run", saved(cases.model(), tmp_path), "--random-inputs")
