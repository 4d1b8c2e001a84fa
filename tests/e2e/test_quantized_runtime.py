"""Quantized models as ONNX Runtime has them: its own operators, and float operators between
DequantizeLinear and QuantizeLinear."""

import itertools

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime import quantization

from harness import (
    EXAMPLE,
    assert_close,
    instruction_sets,
    run_onnxlab,
    run_ort,
)
from quantized_cases import BYTES, F32, Cases

# ---- com.microsoft ----


def safe_weights(cases, dtype, *shape):
    """Small enough for ONNX Runtime's 16-bit pair sums."""
    return cases.ints(dtype, *shape) // 2


def test_products_that_give_floats():
    cases = Cases()
    for b_type, per_column, full in itertools.product(BYTES, (False, True), (False, True)):
        sizes = (21,) if per_column else ()
        b, sb = safe_weights(cases, b_type, 50, 21), cases.scales(*sizes)
        zb, bias = (safe_weights(cases, b_type, *sizes), cases.floats(21)) if full else (None, None)
        cases.microsoft("DynamicQuantizeMatMul", cases.floats(2, 9, 50), b, sb, zb, bias)
        a, za = cases.ints(np.uint8, 2, 9, 50), cases.ints(np.uint8) if full else None
        cases.microsoft("MatMulIntegerToFloat", a, b, cases.scales(), sb, za, zb, bias)
        if full:
            cases.microsoft("QGemm", a[0], cases.scales(), za, b, sb, zb, alpha=0.5)
    cases.microsoft("DequantizeLinear", cases.ints(np.int16, 2, 5), cases.scales(5), axis=1)
    cases.want = run_ort(cases.model(), cases.feeds)
    cases.check(1e-6)


def test_operators_on_bytes():
    cases = Cases()
    for dtype in BYTES:

        def scaling(size=0.05, dtype=dtype):
            return cases.scales(size=size), safe_weights(cases, dtype)

        def operand(*shape, dtype=dtype, scaling=scaling):
            return cases.ints(dtype, *shape), *scaling()

        pairs = [((3, 1000), (3, 1000)), ((4, 5, 19), (5, 1)), ((), (7, 9)), ((6, 1), (33,))]
        for op, (a, b) in itertools.product(("QLinearAdd", "QLinearMul"), pairs):
            cases.microsoft(op, *operand(*a), *operand(*b), *scaling(0.1))
        turned = cases.node("Transpose", cases.ints(dtype, 20, 30))
        cases.microsoft("QLinearAdd", *operand(30, 20), turned, *scaling(), *scaling(0.1))
        cases.microsoft("QLinearSigmoid", *operand(3, 301), *scaling(0.01))
        cases.microsoft("QLinearLeakyRelu", *operand(3, 301), *scaling(), alpha=0.3)
        lowest = np.asarray(np.iinfo(dtype).min, dtype)
        for opset in (11, 13):
            cases.microsoft(
                "QLinearSoftmax", *operand(4, 6, 5), F32(1 / 256), lowest, axis=1, opset=opset
            )
        for axis in (0, 1, -1):
            first = operand(4, 1, 21)
            cases.microsoft("QLinearConcat", *first[1:], *first, *operand(4, 1, 21), axis=axis)
        window = {"kernel_shape": [3, 3], "pads": [1, 0, 1, 1], "strides": [2, 1]}
        for last, padding in itertools.product((0, 1), (0, 1)):
            cases.microsoft(
                "QLinearAveragePool",
                *operand(2, 9, 8, 7),
                *scaling(),
                channels_last=last,
                count_include_pad=padding,
                **window,
            )
            cases.microsoft(
                "QLinearGlobalAveragePool",
                *operand(2, 9, 8, 530),
                *scaling(0.02),
                channels_last=last,
            )
        for channels in (3, 20, 150):
            cases.microsoft(
                "NhwcMaxPool", cases.ints(dtype, 2, 8, 7, channels), ceil_mode=1, **window
            )
        for trans_a, trans_b, c_shape in [(0, 0, (9,)), (1, 0, (7, 1)), (0, 1, (7, 9)), (1, 1, ())]:
            b = safe_weights(cases, np.int8, *((9, 30) if trans_b else (30, 9)))
            c = np.asarray(cases.rng.integers(-999, 999, c_shape), np.int32)
            cases.microsoft(
                "QGemm",
                *operand(*((30, 7) if trans_a else (7, 30))),
                b,
                cases.scales(9),
                np.zeros(9, np.int8),
                c,
                *scaling(0.9),
                transA=trans_a,
                transB=trans_b,
                alpha=1.5,
            )
        cases.microsoft("QuantizeLinear", cases.floats(50), *scaling())
    cases.check_steps(run_ort(cases.model(), cases.feeds))


