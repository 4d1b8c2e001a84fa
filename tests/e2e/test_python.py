"""InferenceSession, beside ONNX Runtime's."""

import contextlib
import gc
import json
import pickle
import queue
import shutil
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node

from binding import lab, python
from harness import EXAMPLE, identity_model, make_model, ort_session, saved

tensor = helper.make_tensor_type_proto
X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2
WEIGHT = np.random.default_rng(0).standard_normal((3, 400), np.float32)


def dense(weight=WEIGHT):
    nodes = [make_node("MatMul", ["x", "w"], ["product"]), make_node("Relu", ["product"], ["y"])]
    return make_model(nodes, {"x": (np.float32, ["N", 3])}, ["y"], {"w": weight})


def one_node(kind, op="Identity", **attributes):
    graph = helper.make_graph(
        [make_node(op, ["x"], ["y"], **attributes)],
        "g",
        [helper.make_value_info("x", kind)],
        [onnx.ValueInfoProto(name="y")],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def counting_loop():
    """Counts to its input `trips`."""
    scalar = helper.make_tensor_value_info
    count = [scalar(name, TensorProto.DOUBLE, []) for name in ["before", "after"]]
    go = scalar("go", TensorProto.BOOL, [])
    step = make_node("Add", ["before", "one"], ["after"])
    inputs = [scalar("i", TensorProto.INT64, []), go, count[0]]
    body = helper.make_graph([step], "body", inputs, [go, count[1]])
    loop = make_node("Loop", ["trips", "", "zero"], ["y"], body=body)
    return make_model([loop], {"trips": (np.int64, [])}, ["y"], {"one": 1.0, "zero": 0.0})


FOREVER = {"trips": np.array(2**62)}


def assert_same(got, want):
    assert type(got) is type(want)
    if isinstance(want, list):
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    elif isinstance(want, np.ndarray):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)
        else:
            np.testing.assert_array_equal(got, want)
    else:
        assert repr(got) == repr(want)


def ports(session):
    lists = session.get_inputs(), session.get_outputs(), session.get_overridable_initializers()
    return [[(value.name, value.type, value.shape) for value in values] for values in lists]


FLOATS, STRINGS = tensor(TensorProto.FLOAT, None), tensor(TensorProto.STRING, None)
MATRIX = tensor(TensorProto.FLOAT, ["N", 3])
ML = {"domain": "ai.onnx.ml"}
UNALIGNED = np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(2, 3)
SAME_AS_ORT = {
    "layouts": (one_node(FLOATS, "Neg"), [X, X.T, X[::-1, ::2], np.broadcast_to(X, (2, 2, 3))]),
    "odd arrays": (one_node(FLOATS, "Neg"), [UNALIGNED, X[:0], np.array(2, "f"), np.ma.array(X)]),
    "lists": (one_node(FLOATS), [[1, 2], [[1.5], [2]], [], [X, X]]),
    "integers": (one_node(tensor(7, [None, "N"])), [[[1, 2**60]], np.ones((1, 2), np.longlong)]),
    "strings": (  # ONNX Runtime reads past a string that fills its width.
        one_node(STRINGS),
        [
            ["a", "é", ""],
            np.array([["ab"], ["猫"]], "U3").T,
            np.array([b"a"], "S2"),
            np.array(["a\0b", 1], "O"),
        ],
    ),
    "sequence": (one_node(helper.make_sequence_type_proto(FLOATS)), [[X, X.T], []]),
    "optional": (one_node(helper.make_optional_type_proto(MATRIX)), [X, None]),
    "ZipMap": (one_node(MATRIX, "ZipMap", classlabels_strings=["a", "b", "é"], **ML), [X]),
    "ZipMap of integers": (one_node(MATRIX, "ZipMap", classlabels_int64s=[1, 5, 7], **ML), [X]),
    "map": (
        one_node(
            helper.make_map_type_proto(TensorProto.STRING, tensor(TensorProto.FLOAT, [])),
            "DictVectorizer",
            string_vocabulary=["b", "a"],
            **ML,
        ),
        [{"a": 1.5}, {"a": 1, "b": 2}],
    ),
    **{
        name: (one_node(tensor(helper.np_dtype_to_tensor_dtype(np.dtype(name)), [2, 3])), [value])
        for name in "bool float16 float64 int8 int16 int32 uint8 uint16 uint32 uint64".split()
        for value in [(X + 2).astype(name)]
    },
}


