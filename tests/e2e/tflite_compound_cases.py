"""More for the CASES of tflite_cases: recurrence, subgraphs, detection and stored weights."""

import numpy as np
from flatbuffers import flexbuffers

from tflite_cases import (
    BOOL,
    F32,
    I32,
    I64,
    MAP,
    RELU,
    TANH,
    case,
    conv,
    depthwise,
)
from tflite_models import Tensor, constant, table

# ---- Recurrence ----


def rnn_inputs(n, batch=2):
    return [n.weights(5, 4), n.weights(5, 5), n.weights(5), n.state(batch, 5)]


def lstm_weights(n, coupled=False, peepholes=False, projection=0, diagonal=False):
    recurrent = (5,) if diagonal else (5, projection or 5)

    def gates(*shape):
        return [None if coupled else n.weights(*shape), *[n.weights(*shape) for _ in range(3)]]

    projected = [n.weights(projection, 5), n.weights(projection)] if projection else [None] * 2
    return [
        *gates(5, 4),
        *gates(*recurrent),
        *(gates(5)[:3] if peepholes else [None] * 3),
        *gates(5),
        *projected,
    ]


def lstm(n, steps=6, norms=False, cell=None, activation=TANH, **fields):
    cell = cell or {}
    shape = (2, 4) if not steps else (steps, 2, 4) if fields.get("timeMajor") else (2, steps, 4)
    states = [n.state(2, cell.get("projection", 5)), n.state(2, 5)]
    scales = [n.weights(5) if norms else None for _ in range(4)]
    name, options = (
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM")
        if steps
        else ("LSTM", "LSTM")
    )
    return n.op(
        name,
        n.x(*shape),
        *lstm_weights(n, **cell),
        *states,
        *scales,
        options=options,
        fusedActivationFunction=activation,
        **fields,
    )


def two_way_lstm(n, merges, second=None, **cell):
    more = [n.weights(5, 4) if second == "added" else None for _ in range(8)]
    n.op(
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        n.x(2, 2, 4),
        *lstm_weights(n, **cell),
        *lstm_weights(n, **cell),
        *[n.state(2, 5) for _ in range(4)],
        n.x(2, 2, 4) if second else None,
        *more,
        to=[F32] * (2 - merges),
        options="BidirectionalSequenceLSTM",
        fusedActivationFunction=TANH,
        mergeOutputs=merges,
        timeMajor=merges,
    )


def two_way_rnn(n, merges, second=None):
    more = [n.weights(5, 4) if second == "added" else None for _ in range(2)]
    n.op(
        "BIDIRECTIONAL_SEQUENCE_RNN",
        n.x(2, 2, 4),
        *rnn_inputs(n),
        *rnn_inputs(n),
        n.x(2, 2, 4) if second else None,
        *more,
        to=[F32] * (2 - merges),
        options="BidirectionalSequenceRNN",
        fusedActivationFunction=TANH,
        mergeOutputs=merges,
        timeMajor=merges,
    )


def basic_lstm(n):
    hidden, memory = n.state(2, 5), n.state(2, 5)
    n.op(
        "LSTM",
        n.x(2, 4),
        hidden,
        n.weights(20, 9),
        n.weights(20),
        memory,
        to=[F32] * 4,
        options="LSTM",
        fusedActivationFunction=TANH,
        kernelType=1,
    )
    n.outputs = n.outputs[:2]