def pack_bits(codes, bits):
    per_byte = 8 // bits
    codes = np.pad(codes, [(0, 0), (0, -codes.shape[1] % per_byte)]).reshape(
        len(codes), -1, per_byte
    )
    return (codes << np.arange(0, 8, bits)).sum(-1).astype(np.uint8)


def block_product(cases, bits, zero_kind, rows, k, n, block, grouped=False, rounded=False):
    blocks = -(-k // block)
    a, bias, scales = cases.floats(*rows, k), cases.floats(n), cases.scales(n, blocks)
    codes = cases.rng.integers(0, 1 << bits, (n, blocks * block))
    zeros, given = np.full((n, blocks), 1 << (bits - 1)), None
    if zero_kind == "packed":
        zeros = cases.rng.integers(0, 1 << bits, (n, blocks))
        given = pack_bits(zeros, bits)
    elif zero_kind == "float":
        zeros = given = cases.scales(n, blocks, size=1 << bits)
    groups = np.arange(k, dtype=np.int32) // block
    if grouped:
        cases.rng.shuffle(groups)
    seen = a
    if rounded:  # To int8, with a scale for each block.
        parts = np.split(a, range(block, k, block), axis=-1)
        tops = [np.abs(part).max(axis=-1, keepdims=True) for part in parts]
        seen = np.concat(
            [np.round(x * (127 / top)) * (top / 127) for x, top in zip(parts, tops, strict=True)],
            axis=-1,
        )
    want = seen.astype(float) @ ((codes[:, :k] - zeros[:, groups]) * scales[:, groups]).T + bias
    b = pack_bits(codes, bits).reshape(n, blocks, -1)
    cases.microsoft(
        "MatMulNBits",
        a,
        b,
        scales,
        given,
        groups if grouped else None,
        bias,
        K=k,
        N=n,
        bits=bits,
        block_size=block,
        accuracy_level=4 * rounded,
        want=want.astype(F32),
    )


def test_block_quantized_products():
    cases = Cases()
    sizes = [
        ((), 16, 1, 16),
        ((1,), 200, 130, 32),
        ((2, 1), 128, 64, 128),
        ((7,), 211, 37, 16),
        ((3, 19), 600, 70, 64),
    ]
    for bits, zero_kind, size in itertools.product((2, 4, 8), (None, "packed", "float"), sizes):
        block_product(cases, bits, zero_kind, *size)
        block_product(cases, bits, zero_kind, *size, grouped=True)
        block_product(cases, bits, zero_kind, *size, rounded=True)
    cases.check(2e-5)


def test_block_quantized_weights_are_laid_out_as_in_onnx_runtime():
    cases = Cases()
    for bits, zero_kind in itertools.product((2, 4, 8), (None, "packed")):
        block_product(cases, bits, zero_kind, (3,), 96, 10, 32)
    block_product(cases, 4, "float", (3,), 96, 10, 32, grouped=True)
    cases.want = run_ort(cases.model(), cases.feeds)
    cases.check(2e-5)


# ---- Float operators between DequantizeLinear and QuantizeLinear ----


def sandwiches():
    cases = Cases()
    for dtype in BYTES:
        lowest, scale = np.asarray(np.iinfo(dtype).min, dtype), F32(0.03)
        middle = (lowest + np.int16(120)).astype(dtype)

        def data(*shape, dtype=dtype, scale=scale, middle=middle):
            return cases.node("DequantizeLinear", cases.ints(dtype, *shape), scale, middle, fed=[0])

        def weights(*shape, axis, bias_scale=1, scale=scale):
            scales = cases.scales(shape[axis], size=0.002)
            w = cases.node(
                "DequantizeLinear", cases.ints(np.int8, *shape), scales, axis=axis, fed=[]
            )
            sums = cases.rng.integers(-9999, 9999, shape[axis], np.int32)
            return w, cases.node(
                "DequantizeLinear", sums, scales * scale * F32(bias_scale), axis=0, fed=[]
            )

        def finish(op, *inputs, zero=middle, step=scale, **attrs):
            y = cases.node(op, *inputs, fed=[], **attrs)
            cases.add("QuantizeLinear", y, step, zero, fed=[])

        def conv(data=data, weights=weights, **options):
            return cases.node("Conv", data(1, 6, 9, 9), *weights(8, 6, 3, 3, axis=0, **options))

        finish("Conv", data(1, 6, 9, 9), *weights(6, 1, 3, 3, axis=0), group=6, pads=[1] * 4)
        finish("Conv", data(1, 6, 9, 9), weights(4, 6, 1, 1, axis=0)[0], cases.floats(4))
        finish("Conv", data(1, 6, 9, 9), weights(6, 6, 1, 1, axis=1)[0])  # Scales along the sum.
        for zero in (lowest, middle):  # Only with the first can the activation go.
            finish("Relu", conv(bias_scale=3.3), zero=zero)
            finish("Clip", conv(), F32(0), F32(1.5), zero=zero)
        finish("Gemm", data(9, 20), *weights(20, 20, axis=0), transB=1)
        finish("Gemm", data(9, 20), *weights(20, 20, axis=1), beta=0.5)
        finish("MatMul", data(2, 9, 20), weights(20, 7, axis=1)[0])
        for op in ("Add", "Mul"):
            finish(op, data(5, 40), data(40), step=F32(0.0713))
        finish("Concat", data(5, 40), data(2, 40), axis=0, step=F32(0.0413))
        for step in (scale, F32(0.0213)):
            finish("MaxPool", data(1, 9, 6, 6), kernel_shape=[2, 2], step=step)
            finish("Reshape", data(4, 6), np.array([3, 8]), step=step)
        finish("AveragePool", data(1, 9, 6, 6), kernel_shape=[3, 3])
        finish("AveragePool", data(1, 9, 6, 6), kernel_shape=[3, 3], dilations=[2, 2])
        finish("GlobalAveragePool", data(2, 30, 3, 3))
        finish("Sigmoid", data(300), step=F32(1 / 256), zero=lowest)
        finish("LeakyRelu", data(300), alpha=0.137)
    return cases


def test_fusing_quantized_operators_keeps_their_meaning():
    cases = sandwiches()
    results = ReferenceEvaluator(cases.model()).run(None, cases.feeds)
    cases.check_steps(dict(zip(cases.outputs, results, strict=True)))


def test_a_quantized_product_is_summed_in_integers():
    """float32 loses the small first term in the large ones, which cancel."""
    cases = Cases()
    a, b = np.full((1, 8001), 255, np.uint8), np.repeat(np.int8([127, -127]), 4000)
    a[0, 0] = 1
    operands = [
        cases.node("DequantizeLinear", x, F32(0.1), fed=[0])
        for x in (a, np.concatenate([np.int8([3]), b])[:, None])
    ]
    cases.add("QuantizeLinear", cases.node("MatMul", *operands), F32(0.001), fed=[])
    for isa in instruction_sets():
        assert run_onnxlab(cases.model(), cases.feeds, isa=isa)[cases.outputs[0]] == 30


@pytest.mark.parametrize("form", list(quantization.QuantFormat))
def test_a_network_from_onnx_runtimes_quantizer(form, tmp_path):
    feeds = {"image": np.load(EXAMPLE / "zero_to_nine.npy")}

    batches = iter([feeds])

    class Samples(quantization.CalibrationDataReader):
        def get_next(self):
            return next(batches, None)

    path = tmp_path / "quantized.onnx"
    quantization.quantize_static(
        EXAMPLE / "model.onnx",
        path,
        Samples(),
        form,
        per_channel=True,
        reduce_range=True,  # Or ONNX Runtime's own sums may saturate.
        activation_type=quantization.QuantType.QUInt8,
    )
    results = [run_onnxlab(path, feeds, isa=isa) for isa in instruction_sets()]
    assert_close(results[0], run_ort(path, feeds), 2 / 255)
    for other in results[1:]:
        assert_close(other, results[0], 0)