@pytest.mark.parametrize("case", SAME_AS_ORT)
def test_values_and_types_are_those_of_onnx_runtime(case):
    model, values = SAME_AS_ORT[case]
    if not model.graph.input[0].type.HasField("tensor_type") or "ZipMap" in case:
        model = onnx.shape_inference.infer_shapes(model)
    ours, theirs = lab.InferenceSession(model), ort_session(model)
    assert ports(ours)[0] == ports(theirs)[0]
    assert ports(ours) == ports(theirs) or case == "map"  # There onnxlab knows the shape.
    for value in values:
        assert_same(ours.run(None, {"x": value}), theirs.run(None, {"x": value}))


def test_values_that_onnx_runtime_refuses_or_garbles():
    floats, strings = (lab.InferenceSession(one_node(kind)) for kind in (FLOATS, STRINGS))
    for value in [X.astype(">f4"), (1.0, 2.0), 3, np.float32(4), memoryview(X)]:
        assert_same(floats.run(None, {"x": value}), [np.array(value, np.float32)])
    for value, text in [
        ("a", "a"),
        (np.array(["é"], "T"), ["é"]),
        (np.array(["猫"]), ["猫"]),
        ([b"\xff"], ["\udcff"]),
    ]:
        assert_same(strings.run(None, {"x": value}), [np.array(text, object)])
        assert_same(strings.run(None, {"x": text}), [np.array(text, object)])


NARROW = """bfloat16 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu
    float4_e2m1fn int4 uint4 int2 uint2""".split()


@pytest.mark.parametrize("name", NARROW)
def test_ml_dtypes_go_in_and_come_out(name):
    values = [1, 2] if name[0] == "u" or "e8m0" in name else [-2, -1, 0, 1]
    narrow, wide = np.array(values).astype(getattr(ml_dtypes, name)), np.array(values, np.float32)
    number = helper.np_dtype_to_tensor_dtype(narrow.dtype)
    nodes = [make_node("Cast", ["a"], ["b"], to=1), make_node("Cast", ["c"], ["d"], to=number)]
    session = lab.InferenceSession(make_model(nodes, {"a": narrow, "c": wide}, "bd", opset=25))
    assert session.get_inputs()[0].type == f"tensor({TensorProto.DataType.Name(number).lower()})"
    widened, narrowed = session.run(None, {"a": narrow, "c": wide})
    assert_same(widened, wide)
    assert (narrowed.dtype, narrowed.tobytes()) == (narrow.dtype, narrow.tobytes())


def everyday_use(ort, path):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    options.inter_op_num_threads = 1
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("N", 2)
    session = ort.InferenceSession(path, sess_options=options, providers=["CPUExecutionProvider"])
    meta = session.get_modelmeta()
    fields = "producer_name graph_name domain description graph_description version".split()
    seen = [ports(session), [getattr(meta, field) for field in fields], meta.custom_metadata_map]
    seen += [session.get_providers(), session.get_provider_options(), ort.get_device()]
    seen += [session.get_session_options().intra_op_num_threads, session.end_profiling()]
    for names in [None, [], ["y"], ("y", "y")]:
        seen += session.run(output_names=names, input_feed={"x": X}, run_options=ort.RunOptions())
    seen += session.run(None, {"x": X, "w": -WEIGHT}) + session.run(None, {"x": X})

    value = ort.OrtValue.ortvalue_from_numpy(X)
    seen += session.run(None, {"x": value})
    (result,) = session.run_with_ort_values(["y"], {"x": value})
    seen += [result.numpy(), result.shape(), result.data_type(), result.element_type()]
    seen += [result.device_name(), result.is_tensor(), result.tensor_size_in_bytes()]

    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    seen += [*binding.copy_outputs_to_cpu(), binding.get_outputs()[0].numpy()]
    source, target = -X, np.zeros((2, 400), np.float32)
    binding.bind_input("x", "cpu", 0, np.float32, source.shape, source.ctypes.data)
    binding.bind_output("y", "cpu", 0, np.float32, target.shape, target.ctypes.data)
    session.run_with_iobinding(binding)
    seen.append(target)
    result = ort.OrtValue.ortvalue_from_shape_and_type([2, 400], np.float32)
    value = ort.OrtValue.ortvalue_from_numpy(X.copy())
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output("y", result)
    value.update_inplace(2 * X)
    session.run_with_iobinding(binding)
    return [*seen, result.numpy().copy()]


