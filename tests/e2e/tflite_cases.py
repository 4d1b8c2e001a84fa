"""A small model for each TFLite operator and option, with the forms that LiteRT can run it in.

A form is a letter. All are tried as they are built; q is int8, u is uint8, w is int16, t is int8
with one scale for the weights, n is int8 with int4 weights, d and e are dynamic range per channel
and per tensor, and h has float16 weights. With F the shapes have to be fixed.
"""

import numpy as np

CASES = {}
F32, I32, I64, BOOL = np.float32, np.int32, np.int64, np.bool_
SAME, VALID = 0, 1
RELU, RELU1, RELU6, TANH = 1, 2, 3, 4
MAP = (2, 5, 6, 4)


def case(name, forms, build, *arguments, **keywords):
    assert name not in CASES
    CASES[name] = (forms, lambda n: build(n, *arguments, **keywords))


def simple(name, forms, *inputs, **keywords):
    """An input is a shape for random floats, a function of the net, or a constant."""

    def build(n):
        made = [n.x(*x) if isinstance(x, tuple) else x(n) if callable(x) else x for x in inputs]
        n.op(name.split()[0], *made, **keywords)

    case(name, forms, build)


def weights(*shape):
    return lambda n: n.weights(*shape)


def positive(*shape):
    return lambda n: n.positive(*shape)


def integers(*shape, **keywords):
    return lambda n: n.integers(*shape, **keywords)


def truths(*shape):
    return lambda n: n.truths(*shape)


def given(data):
    return lambda n: n.given(data)


# ---- Element by element ----

for name, forms in {
    "ABS": "qw",
    "CEIL": "",
    "COS": "",
    "ELU": "q",
    "EXP": "q",
    "FLOOR": "",
    "HARD_SWISH": "qu",
    "LOGISTIC": "quw",
    "NEG": "",
    "SIGN": "",
    "SIN": "",
    "TANH": "quw",
    "RELU": "quw",
    "RELU6": "quw",
    "RELU_N1_TO_1": "qu",
    "RELU_0_TO_1": "qu",
    "SQUARE": "",
    "ZEROS_LIKE": "",
}.items():
    simple(name, forms, MAP)
for name, forms in {"LOG": "q", "SQRT": "", "RSQRT": "q"}.items():
    simple(name, forms, positive(*MAP))
simple("ROUND", "", given([-2.5, -1.5, -0.4, 0.5, 1.5, 2.6]))
simple("LOGICAL_NOT", "", truths(*MAP))
simple("NEG int", "", integers(3, 4))
simple("SIGN int", "", integers(3, 4))
simple("LEAKY_RELU", "quw", MAP, options="LeakyRelu", alpha=0.3)
simple("GELU", "qu", MAP, options="Gelu")
simple("GELU tanh", "q", MAP, options="Gelu", approximate=True)
simple("PRELU", "quh", MAP, weights(1, 1, 4))
simple("FAKE_QUANT", "", MAP, options="FakeQuant", min=-3.1, max=4.0, numBits=5)
for dtype in (I32, I64, BOOL, np.int16):
    simple(f"CAST {dtype.__name__}", "", MAP, to=dtype)
simple("CAST float", "", integers(*MAP), to=F32)
simple("BITCAST", "", integers(3, 4), to=np.uint32)

for name in ("ADD", "SUB", "MUL"):
    options = name.capitalize()
    simple(name, "quw", MAP, MAP, options=options)
    simple(
        f"{name} channels", "quh", MAP, weights(4), options=options, fusedActivationFunction=RELU6
    )
    simple(f"{name} lower rank", "q", (6, 1), MAP, options=options, fusedActivationFunction=RELU1)
    simple(
        f"{name} int",
        "",
        integers(3, 4),
        integers(4),
        options=options,
        fusedActivationFunction=RELU,
    )
simple("DIV", "u", MAP, positive(1, 4), options="Div", fusedActivationFunction=RELU6)
simple("DIV int", "", integers(3, 4), [3, -3, 2, -7], options="Div")
simple("POW", "", positive(*MAP), weights(4))
simple("POW negative", "", MAP, 3.0)
for name in ("MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"):
    simple(name, "q", MAP, (5, 1, 4))