case(
    "RNN",
    "",
    lambda n: n.op("RNN", n.x(2, 4), *rnn_inputs(n), options="RNN", fusedActivationFunction=RELU),
)
for time_major, shape in ((True, (6, 2, 4)), (False, (2, 6, 4))):
    case(
        f"UNIDIRECTIONAL_SEQUENCE_RNN {time_major}",
        "",
        lambda n, shape=shape, first=time_major: n.op(
            "UNIDIRECTIONAL_SEQUENCE_RNN",
            n.x(*shape),
            *rnn_inputs(n),
            options="SequenceRNN",
            fusedActivationFunction=TANH,
            timeMajor=first,
        ),
    )
    case(f"UNIDIRECTIONAL_SEQUENCE_LSTM {time_major}", "", lstm, timeMajor=time_major, cellClip=10)
    case(
        f"UNIDIRECTIONAL_SEQUENCE_LSTM limited {time_major}",
        "",
        lstm,
        timeMajor=time_major,
        cellClip=0.7,
    )
    for second in (None, "added", "instead"):
        if time_major or second != "instead":  # There LiteRT forgets the second input.
            case(
                f"BIDIRECTIONAL_SEQUENCE_RNN {time_major} {second}",
                "",
                two_way_rnn,
                time_major,
                second,
            )
        case(
            f"BIDIRECTIONAL_SEQUENCE_LSTM {time_major} {second}",
            "",
            two_way_lstm,
            time_major,
            second,
        )
case("BIDIRECTIONAL_SEQUENCE_LSTM coupled", "", two_way_lstm, False, coupled=True, peepholes=True)
case(
    "UNIDIRECTIONAL_SEQUENCE_LSTM everything",
    "",
    lstm,
    norms=True,
    cell={"peepholes": True, "projection": 3},
    projClip=0.4,
)
case(
    "UNIDIRECTIONAL_SEQUENCE_LSTM coupled",
    "",
    lstm,
    cell={"coupled": True, "peepholes": True},
    activation=RELU,
)
case(
    "UNIDIRECTIONAL_SEQUENCE_LSTM diagonal",
    "",
    lstm,
    cell={"diagonal": True},
    diagonalRecurrentTensors=True,
)
case("LSTM", "", lstm, steps=0, cell={"peepholes": True, "projection": 3})
case("LSTM basic", "F", basic_lstm)
case(
    "SVDF",
    "",
    lambda n: n.op(
        "SVDF",
        n.x(2, 4),
        n.weights(6, 4),
        n.weights(6, 5),
        n.weights(3),
        n.state(2, 30),
        options="SVDF",
        rank=2,
        fusedActivationFunction=RELU,
    ),
)

# ---- Subgraphs, variables and tables ----


def add(n, a, b):
    return n.op("ADD", a, b, options="Add")


def handle(n, name="total"):
    return n.op("VAR_HANDLE", to="resource", options="VarHandle", container="", sharedName=name)


def read(n, variable):
    return n.op("READ_VARIABLE", variable, to=F32)


def assign(n, variable, value):
    n.op("ASSIGN_VARIABLE", variable, value, to=[])
    return []


def start_with(n, function):
    n.op("CALL_ONCE", to=[], options="CallOnce", initSubgraphIndex=n.subgraph(function))


def branch(n, condition, then, otherwise, *inputs):
    return n.op(
        "IF",
        condition,
        *inputs,
        to=F32,
        options="If",
        thenSubgraphIndex=n.subgraph(then, *inputs),
        elseSubgraphIndex=n.subgraph(otherwise, *inputs),
    )


def repeat(n, times, body, *inputs):
    inputs = [constant(0), *inputs]
    condition = n.subgraph(lambda m, i, *_: m.op("LESS", i, times, to=BOOL), *inputs)
    step = n.subgraph(lambda m, i, *rest: [add(m, i, 1), *body(m, i, *rest)], *inputs)
    return n.op(
        "WHILE",
        *inputs,
        to=[t.dtype for t in inputs],
        options="While",
        condSubgraphIndex=condition,
        bodySubgraphIndex=step,
    )


def accumulator(n):
    start_with(n, lambda m: assign(m, handle(m), [1.0, -2, 3]))
    total = add(n, read(n, handle(n)), n.x(3))
    assign(n, handle(n), total)
    return n.op("NEG", read(n, handle(n)))


def variables_in_subgraphs(n):
    def grow(m, x):
        assign(m, handle(m), add(m, read(m, handle(m)), x))
        return m.op("ABS", x)

    def body(m, i, x, variable):
        assign(m, variable, m.op("MUL", read(m, variable), 0.5, options="Mul"))
        return branch(
            m, m.op("LESS", i, 2, to=BOOL), grow, lambda k, x: k.op("NEG", x), x
        ), variable

    start_with(n, lambda m: assign(m, handle(m), [1.0, -2, 3]))
    x = repeat(n, 4, body, n.x(3), handle(n))[1]
    add(n, x, read(n, handle(n)))