def test_one_program_does_the_same_with_either_import(tmp_path):
    model = dense()
    model.graph.input.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, [3, 400]))
    model.producer_name, model.domain, model.model_version = "maker", "org.example", 7
    model.doc_string, model.graph.doc_string = "about é", "the graph"
    helper.set_model_props(model, {"labels": "a,b"})
    path = saved(model, tmp_path)
    want = everyday_use(onnxruntime, path)
    for source in [path, str(path), path.read_bytes(), bytearray(path.read_bytes()), model]:
        assert_same(everyday_use(lab, source), want)


def test_an_axis_that_is_declared_open_shows_its_size():
    model = dense()
    for shape in [["rows", "columns"], [None, None]]:
        model.graph.output[0].type.CopyFrom(tensor(TensorProto.FLOAT, shape))
        assert ports(lab.InferenceSession(model)) == ports(ort_session(model))


BAD_RUNS = [
    (None, {}, "input 'x' .* is missing"),
    (None, {"x": None}, "input 'x' .* is missing"),
    (None, {"x": X, "z": X}, "no input named 'z'; it takes 'x'"),
    (None, {"x": X, "w": WEIGHT}, "no input named 'w'"),
    (None, {"x": X.astype(np.float64)}, "'x'.*float64"),
    (None, {"x": X.T}, "'x'.*axis 1 must have size 3"),
    (None, {"x": X.astype("M8[s]")}, "'x'.*datetime64"),
    (None, {"x": [[1], [2, 3]]}, "'x'.*inhomogeneous"),
    (None, {"x": {"a": 1}}, "'x'.*dict.*takes a tensor"),
    (None, {"x": np.zeros([1] * 11, "f")}, "'x'.*11 axes"),
    (["z"], {"x": X}, "'z'"),
]


@pytest.mark.parametrize(("names", "feed", "message"), BAD_RUNS)
def test_a_bad_run_says_why_and_does_no_harm(names, feed, message):
    session = lab.InferenceSession(dense())
    with pytest.raises(lab.errors.InvalidArgument, match=message):
        session.run(names, feed)
    feed = types.MappingProxyType({"x": X})
    assert_same(session.run(iter(["y"]), feed), [np.maximum(X @ WEIGHT, 0)])


def test_other_mistakes_are_named(tmp_path):
    (tmp_path / "junk.onnx").write_text("junk")
    for source, error, message in [
        (tmp_path / "no.onnx", lab.errors.NoSuchFile, "no.onnx"),
        (tmp_path / "junk.onnx", lab.errors.InvalidProtobuf, "junk.onnx"),
        (b"", lab.errors.InvalidProtobuf, "empty"),
        (one_node(FLOATS, "Frobnicate"), lab.errors.NotImplemented, "Frobnicate"),
        (3, TypeError, "int"),
    ]:
        with pytest.raises(error, match=message):
            lab.InferenceSession(source)
    with pytest.warns(UserWarning, match="no CUDAExecutionProvider"):
        session = lab.InferenceSession(dense(), providers=[("CUDAExecutionProvider", {})])
    with pytest.raises(TypeError, match=r"\['y'\]"):
        session.run("y", {"x": X})
    with pytest.raises(AttributeError):
        lab.SessionOptions().intra_op_threads = 1
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    for shape, dtype in [([1, 400], np.float32), ([400, 2], np.float32), ([2, 400], np.int32)]:
        binding.bind_ortvalue_output("y", lab.OrtValue.ortvalue_from_shape_and_type(shape, dtype))
        with pytest.raises(lab.errors.InvalidArgument, match="'y'"):
            session.run_with_iobinding(binding)