for name in ("STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"):
    simple(name, "", MAP, MAP)
for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
    simple(name, "", integers(*MAP, low=-2, high=2), integers(4, low=-2, high=2), to=BOOL)
simple("LESS float", "q", MAP, (4,), to=BOOL)
simple("EQUAL text", "", given(["a", "bc", ""]), ["a", "b", ""], to=BOOL)
simple("LOGICAL_AND", "", truths(*MAP), truths(4))
simple("LOGICAL_OR", "", truths(*MAP), truths(4))
simple("BITWISE_XOR", "", integers(3, 4), integers(4))
simple("RIGHT_SHIFT", "", integers(3, 4, low=-900, high=900), [0, 1, 5, 31])
for name in ("FLOOR_DIV", "FLOOR_MOD"):
    simple(name, "", MAP, [1.5, -1.5, 0.7, -4.0])
    simple(f"{name} int", "", integers(5, 4), [3, -3, 2, -7])
simple(
    "ATAN2", "", given([0.0, 0, 0, 1, -1, 2, -2, 3, -3]), given([0.0, 1, -1, 0, 0, 1, 1, -1, -1])
)
simple("ADD_N", "", MAP, MAP, MAP)
simple("SELECT", "q", truths(*MAP), MAP, MAP, to=F32)
simple("SELECT rows", "", truths(2), MAP, MAP, to=F32)
simple("SELECT_V2", "q", truths(6, 1), MAP, (4,), to=F32)
simple("SELECT_V2 bool", "", truths(9), truths(9), truths(9))


def requantize(n, first, second):
    x = n.op("QUANTIZE", n.x(*MAP), to=first).scaled(
        0.05, {np.int8: -3, np.uint8: 120}.get(first, 0)
    )
    x = n.op("QUANTIZE", x, to=second).scaled(0.025, {np.int8: 9, np.uint8: 131}.get(second, 0))
    n.op("DEQUANTIZE", x, to=F32)


for pair in ((np.int8, np.uint8), (np.uint8, np.int8), (np.int16, np.int8)):
    case(f"QUANTIZE {pair[0].__name__} {pair[1].__name__}", "", requantize, *pair)
case(
    "QUANTIZE int32",
    "",
    lambda n: n.op("QUANTIZE", n.integers(9, dtype=np.int16).scaled(0.5), to=I32).scaled(0.125),
)
case(
    "DEQUANTIZE channels",
    "",
    lambda n: n.op(
        "DEQUANTIZE",
        n.integers(*MAP, dtype=np.int8).scaled([0.1, 0.2, 0.3, 0.4], [1, -2, 0, 3], 3),
        to=F32,
    ),
)

# ---- Products and convolutions ----