def look_up(n, keys, values, wanted, default):
    keys, values, default = constant(keys), constant(values), constant(default)

    def the_table(m):
        codes = [5 if t.dtype == object else 4 for t in (keys, values)]
        made = m.op(
            "HASHTABLE",
            to="resource",
            options="Hashtable",
            tableId=3,
            keyDtype=codes[0],
            valueDtype=codes[1],
        )
        made.shape = (1,)
        return made

    start_with(n, lambda m: m.op("HASHTABLE_IMPORT", the_table(m), keys, values, to=[]))
    found = n.op("HASHTABLE_FIND", the_table(n), n.given(wanted), default, to=values.dtype)
    n.outputs = [found, n.op("HASHTABLE_SIZE", the_table(n), to=I64)]


def composite(n):
    x = n.x(*MAP)
    n.op(
        "STABLEHLO_COMPOSITE",
        x,
        options="StableHLOComposite",
        name="some.layer",
        compositeAttributes=list(flexbuffers.Dumps({})),
        decompositionSubgraphIndex=n.subgraph(lambda m, x: m.op("TANH", conv(m, x)), x),
    )


for truth in (True, False):
    case(
        f"IF {truth}",
        "",
        lambda n, truth=truth: branch(
            n, n.given([truth]), lambda m, x: conv(m, x, 4), lambda m, x: m.op("NEG", x), n.x(*MAP)
        ),
    )
for times in (0, 3):
    case(
        f"WHILE {times}",
        "",
        lambda n, times=times: repeat(
            n,
            times,
            lambda m, i, x, y: (m.op("TANH", add(m, depthwise(m, x), y)), y),
            n.x(*MAP),
            n.x(4),
        ),
    )
case(
    "WHILE grows",
    "",
    lambda n: repeat(
        n,
        3,
        lambda m, i, x: [m.op("CONCATENATION", x, m.op("NEG", x), options="Concatenation")],
        n.x(1, 3),
    ),
)
case(
    "WHILE nested",
    "",
    lambda n: repeat(
        n,
        2,
        lambda m, i, x, y: repeat(m, 3, lambda k, j, x, y: (add(k, x, y), k.op("NEG", x)), x, y)[
            1:
        ],
        n.x(3),
        n.x(3),
    ),
)
case("ASSIGN_VARIABLE", "", accumulator)
case("ASSIGN_VARIABLE in subgraphs", "", variables_in_subgraphs)
case(
    "HASHTABLE",
    "",
    look_up,
    ["a", "bé", "c"],
    np.int64([5, -6, 7]),
    ["c", "x", "bé"],
    np.int64([-1]),
)
case(
    "HASHTABLE back",
    "",
    look_up,
    np.int64([5, -6, 7]),
    ["a", "b", "c"],
    np.int64([7, 0, -6]),
    ["none"],
)
case("STABLEHLO_COMPOSITE", "", composite)

# ---- Detection ----


def post_process(n, quantized=False, **options):
    options = {
        "max_detections": 6,
        "max_classes_per_detection": 1,
        "num_classes": 3,
        "nms_iou_threshold": 0.3,
        "nms_score_threshold": 0.2,
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 6.0,
        **options,
    }
    anchors = constant(n.random.uniform(0.2, 0.8, (40, 4)).astype(F32))
    if quantized:
        boxes = n.integers(1, 40, 4, low=0, high=256, dtype=np.uint8).scaled(0.05, 128)
        scores = n.given(n.random.permutation(160).astype(np.uint8).reshape(1, 40, 4)).scaled(
            1 / 256
        )
        anchors = constant((anchors.data * 256).astype(np.uint8)).scaled(1 / 256)
    else:
        boxes, scores = n.x(1, 40, 6), n.given(n.random.random((1, 40, 4), F32))
    n.op(
        "TFLite_Detection_PostProcess",
        boxes,
        scores,
        anchors,
        to=[F32] * 4,
        custom=flexbuffers.Dumps(options),
    )