def test_any_intermediate_value_can_be_asked_for():
    model = onnx.load(EXAMPLE / "model.onnx")
    session = lab.InferenceSession(model)
    feed = {session.get_inputs()[0].name: np.load(EXAMPLE / "image.npy")}
    inner = session.get_intermediates()
    names = [value.name for value in inner]
    assert len(names) == sum(len(node.output) for node in model.graph.node) - 1
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    want = ort_session(model).run(names, feed)
    assert [len(value.shape) for value in inner] == [array.ndim for array in want]
    alone = [session.run([name], feed)[0] for name in names]
    for got in [session.run(names, feed), alone]:
        for ours, theirs in zip(got, want, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_results_belong_to_the_caller():
    nodes = [
        make_node("Neg", ["x"], ["computed"]),
        make_node("Identity", ["computed"], ["twin"]),
        make_node("Identity", ["x"], ["input"]),
        make_node("Identity", ["w"], ["weight"]),
        make_node("SequenceConstruct", ["x", "w", "computed", "computed"], ["list"]),
    ]
    names = [node.output[0] for node in nodes]
    session = lab.InferenceSession(make_model(nodes, {"x": X}, names, {"w": X * 3}))

    def run(x):
        *arrays, items = session.run(None, {"x": x})
        return arrays + items

    given = X.copy()
    first, second = run(given), run(given)
    for number, array in enumerate(second):
        array[...] = number
    third = run(X + 1)
    session = None
    gc.collect()
    assert_same(given, X)
    assert_same(second, [np.full_like(X, number) for number in range(8)])
    for x, got in [(X, first), (X + 1, third)]:
        assert_same(got, [-x, -x, x, X * 3, x, X * 3, -x, -x])


def test_runs_keep_no_references():
    session, x = lab.InferenceSession(dense()), X.copy()
    feeds = [{"x": x}, {"x": x.tolist()}, {"x": x[:, ::-1]}, {"x": x.T}, {"x": x, "z": x}]
    zipped = lab.InferenceSession(SAME_AS_ORT["ZipMap"][0])

    def use(times):
        for _ in range(times):
            zipped.run(None, {"x": x})
            for feed in feeds:
                with contextlib.suppress(lab.errors.InvalidArgument):
                    session.run(["y", "product"], feed)
            pickle.loads(pickle.dumps(session)).get_intermediates()
        gc.collect()
        sys._clear_type_cache()  # It holds on to thousands of the names that were looked up.
        return sys.getrefcount(x), sys.getrefcount(x.dtype), sys.getallocatedblocks()

    before, after = use(100), use(300)
    assert before[:2] == after[:2]
    assert after[2] - before[2] < 200


def test_large_arrays_are_not_copied():
    nodes = [make_node("Neg", ["x"], ["y"])]
    model = make_model(nodes, {"x": (np.float32, ["N"])}, ["y"]).SerializeToString()
    script = f"""
import os, resource, sys
if os.fork():  # A new program starts with its parent's record of peak memory, and a fork does not.
    sys.exit(os.wait()[1] != 0)
import numpy, onnxlab
unit = 1 if sys.platform == "darwin" else 1024
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
session = onnxlab.InferenceSession({model!r})
x = numpy.ones(1 << 24, numpy.float32)
before = peak()
(y,) = session.run(None, {{"x": x}})
print((peak() - before) / x.nbytes, y[-1])
"""
    growth, last = map(float, python("-c", script).stdout.split())
    assert (0.5 < growth < 1.5, last) == (True, -1), growth


def test_many_threads_share_a_session():
    session = lab.InferenceSession(dense())

    def work(seed):
        x = np.random.default_rng(seed).standard_normal((1 + seed % 50, 3), np.float32)
        name = ["y", "product"][seed % 2]
        want = x @ WEIGHT if seed % 2 else np.maximum(x @ WEIGHT, 0)
        assert_same(session.run([name], {"x": x}), [want])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(300)))


def test_python_goes_on_during_a_run_and_can_end_it():
    session, answers = lab.InferenceSession(counting_loop()), queue.Queue()
    polled = threading.Event()

    class Watched:
        """The flag is read once before the run, and then from within it."""

        reads, stop = 0, False

        @property
        def terminate(self):
            self.reads += 1
            if self.reads > 1:
                polled.set()
            return self.stop

    def tell(*answer):
        answers.put(answer)

    options = Watched()
    session.run_async(None, FOREVER, tell, "endless", options)
    try:
        assert polled.wait(120)
        session.run_async(None, {"trips": 5}, tell, "short")
        assert answers.get(timeout=120) == ([5.0], "short", "")
    finally:
        options.stop = True
    assert answers.get(timeout=120) == ([], "endless", "the run's terminate flag is set")
    with pytest.raises(lab.errors.Fail, match="terminate"):
        session.run(None, {"trips": 1}, lab.RunOptions(terminate=True))