def conv(
    n,
    x,
    outputs=8,
    kernel=(3, 2),
    groups=1,
    stride=(1, 1),
    dilation=(1, 1),
    channels=4,
    padding=SAME,
    activation=0,
):
    return n.op(
        "CONV_2D",
        n.x(*x) if isinstance(x, tuple) else x,
        n.weights(outputs, *kernel, channels // groups),
        n.weights(outputs),
        options="Conv2D",
        strideH=stride[0],
        strideW=stride[1],
        padding=padding,
        dilationHFactor=dilation[0],
        dilationWFactor=dilation[1],
        fusedActivationFunction=activation,
    )


def depthwise(
    n, x, multiplier=1, stride=(1, 1), dilation=(1, 1), channels=4, padding=SAME, activation=0
):
    return n.op(
        "DEPTHWISE_CONV_2D",
        n.x(*x) if isinstance(x, tuple) else x,
        n.weights(1, 3, 2, channels * multiplier),
        n.weights(channels * multiplier),
        options="DepthwiseConv2D",
        strideH=stride[0],
        strideW=stride[1],
        padding=padding,
        depthMultiplier=multiplier,
        dilationHFactor=dilation[0],
        dilationWFactor=dilation[1],
        fusedActivationFunction=activation,
    )


def dense(n, x, depth, bias=True, **fields):
    x = n.x(*x) if isinstance(x, tuple) else x
    return n.op(
        "FULLY_CONNECTED",
        x,
        n.weights(7, depth),
        n.weights(7) if bias else None,
        options="FullyConnected",
        **fields,
    )


for name, build in (("CONV_2D", conv), ("DEPTHWISE_CONV_2D", depthwise)):
    case(name, "quwtndh" + "e" * (build is conv), build, MAP)
    case(f"{name} strided", "qud", build, MAP, stride=(2, 3), activation=RELU)
    case(f"{name} valid", "q", build, MAP, stride=(2, 1), padding=VALID, activation=RELU6)
    case(f"{name} dilated", "q", build, MAP, dilation=(2, 3), activation=RELU1)
case("CONV_2D one sample", "de", conv, (1, 5, 6, 4))
case("DEPTHWISE_CONV_2D one sample", "d", depthwise, (1, 5, 6, 4))
case("FULLY_CONNECTED one row", "de", dense, (1, 10), 10, asymmetricQuantizeInputs=True)
case("CONV_2D groups", "qd", conv, MAP, groups=2)
case("DEPTHWISE_CONV_2D multiplier", "qu", depthwise, MAP, multiplier=3)
case("FULLY_CONNECTED", "quwtndeh", dense, (3, 10), 10)
case(
    "FULLY_CONNECTED asymmetric",
    "de",
    dense,
    (3, 10),
    10,
    asymmetricQuantizeInputs=True,
    fusedActivationFunction=RELU,
)
case("FULLY_CONNECTED no bias", "q", dense, (2, 3, 10), 10, bias=False, keepNumDims=True)
case("FULLY_CONNECTED flattens", "qde", dense, MAP, 120, fusedActivationFunction=RELU6)
case("FULLY_CONNECTED rows", "q", dense, MAP, 24)
case("FULLY_CONNECTED keeps", "qd", dense, MAP, 4, keepNumDims=True, fusedActivationFunction=RELU)
simple("FULLY_CONNECTED given", "", (3, 10), (7, 10), (7,), options="FullyConnected")
simple("BATCH_MATMUL", "qw", MAP, (5, 4, 3), options="BatchMatMul")
simple(
    "BATCH_MATMUL swapped", "q", (2, 4, 5), (2, 3, 4), options="BatchMatMul", adjX=True, adjY=True
)
simple(
    "BATCH_MATMUL weights",
    "e",
    (2, 5, 4),
    weights(4, 3),
    options="BatchMatMul",
    asymmetricQuantizeInputs=True,
)

for label, padding, stride, size in (
    ("same", SAME, (2, 2), (10, 12)),
    ("odd", SAME, (2, 3), (9, 16)),
    ("valid", VALID, (2, 1), (11, 7)),
    ("wide", VALID, (4, 3), (20, 18)),
    ("sparse", SAME, (4, 3), (20, 18)),
):
    simple(
        f"TRANSPOSE_CONV {label}",
        "quwd" if label == "same" else "",
        [2, *size, 3],
        weights(3, 3, 2, 4),
        MAP,
        weights(3),
        to=F32,
        options="TransposeConv",
        padding=padding,
        strideH=stride[0],
        strideW=stride[1],
        fusedActivationFunction=RELU1 * padding,
    )
VOLUME = {"options": "Conv3D", "strideD": 2, "strideH": 1, "strideW": 3}
simple("CONV_3D", "", (2, 5, 4, 6, 3), weights(3, 2, 2, 3, 4), weights(4), **VOLUME)
simple(
    "CONV_3D dilated",
    "F",
    (2, 5, 4, 6, 3),
    weights(3, 2, 2, 3, 4),
    weights(4),
    **VOLUME,
    padding=VALID,
    dilationHFactor=2,
    dilationDFactor=2,
)
simple(
    "CONV_3D_TRANSPOSE",
    "",
    [2, 6, 4, 5, 4],
    weights(3, 2, 4, 4, 3),
    (2, 3, 4, 2, 3),
    weights(4),
    to=F32,
    **VOLUME,
)

for name, forms in (("AVERAGE_POOL_2D", "quw"), ("MAX_POOL_2D", "quw"), ("L2_POOL_2D", "")):
    window = {"options": "Pool2D", "filterHeight": 3, "filterWidth": 2, "strideH": 2, "strideW": 1}
    simple(name, forms, MAP, **window)
    simple(f"{name} valid", forms[:1], MAP, **window, padding=VALID, fusedActivationFunction=RELU1)
    simple(
        f"{name} whole",
        forms[:1],
        MAP,
        options="Pool2D",
        filterHeight=5,
        filterWidth=6,
        strideH=5,
        strideW=6,
    )
for name, options in (
    ("RESIZE_BILINEAR", "ResizeBilinear"),
    ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
):
    for size in ([10, 18], [3, 14], [1, 4]):
        for flag in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
            simple(
                f"{name} {size} {list(flag)}",
                "qu" * (size[0] > 1 and not flag),
                MAP,
                size,
                options=options,
                **flag,
            )
    simple(f"{name} given", "", MAP, given([7, 9]), options=options, halfPixelCenters=True)
simple(
    "LOCAL_RESPONSE_NORMALIZATION",
    "",
    MAP,
    options="LocalResponseNormalization",
    radius=1,
    bias=1.5,
    alpha=0.1,
    beta=0.6,
)
simple("DEPTH_TO_SPACE", "q", (2, 3, 2, 8), options="DepthToSpace", blockSize=2)
simple("SPACE_TO_DEPTH", "q", (2, 4, 6, 3), options="SpaceToDepth", blockSize=2)
simple("SPACE_TO_BATCH_ND", "qu", MAP, [2, 3], [[1, 0], [1, 2]])
simple("SPACE_TO_BATCH_ND line", "", (2, 5, 3), [2], [[0, 1]])
simple("BATCH_TO_SPACE_ND", "q", (12, 3, 2, 4), [2, 3], [[1, 0], [1, 2]])
simple("BATCH_TO_SPACE_ND line", "", (4, 3, 2), [2], [[0, 1]])


def dilated_by_blocks(n, build):
    x = n.op("SPACE_TO_BATCH_ND", n.x(*MAP), [2, 3], [[2, 3], [1, 2]])
    n.op("BATCH_TO_SPACE_ND", build(n, x, padding=VALID, activation=RELU), [2, 3], [[0, 1], [0, 0]])


case("BATCH_TO_SPACE_ND dilates", "qd", dilated_by_blocks, conv)
case("BATCH_TO_SPACE_ND dilates depthwise", "q", dilated_by_blocks, depthwise)

# ---- Along axes ----

for name, forms in {
    "MEAN": "quw",
    "SUM": "q",
    "REDUCE_MAX": "q",
    "REDUCE_MIN": "q",
    "REDUCE_PROD": "",
}.items():
    simple(name, forms, MAP, [1, 2], options="Reducer")
    simple(f"{name} keeps", forms[:1], MAP, [-1, 0, 3], options="Reducer", keepDims=True)
simple("MEAN pixels", "q", MAP, [2, 1], options="Reducer", keepDims=True)
simple("MEAN one", "", MAP, 1, options="Reducer")
simple("SUM nothing", "", MAP, np.int32([]), options="Reducer")
simple("SUM given", "", MAP, given([2]), options="Reducer", keepDims=True)
simple("SUM int", "", integers(*MAP), [0, 1, 2, 3], options="Reducer")
simple("REDUCE_ANY", "", truths(*MAP), [0], options="Reducer")
simple("REDUCE_ALL", "", truths(*MAP), [0], options="Reducer", keepDims=True)
simple("ARG_MAX", "qu", MAP, -1, to=I64, options="ArgMax", outputType=4)
simple("ARG_MIN", "q", MAP, 1, to=I32, options="ArgMin", outputType=2)
simple("CUMSUM", "", MAP, 3, options="Cumsum")
simple("CUMSUM back", "", MAP, 1, options="Cumsum", exclusive=True, reverse=True)
simple("SOFTMAX", "quw", MAP, options="Softmax", beta=1.0)
simple("SOFTMAX beta", "q", (3, 9), options="Softmax", beta=0.4)
simple("LOG_SOFTMAX", "qu", MAP)
simple("L2_NORMALIZATION", "qu", MAP, options="L2Norm")
simple("L2_NORMALIZATION zero", "", given([[0.0, 0], [-3, 4]]), options="L2Norm")
simple("TOPK_V2", "q", MAP, 3, to=[F32, I32])

# ---- Shapes and pieces ----

for target in (
    [2, -1],
    [2, 30, 4],
    [10, 6, 2, 2],
    [-1],
    [2, 6, 5, 4],
    [1, 2, 5, 1, 24],
    [4, 15, 4],
):
    simple(f"RESHAPE {target}", "q" * (target[-1] < 0), MAP, target)
simple("RESHAPE option", "", MAP, options="Reshape", newShape=[-1, 8])
simple("RESHAPE scalar", "", (1, 1), options="Reshape", newShape=[0])
simple("RESHAPE given", "", MAP, given([6, -1]))
simple("SQUEEZE", "qF", (2, 1, 3, 1), options="Squeeze")
simple("SQUEEZE listed", "", (1, 1, 3, 4), options="Squeeze", squeezeDims=[-3])
simple("EXPAND_DIMS", "q", MAP, -2)
simple("TRANSPOSE", "qw", MAP, [2, 0, 3, 1])
simple("TRANSPOSE to planes", "", MAP, [0, -1, 1, 2])
simple("SHAPE", "", MAP, to=I32, options="Shape", outType=2)
simple("RANK", "", MAP, to=I32)
simple("BROADCAST_ARGS", "", given([3, 1, 0]), given([4, 1]))
simple("BROADCAST_TO", "q", (2, 1, 6, 1), list(MAP))
simple("BROADCAST_TO rank", "", (6, 1), given([3, 6, 2]))
simple("TILE", "q", MAP, [1, 2, 1, 3])
simple("FILL", "", given([2, 3]), given(-1.5), to=F32)
simple("RANGE", "", given(7), given(-4), -3)
simple("RANGE float", "", given(-1.0), 1.2, 0.5)
simple(
    "CONCATENATION", "quw", MAP, (2, 5, 6, 3), weights(2, 5, 6, 1), options="Concatenation", axis=-1
)
simple("CONCATENATION rows", "", MAP, (2, 1, 6, 4), options="Concatenation", axis=1)
case(
    "CONCATENATION rescaled",
    "",
    lambda n: n.op(
        "CONCATENATION",
        *[n.integers(2, 3, low=0, high=256, dtype=np.uint8).scaled(s, 100) for s in (0.1, 0.3)],
        options="Concatenation",
        axis=1,
    ).scaled(0.25, 120),
)
simple("PACK", "q", MAP, MAP, options="Pack", axis=-2, valuesCount=2)
simple("PACK scalars", "", given(3), 4, given(-5), options="Pack", valuesCount=3)
simple("UNPACK", "q", MAP, to=[F32] * 4, options="Unpack", axis=-1, num=4)
simple("SPLIT", "qw", 2, MAP, to=[F32] * 3, options="Split", numSplits=3)
simple("SPLIT_V", "q", MAP, [1, -1, 1], -1, to=[F32] * 3, options="SplitV", numSplits=3)
simple("SLICE", "qw", MAP, [0, 1, 2, 1], [-1, 3, -1, 2])
simple("SLICE given", "", MAP, given([0, 1, 2, 1]), given([-1, 3, -1, 2]))
for label, begin, end, step, masks in (
    ("", [0, 1, -4, 1], [2, -1, 99, 3], [1, 2, 1, 1], {}),
    (" back", [1, 3, -1, 2], [0, -99, 1, 0], [-1, -2, -1, -1], {"endMask": 1, "beginMask": 8}),
    (" drops", [-1, 2, 0], [0, 3, 0], [1, 1, 1], {"shrinkAxisMask": 3, "endMask": 4}),
    (" ellipsis", [0, 0, 1], [0, 0, 3], [1, 1, 1], {"ellipsisMask": 1, "newAxisMask": 2}),
    (" lengths", [0, 1, 2, 1], [2, 2, 3, 2], [1, 1, 1, 1], {"offset": True}),
):
    simple(f"STRIDED_SLICE{label}", "q", MAP, begin, end, step, options="StridedSlice", **masks)
simple(
    "STRIDED_SLICE given",
    "",
    MAP,
    given([1, 2]),
    given([2, 5]),
    [1, 1],
    options="StridedSlice",
    shrinkAxisMask=1,
)
simple("REVERSE_V2", "q", MAP, [-1])
simple(
    "REVERSE_SEQUENCE",
    "",
    MAP,
    given([3, 5, 1, 2]),
    options="ReverseSequence",
    seqDim=1,
    batchDim=3,
)
PADS = [[0, 0], [1, 2], [3, 0], [0, 1]]
simple("PAD", "quw", MAP, PADS)
simple("PAD given", "", MAP, given(PADS))
simple("PADV2", "q", MAP, PADS, -2.5)
simple("MIRROR_PAD", "q", MAP, PADS, options="MirrorPad", mode=0)
simple("MIRROR_PAD edges", "q", MAP, PADS, options="MirrorPad", mode=1)
simple("DILATE", "", (3, 2, 4), [2, 1, 3], -1.0)

# ---- Indices ----

simple("GATHER", "qw", MAP, given([3, 0, 3]), options="Gather", axis=-1)
simple("GATHER matrix", "", MAP, integers(2, 3, low=0, high=5, dtype=I64), options="Gather", axis=1)
simple("GATHER table", "h", weights(9, 4), integers(2, 3, low=0, high=9), options="Gather")
simple(
    "GATHER batches",
    "",
    MAP,
    integers(2, 3, 2, low=0, high=6),
    options="Gather",
    axis=2,
    batchDims=1,
)
simple("GATHER text", "", ["a", "", "ccc"], given([2, 1, 0]), options="Gather")
simple("GATHER_ND", "q", MAP, given([[1, 4], [0, 2]]))
simple("EMBEDDING_LOOKUP", "de", given([3, 0, 8]), weights(9, 4), to=F32)
simple("HASHTABLE_LOOKUP", "", given([7, -3, 5]), [-3, 2, 7], weights(3, 4), to=[F32, np.uint8])
simple("WHERE", "", truths(3, 4), to=I64)
simple("UNIQUE", "", integers(20, low=-3, high=4), to=[I32, I32], options="Unique")
simple("UNIQUE float", "", given([2.0, -1, 2, 0]), to=[F32, I64], options="Unique", idxOutType=4)
simple(
    "BUCKETIZE",
    "",
    given([-9.0, -1, 0.5, 2, 7]),
    to=I32,
    options="Bucketize",
    boundaries=[-1, 0, 2],
)
simple("ONE_HOT", "", given([[0, -1], [4, 2]]), 4, 2.0, -1.0, to=F32, options="OneHot", axis=-1)
simple(
    "ONE_HOT axis", "", given([[0, 1], [3, 2]]), 4, True, False, to=BOOL, options="OneHot", axis=1
)
simple("SCATTER_ND", "", given([[3], [1], [3]]), (3, 2), [4, 2], to=F32)
simple(
    "SPARSE_TO_DENSE",
    "",
    given([[0, 1], [2, 0]]),
    [3, 2],
    (2,),
    -1.0,
    to=F32,
    options="SparseToDense",
)
simple("SPARSE_TO_DENSE list", "", given([1, 3]), [5], -2.0, 0.0, to=F32, options="SparseToDense")
simple("SEGMENT_SUM", "", (4, 3), given([0, 0, 1, 2]))
for name in ("SUM", "PROD", "MAX", "MIN"):
    simple(f"UNSORTED_SEGMENT_{name}", "", (5, 3), given([2, -1, 0, 2, 0]), 4)
simple("MATRIX_DIAG", "q", (2, 3))
simple("MATRIX_SET_DIAG", "q", (2, 4, 3), (2, 3))
simple("DYNAMIC_UPDATE_SLICE", "q", MAP, (2, 2, 3, 4), given([0, 4, 1, -1]))

# ---- Complex numbers ----


def spectrum(n, shape, lengths, part):
    x = n.op("RFFT2D", n.x(*shape), lengths, to=np.complex64)
    n.op(part, n.op("RESHAPE", x, [2, -1]), to=F32)


case("COMPLEX_ABS", "", spectrum, (2, 3, 1, 12), [1, 16], "COMPLEX_ABS")
case("REAL", "", spectrum, (2, 5, 8), [4, 8], "REAL")
case("IMAG", "", spectrum, (3, 20), [4, 16], "IMAG")