def suppress(n, name, *more, to):
    corners = n.random.uniform(-1, 1, (30, 2))
    boxes = n.given(np.hstack([corners, corners + 0.9]).astype(F32))
    n.op(name, boxes, n.x(30), 20, 0.3, -1.0, *more, to=to)


case("TFLite_Detection_PostProcess", "", post_process)
case("TFLite_Detection_PostProcess quantized", "", post_process, quantized=True)
case(
    "TFLite_Detection_PostProcess classes",
    "",
    post_process,
    max_classes_per_detection=2,
    num_classes=4,
)
case(
    "TFLite_Detection_PostProcess regular",
    "",
    post_process,
    use_regular_nms=True,
    detections_per_class=3,
)
for label, least in (("few", 0.97), ("none", 2.0)):
    for regular in (False, True):
        case(
            f"TFLite_Detection_PostProcess {label} {regular}",
            "",
            post_process,
            use_regular_nms=regular,
            nms_score_threshold=least,
        )
case("NON_MAX_SUPPRESSION_V4", "", suppress, "NON_MAX_SUPPRESSION_V4", to=[I32, I32])
case("NON_MAX_SUPPRESSION_V5", "", suppress, "NON_MAX_SUPPRESSION_V5", 0.0, to=[I32, F32, I32])

# ---- Ways to store weights ----


def sparse_weights(n, block, dtype):
    """A matrix of 4 by 12 in compressed rows of blocks."""
    values = (
        n.weights(4, 12).astype(dtype).reshape(4 // block[0], block[0], -1, block[1]).swapaxes(1, 2)
    )
    kept = n.random.random(values.shape[:2]) < 0.5
    levels = [
        table("DimensionMetadata", denseSize=kept.shape[0]),
        table(
            "DimensionMetadata",
            format=1,
            arraySegmentsType=1,
            arrayIndicesType=3,
            arraySegments=table("Int32Vector", values=[0, *np.cumsum(kept.sum(1))]),
            arrayIndices=table("Uint8Vector", values=np.nonzero(kept)[1].astype(np.uint8)),
        ),
        *[table("DimensionMetadata", denseSize=size) for size in block if size > 1],
    ]
    tensor = Tensor(dtype, (4, 12), values[kept])
    tensor.sparsity = table(
        "SparsityParameters",
        traversalOrder=list(range(len(levels))),
        dimMetadata=levels,
        blockMap=[axis for axis in (0, 1) if block[axis] > 1],
    )
    made = n.op("DENSIFY", tensor)
    n.op(
        "FULLY_CONNECTED",
        n.x(3, 12),
        made if dtype == F32 else n.op("DEQUANTIZE", made, to=F32),
        None,
        options="FullyConnected",
    )


def expanded_weights(n, dtype):
    held = Tensor(dtype, (1, 3, 2, 4), n.random.integers(-7, 8, (1, 3, 2, 4)).astype(np.int8))
    floats = n.op("DEQUANTIZE", held.scaled([0.1, 0.2, 0.3, 0.4], 0, 3), to=F32)
    n.op(
        "DEPTHWISE_CONV_2D",
        n.x(*MAP),
        floats,
        n.weights(4),
        options="DepthwiseConv2D",
        strideH=1,
        strideW=1,
        depthMultiplier=1,
    )


def block_weights(n):
    held = Tensor("int4", (6, 64), n.random.integers(-8, 8, (6, 64)))
    held.blocks = (constant(n.random.uniform(0.01, 0.1, (6, 2)).astype(np.float16)), 32)
    n.op("FULLY_CONNECTED", n.x(3, 64), held, n.weights(6), options="FullyConnected")


case("DENSIFY", "", sparse_weights, (1, 1), F32)
case("DENSIFY blocks", "", sparse_weights, (2, 4), F32)
case("DENSIFY float16", "", sparse_weights, (1, 4), np.float16)
case("DEQUANTIZE weights", "", expanded_weights, np.int8)
case("DEQUANTIZE int4", "", expanded_weights, "int4")
case("FULLY_CONNECTED blocks", "", block_weights)