def test_ctrl_c_and_fork(tmp_path):
    wide = saved(dense(np.ones((3, 100_000), np.float32)), tmp_path / "wide")
    script = """
import numpy, onnxlab, os, signal, sys, threading
loop = onnxlab.InferenceSession(sys.argv[1])
wide = onnxlab.InferenceSession(sys.argv[2], onnxlab.SessionOptions(intra_op_num_threads=3))
signal.signal(signal.SIGINT, signal.default_int_handler)

def check():
    try:
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        loop.run(None, {"trips": 2**62})
    except KeyboardInterrupt:
        total = wide.run(None, {"x": numpy.ones((20, 3), "f")})[0].sum(dtype=int)
        print(loop.run(None, {"trips": 3})[0], total, flush=True)

def fork():
    global loop, wide
    if not os.fork():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        check()
        del loop, wide
        os._exit(0)
    assert os.wait()[1] == 0

check()
options = onnxlab.RunOptions()
running = loop.run_async(None, {"trips": 2**62}, lambda *_: None, None, options)
check()
thread = threading.Thread(target=fork)
thread.start()
thread.join()
options.terminate = True
"""
    assert (
        python("-c", script, saved(counting_loop(), tmp_path), wide).stdout == "3.0 6000000\n" * 3
    )


@pytest.mark.parametrize("external", [False, True])
def test_a_session_outlasts_its_files(tmp_path, external):
    table = np.arange(30_000, dtype=np.float32)
    gather = [make_node("Gather", ["w", "i"], ["y"])]
    model = make_model(gather, {"i": (np.int64, [])}, ["y"], {"w": table})
    blobs = tmp_path / "blobs"  # As in a download cache, whose files are links to there.
    blobs.mkdir()
    onnx.save(model, blobs / "model.onnx", save_as_external_data=external, location="weights")
    for file in blobs.iterdir():
        (tmp_path / file.name).symlink_to(file)
    session = lab.InferenceSession(tmp_path / "model.onnx")
    for file in blobs.iterdir():
        file.write_bytes(b"")
    assert session.run(None, {"i": 29_999}) == [29_999]


@pytest.mark.parametrize("protocol", [2, 5])
def test_a_pickle_holds_external_weights_and_options(tmp_path, protocol):
    path = tmp_path / "gone/model.onnx"
    path.parent.mkdir()
    onnx.save(dense(), path, save_as_external_data=True, location="weights")
    sessions = [
        lab.InferenceSession(
            path, lab.SessionOptions(intra_op_num_threads=1, map_model_file=mapped)
        )
        for mapped in (False, True)
    ]
    options = lab.SessionOptions(intra_op_num_threads=1)
    options.add_external_initializers(["w"], [lab.OrtValue.ortvalue_from_numpy(WEIGHT)])
    sessions.append(lab.InferenceSession(path.read_bytes(), options))
    shutil.rmtree(path.parent)
    for session in sessions:
        session.labels = ["a"]
        copy = pickle.loads(pickle.dumps(session, protocol))
        assert copy.labels == ["a"]
        assert ports(copy) == ports(session)
        assert copy.get_session_options().intra_op_num_threads == 1
        assert_same(copy.run(["product"], {"x": X}), [X @ WEIGHT])


def test_the_optimized_model_and_a_profile_are_saved(tmp_path):
    model = identity_model({"x": X})
    model.graph.node[0].input[0] = "twice"
    model.graph.node.insert(0, make_node("Add", ["x", "x"], ["twice"]))
    options = lab.SessionOptions(enable_profiling=True, profile_file_prefix=str(tmp_path / "p"))
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    session = lab.InferenceSession(model, options)
    assert [node.op_type for node in onnx.load(tmp_path / "optimized.onnx").graph.node] == ["Add"]
    session.run(None, {"x": X.tolist()})
    with open(session.end_profiling()) as trace:
        assert "Add" in json.dumps(json.load(trace))


def test_outputs_may_be_written_over_any_of_the_inputs():
    count = 200
    nodes = [make_node("Neg", [f"x{i}"], [f"y{i}"]) for i in range(count)]
    inputs = {f"x{i}": (np.float32, [4]) for i in range(count)}
    model = make_model(nodes, inputs, [f"y{i}" for i in range(count)])
    session, rng = lab.InferenceSession(model), np.random.default_rng(0)
    memory = rng.random((2 * count, 4), np.float32)
    read, written = (rng.permutation(2 * count)[:count] for _ in range(2))
    want, binding = -memory[read], session.io_binding()
    for i in range(count):
        binding.bind_cpu_input(f"x{i}", memory[read[i]])
        binding.bind_ortvalue_output(f"y{i}", lab.OrtValue.ortvalue_from_numpy(memory[written[i]]))
    session.run_with_iobinding(binding)
    assert (memory[written] == want).all()
