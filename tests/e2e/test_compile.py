"""`onnxlab compile`. Each bundle is built once, and then meets other data than its self-test's."""

import os
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

from bundles import (
    BAD_CALL,
    BAD_INPUT,
    BAD_WEIGHTS,
    PAST_BOUND,
    STRICT,
    Compiler,
    Failed,
    Loaded,
    aligned,
    call,
    emit,
)
from graph_text import parsed
from harness import (
    EXAMPLE,
    assert_close,
    make_model,
    onnxlab,
    refusal,
    run_onnxlab,
    run_ort,
    saved,
)

RNG = np.random.default_rng(9)
slow = pytest.mark.slow


def floats(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def scalars(**values):
    return {k: np.asarray(np.float32(v) if type(v) is float else v) for k, v in values.items()}


def with_positives(count, *shape):
    x = -np.abs(floats(*shape))
    x.flat[RNG.permutation(x.size)[:count]] *= -1
    return x


@pytest.fixture(scope="module")
def compiler(tmp_path_factory):
    return Compiler(os.environ.get("CC", "cc"), tmp_path_factory.mktemp("kernels"))


@pytest.fixture
def load(compiler, tmp_path):
    return lambda model, *args, **options: Loaded(compiler, emit(model, tmp_path, *args, **options))


def assert_same_bits(got, want):
    def facts(outputs):
        return {name: (x.dtype, x.shape, x.tobytes()) for name, x in outputs.items()}

    assert facts(got) == facts(want)


NAMED = "<float zero = {0}, int64[1] first = {0}, int64[1] one = {1}>"
ANY_COUNT = [{"x": with_positives(count, 6, 50)} for count in (150, 0, 1, 7, 8, 9, 64, 299, 300)]

# A graph, and feeds of which the first is the sample.
CASES = {
    "branches of two shapes": (
        """g (bool c, float[2,3] x) => (float[] y, float[] z, float[] again) {
          a = Relu(x)
          t, z = If(c) <then_branch = yes () => (float[] p, float[] q) { p = Neg(a)
            q = Identity(x) },
            else_branch = no () => (float[] r, float[] s) <float[1] k = {5}> {
              r = Concat<axis=0>(a, x)  s = Identity(k) }>
          y = Add(t, t)  again = Identity(z) }""",
        [scalars(c=c) | {"x": floats(2, 3)} for c in (True, False)],
    ),
    "a loop that carries, grows, stacks and breaks": (
        """g (int64 n, bool c, float[1,3] x, float limit) => (float[] s, float[] g, float[] all) {
          s, g, all = Loop(n, c, x, x) <body = b (int64 i, bool go, float[1,3] a, float[] h)
              => (bool more, float[1,3] a2, float[] h2, float[3,1] item) {
            a2 = Add(a, x)  h2 = Concat<axis=0>(h, a2)  item = Transpose(a2)
            f = Cast<to=1>(i)  more = Less(f, limit) }> }""",
        [
            scalars(n=n, c=c, limit=limit) | {"x": floats(1, 3)}
            for n, c, limit in [
                (5, True, 9.0),
                (1, True, 9.0),
                (2**62, True, 700.0),
                (4, False, 9.0),
            ]
        ],
    ),
    "a loop that swaps, and slices by its iteration": (
        f"""g (int64 n, float[12,2] x, float[1,2] u)
          => (float[] a, float[] b, float[] rows) {NAMED} {{
          a, b, rows = Loop(n, "", u, u) <body = b (int64 i, bool go, float[] p, float[] q)
              => (bool more, float[] p2, float[] q2, float[] row) {{
            more = Identity(go)  from = Unsqueeze(i, first)  to = Add(from, one)
            row = Slice(x, from, to)  p2 = Identity(q)
              sum = Add(p, q)  q2 = Mul(sum, row) }}> }}""",
        [scalars(n=n) | {"x": floats(12, 2), "u": floats(1, 2)} for n in (3, 1, 12)],
    ),
    "a while loop with its own counter, around a branch that slices by it": (
        f"""g (float[20] x) => (int64[] n, float[] total) {NAMED} {{
          yes = Constant<value = bool {{1}}>()  last = Constant<value = int64[1] {{20}}>()
          n, total = Loop("", yes, one, zero) <body = b (int64 i, bool go, int64[1] k, float t)
              => (bool more, int64[1] k2, float t2) {{
            k2 = Add(k, one)  is_less = Less(k2, last)  more = Squeeze(is_less)  c = Less(t, zero)
            t2 = If(c) <then_branch = up () => (float p) {{ p = Neg(t) }},
              else_branch = down () => (float q) {{
                part = Slice(x, first, k)  sum = ReduceSum<keepdims=0>(part)
                  q = Add(t, sum) }}> }}>
        }}""",
        [{"x": floats(20)} for _ in range(3)],
    ),
    "nested loops with no bound": (
        """g (int64 n, int64 m, float[2] x) => (float[] y) {
          y = Loop(n, "", x) <body = b (int64 i, bool c, float[] u) => (bool d, float[] v) {
            d = Identity(c)
            v = Loop(m, "", u) <body = b (int64 j, bool e, float[] p) => (bool f, float[] q) {
              f = Identity(e)  q = Add(p, x) }> }> }""",
        [scalars(n=n, m=m) | {"x": floats(2)} for n, m in [(2, 3), (0, 1), (1, 0), (3, 2000)]],
    ),
    "a scan along inner axes, backwards": (
        """g (float[2,3] s, float[2,5,3] x, float[2,3,5] y)
          => (float[] last, float[] u, float[] v) {
          last, u, v = Scan(s, x, y) <num_scan_inputs = 2, scan_input_axes = [1, -1],
            scan_input_directions = [0, 1], scan_output_axes = [-1, 1],
              scan_output_directions = [1, 0],
            body = b (float[2,3] a, float[2,3] p, float[2,3] q)
                => (float[2,3] a2, float[2,3] m, float[2,3] k) {
              k = Mul(p, q)  a2 = Add(a, k)  m = Identity(a2) }> }""",
        [{"s": floats(2, 3), "x": floats(2, 5, 3), "y": floats(2, 3, 5)} for _ in range(2)],
    ),
    "a count, and work of that size": (
        f"""g (float[6,50] x) => (int64[] at, float[] y, float[] sum, int64[] size) {NAMED} {{
          c = Greater(x, zero)  at = NonZero(c)  t = Transpose(at)  kept = GatherND(x, t)
          size = Shape(kept)  n = Cast<to=1>(size)  y = Div(kept, n)  sum = ReduceSum(y) }}""",
        ANY_COUNT,
    ),
    "one count within another": (
        f"""g (float[6,50] x) => (float[] y) {NAMED} {{
          all = Constant<value = int64[1] {{-1}}>()  flat = Reshape(x, all)
          c = Greater(flat, zero)  kept = Compress(flat, c)  half = Constant<value = float
            {{0.5}}>()
          d = Less(kept, half)  y = Compress(kept, d) }}""",
        ANY_COUNT,
    ),
    "a count in a branch": (
        f"""g (bool c, float[6,50] x) => (int64[] y) {NAMED} {{
          t = If(c) <then_branch = yes () => (int64[] p) {{ d = Greater(x, zero)  p = NonZero(d) }},
            else_branch = no () => (int64[] q) {{ q = Shape(x) }}>
          y = Neg(t) }}""",
        [scalars(c=k != 3) | feeds for k, feeds in enumerate(ANY_COUNT)],
    ),
    "a shape of which data works out one size": (
        f"""g (float[6,50] x) => (float[] y) {NAMED} {{
          c = Greater(x, zero)  n = Cast<to=7>(c)  sum = ReduceSum<keepdims=0>(n)
          k = Unsqueeze(sum, first)  sizes = Shape(x)  to = Concat<axis=0>(k, sizes)
          y = Expand(x, to) }}""",
        ANY_COUNT,
    ),
    "a size that data works out": (
        f"""g (float[6,50] x) => (float[] y) {NAMED} {{
          c = Greater(x, zero)  n = Cast<to=7>(c)  sum = ReduceSum<keepdims=0>(n)
          k = Unsqueeze(sum, first)  all = Constant<value = int64[1] {{-1}}>()
          flat = Reshape(x, all)  y = Slice(flat, first, k) }}""",
        ANY_COUNT,
    ),
}


@slow
@pytest.mark.parametrize("name", CASES)
def test_control_flow_and_sizes_that_depend_on_data(name, load):
    text, all_feeds = CASES[name]
    model = parsed(text)
    bundle = load(model, feeds=all_feeds[0])
    for feeds in all_feeds:
        got = bundle(feeds)
        assert_same_bits(got, run_onnxlab(model, feeds))
        assert_close(got, run_ort(model, feeds))


@pytest.mark.parametrize("name", CASES)
def test_each_plan_agrees_with_the_engine_as_written_too(name, tmp_path):
    """`compile` itself runs the plan beside the engine, and fails if they differ."""
    text, all_feeds = CASES[name]
    report = emit(parsed(text), tmp_path, "--no-optimize", feeds=all_feeds[-1])
    want = run_ort(parsed(text), all_feeds[-1])
    assert all(port["bytes"] >= want[port["name"]].nbytes for port in report["outputs"])


def test_independent_counts_add_up_and_do_not_multiply(tmp_path):
    nodes = [helper.make_node("NonZero", [f"x{k}"], [f"y{k}"]) for k in range(6)]
    inputs = {f"x{k}": (np.float32, [500]) for k in range(6)}
    report = emit(make_model(nodes, inputs, [f"y{k}" for k in range(6)]), tmp_path)
    assert [port["shape"] for port in report["outputs"]] == [[1, 500]] * 6
    assert not report["notes"]
    assert report["flash_bytes"] < 200_000


@pytest.mark.slow
def test_the_constants_of_each_case_count_towards_the_limit(tmp_path):
    """Each length has a table of its own, and all of them would take gigabytes."""
    model = parsed("""g (float[1000] x) => (float[1,1,n] y)
        <float[3] scales = {1, 1, 300}, int64[1] first = {0}> {
        at = NonZero(x) floats = Cast<to=1>(at) row = Unsqueeze(floats, first)
        y = Resize<mode="linear">(row, "", scales) }""")
    printed = onnxlab("compile", saved(model, tmp_path), "-o", tmp_path / "out")
    assert "'at' holds at most" in printed.stderr
    assert (tmp_path / "out/model.weights.bin").stat().st_size < 100 << 20


def test_thousands_of_branches_in_a_row(tmp_path):
    branches = """then_branch = a () => (float[] p) {{ p = Neg(v{0}) }},
      else_branch = b () => (float[] q) {{ q = Abs(v{0}) }}"""
    nodes = " ".join(f"v{k + 1} = If(c) <{branches.format(k)}>" for k in range(2000))
    report = emit(parsed(f"g (bool c, float[1000] v0) => (float[] v2000) {{ {nodes} }}"), tmp_path)
    assert report["workspace_bytes"] < 2000 * 4000 / 20  # Their results take turns in memory.


def failure(bundle, feeds, **fields):
    with pytest.raises(Failed) as caught:
        bundle(feeds, **fields)
    return caught.value.args


@slow
def test_a_count_past_its_bound_is_an_error(load):
    model = parsed("g (bool[9] x) => (int64[] y) { y = NonZero(x) }")
    bundle = load(model, "--bound", "y=3", feeds={"x": np.arange(9) < 2})
    assert (
        bundle.report["outputs"][0] | {"shape": [1, 3], "varies": True}
        == bundle.report["outputs"][0]
    )
    assert bundle({"x": np.arange(9) > 5})["y"].tolist() == [[6, 7, 8]]
    assert failure(bundle, {"x": np.arange(9) > 4}) == (
        PAST_BOUND,
        "'y' has 4 results, which is past its bound",
    )


@slow
def test_a_loop_past_its_bound_is_an_error(load):
    model = parsed("""g (int64 n) => (int64[] all) { all = Loop(n, "")
      <body = b (int64 i, bool c) => (bool d, int64 k) { d = Identity(c)  k = Identity(i) }> }""")
    bundle = load(model, "--bound", 4, feeds=scalars(n=2))
    assert bundle(scalars(n=4))["all"].tolist() == [0, 1, 2, 3]
    assert bundle(scalars(n=0))["all"].shape == (0,)
    assert failure(bundle, scalars(n=5))[0] == PAST_BOUND


@slow
def test_an_input_that_decides_a_shape_is_fixed_and_checked(load, tmp_path):
    model = parsed("g (float[6] x, int64[2] to) => (float[] y) { y = Reshape(x, to) }")
    assert "input 'to'" in refusal("compile", saved(model, tmp_path), "-o", tmp_path / "no")
    bundle, x = load(model, "-i", "to=3,2"), floats(6)
    assert bundle.report["notes"] == ["'to' decides a shape, so it is fixed at [3, 2]"]
    assert_same_bits(bundle({"x": x, "to": np.array([3, 2])}), {"y": x.reshape(3, 2)})
    assert failure(bundle, {"x": x, "to": np.array([2, 3])})[0] == PAST_BOUND


@slow
def test_a_shape_from_floats_is_fixed_and_checked(load):
    model = parsed("""g (float[6] x, float[2] size) => (float[] y) {
      whole = Floor(size)  to = Cast<to=7>(whole)  y = Reshape(x, to) }""")
    bundle, x = load(model, "-i", "size=3.5,2"), floats(6)
    assert bundle.report["notes"] == ["'to' decides a shape, so it is fixed at [3, 2]"]
    assert_same_bits(bundle({"x": x, "size": np.float32([3, 2.5])}), {"y": x.reshape(3, 2)})
    assert failure(bundle, {"x": x, "size": np.float32([2, 3])})[0] == PAST_BOUND


@slow
def test_an_input_with_a_bound_decides_shapes_on_both_sides_of_a_branch(load):
    model = parsed("""g (float[6] x, int64[1] k, bool c) => (float[] a, float[] b)
        <int64[1] first = {0}> {
      a = Slice(x, first, k)
      t = If(c) <then_branch = yes () => (float[] p) { p = Neg(x) },
                 else_branch = no () => (float[] q) { q = Abs(x) }>
      b = Slice(t, first, k) }""")
    bundle = load(model, "--bound", "k=6", "-i", "k=0")
    for k in range(7):
        feeds = scalars(k=[k], c=k % 2 == 0) | {"x": floats(6)}
        assert_same_bits(bundle(feeds), run_ort(model, feeds))


@slow
def test_faults_and_bad_calls(load, tmp_path):
    model = parsed("g (int64[2] i) => (float[] y) <float[3] w = {5, 6, 7}> { y = Gather(w, i) }")
    bundle, feeds = load(model, "--weights", "file"), {"i": np.array([-1, 0])}
    stored = np.fromfile(tmp_path / "bundle/model.weights.bin", np.uint8)
    weights = aligned(stored.size)
    weights[:] = stored
    at = weights.ctypes.data
    status, message = failure(bundle, {"i": np.array([0, -40])}, weights=at)
    assert (status, "Gather" in message, " -40 " in message) == (BAD_INPUT, True, True)
    assert bundle(feeds, weights=at)["y"].tolist() == [7, 5]
    for fields in [{}, {"weights": at + 8}, {"weights": at, "inputs": None}]:
        assert failure(bundle, feeds, **fields)[0] == BAD_CALL
    weights[0] ^= 1
    assert failure(bundle, feeds, weights=at)[0] == BAD_WEIGHTS


@slow
def test_random_numbers_follow_the_calls_seed(load):
    bundle = load(parsed("g () => (float[] y) { y = RandomUniform<shape = [50]>() }"))
    first, again, other = (bundle({}, seed=seed)["y"].tolist() for seed in (1, 1, 2))
    assert first == again != other


NAMES = ["a.b", "a/b", "a_b", "a_b_BYTES", "int", "9", "*/ #error", '"\\', "x??/", "\n", "größe"]
NAMES += ["WORKSPACE_SIZE", "run", "%s%n", "@N@", "oxl_gemm", "n" * 300, "n" * 301]


@slow
@pytest.mark.parametrize(
    ("name", "want"),
    [("X", "X"), ("3 d", "A3_d"), ("expf", "expf_model"), ("Glow", "Glow_model")],
)
def test_any_name_gives_legal_c(name, want, compiler, tmp_path):
    report = emit(make_model([], dict.fromkeys(NAMES, floats(2)), NAMES), tmp_path, "--name", name)
    assert report["name"] == want
    assert "bit for bit" in compiler.self_test(report)


@slow
def test_make_builds_a_library_without_heap_or_state_that_links_beside_another(compiler, tmp_path):
    emit(EXAMPLE / "model.onnx", tmp_path, "--name", "digits", "-i", EXAMPLE / "image.npy")
    folder = tmp_path / "bundle"
    make = ["make", "-s", "-C", folder, f"CFLAGS={' '.join(STRICT)}"]
    assert "bit for bit" in call(*make, "all", "check")
    symbols = re.findall(
        r"^_?(\S+) ([A-Za-z])\b", call("nm", "-P", folder / "build/libdigits.a"), re.M
    )
    assert not [name for name, kind in symbols if kind in "bBdDC"]
    foreign = {name for name, kind in symbols if kind.isupper() and not name.startswith("digits")}
    assert {
        name
        for name in foreign
        if not re.search("mem(cpy|move|set|cmp)|stack_chk|GLOBAL_OFF", name)
    } == set()

    image = np.load(EXAMPLE / "image.npy")
    image.tofile(tmp_path / "image.raw")
    printed = call(folder / "build/example", tmp_path / "image.raw").split()[2:]
    want = run_ort(EXAMPLE / "model.onnx", {"image": image})["probabilities"]
    np.testing.assert_allclose(np.array(printed, float), want[0], atol=1e-5)

    other = emit(parsed("g (float[2,3] x) => (float[] y) { y = Softmax(x) }"), tmp_path / "other")
    (tmp_path / "other/bundle/both.h").write_text(
        f'#include "{folder}/digits.h"\n#include "model.h"\n'
        "int (*const both[])(onnxlab_call *) = {digits_run, model_run};\n"
    )
    objects = list((folder / "build").rglob("*.o"))
    call(compiler.link(other, "both", *objects, programs=["both.h", "programs/selftest.c"]))


@slow
def test_the_self_test_can_fail(compiler, tmp_path):
    report = emit(parsed("g (float[4] x) => (float[] y) { y = Neg(x) }"), tmp_path)
    sample = tmp_path / "bundle/programs/sample.h"
    sample.write_text(re.sub(r"(0x\w+),};", r"\1 ^ 1,};", sample.read_text()))
    with pytest.raises(AssertionError, match="this output differs"):
        compiler.self_test(report)


@pytest.mark.parametrize(
    ("nodes", "args", "note"),
    [
        ("l = Log(x)  y = ReduceSum(l)", [], None),
        ("a = Abs(x)  n = Neg(a)  y = Sqrt(n)", ["-i", "x=1,2,3,4,5,6,7,8"], "empty or NaN"),
        ("z = Sub(x, x)  y = NonZero(z)", [], "empty or NaN"),
        ("n = NonZero(x)  y = Shape(n)", ["--bound", 1], "runs on zeros"),
    ],
)
def test_a_self_test_that_would_check_little_gets_other_inputs_or_a_note(
    nodes, args, note, tmp_path
):
    model = parsed(f"g (float[8] x) => (float[] y) {{ {nodes} }}")
    model.graph.output[0].ClearField("type")
    notes = [text for text in emit(model, tmp_path, *args)["notes"] if "self-test" in text]
    assert [note in text for text in notes] == ([True] if note else [])
    if not note:
        sample = np.fromfile(tmp_path / "bundle/programs/sample.bin", np.float32)
        np.testing.assert_allclose(sample[-4], np.log(sample[:8]).sum(), 1e-5, equal_nan=False)


def test_made_up_bytes_have_both_signs(tmp_path):
    emit(parsed("g (int8[99] x) => (int8[] y) { y = Neg(x) }"), tmp_path)
    x = np.fromfile(tmp_path / "bundle/programs/sample.bin", np.int8, 99)
    assert x.min() < -64 and x.max() > 64


def test_the_header_and_the_report(tmp_path):
    model = parsed("""g (int8[N,8] x) => (uint8[] y) <float s = {0.5}, int8 z = {-3}, uint8
      u = {7}> {
      real = DequantizeLinear(x, s, z)  wide = Concat<axis=0>(real, real)  soft = Softmax(wide)
      q = QuantizeLinear(soft, s, u)  y = Transpose(q) }""")
    report = emit(model, tmp_path, "--shape", "x=100x8", "--name", "net")
    header = (tmp_path / "bundle/net.h").read_text()
    macros = dict(re.findall(r"#define NET_(\w+) ([^/\n]*[^/\n ])", header))
    want = {"x": "0", "y": "832", "x_DIMS": "{100, 8}", "y_DIMS": "{8, 200}", "y_BYTES": "1600"}
    want |= {"x_SCALE": "5.00000000e-01f", "x_ZERO_POINT": "(-3)", "y_ZERO_POINT": "(7)"}
    want["CONSTANT_MEM_SIZE"] = str((tmp_path / "bundle/net.weights.bin").stat().st_size)
    assert {name: macros[name] for name in want} == want
    assert report["peak_values"] == [{"name": name, "bytes": 6400} for name in ("soft", "wide")]
    assert report["peak_ram_bytes"] >= 2 * 6400 + 800 + 1600
    assert not [source for source in report["sources"] if "gemm" in source]


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_a_folder_keeps_what_is_not_the_bundles(tmp_path):
    folder, model = tmp_path / "a/b", EXAMPLE / "model.onnx"
    onnxlab("compile", model, "-o", f"{folder}/", "--name", "old")
    (folder / "kernels/mine.c").write_text("mine")
    onnxlab("compile", model, "-o", ".", cwd=folder)
    onnxlab("compile", model, "-o", tmp_path / "fresh")
    assert contents(folder) == contents(tmp_path / "fresh") | {Path("kernels/mine.c"): b"mine"}

    (folder / "Makefile").write_text("edited")
    before = contents(tmp_path)
    assert "Makefile' is in the way" in refusal("compile", model, "-o", folder, "--name", "new")
    assert "not a folder" in refusal("compile", model, "-o", folder / "Makefile")
    assert contents(tmp_path) == before
    shutil.rmtree(folder)
    assert not list(folder.parent.iterdir())


@pytest.mark.parametrize(
    ("nodes", "args", "words"),
    [
        (
            "s = SequenceConstruct(x)  y = ConcatFromSequence<axis=0>(s)",
            [],
            ["(SequenceConstruct)", "(ConcatFromSequence)"],
        ),
        ("s = Cast<to=8>(x)  y = Cast<to=1>(s)", [], ["Cast", "text"]),
        (
            "s = Cast<to=7>(x)  y = ConstantOfShape(s)",
            [],
            ["ConstantOfShape", "'s'", "depends on data"],
        ),
        ("y = Neg(x)", ["--bound", "y=3"], ["bound for 'y'"]),
        ("y = Neg(x)", ["--bound", "-1"], ["whole number"]),
        ("y = Neg(x)", ["--target", "z80"], ["'z80'", "aarch64"]),
        ("y = NonZero(x)", ["--bound", "1", "-i", "x=1,1"], ["has 2 results", "at most 1"]),
    ],
)
def test_what_cannot_be_compiled_is_named(nodes, args, words, tmp_path):
    model = parsed(f"g (float[2] x) => (float[] y) {{ {nodes} }}")
    for node in model.graph.node:
        node.name = "n"
    message = refusal("compile", saved(model, tmp_path), "-o", tmp_path / "out", *args)
    assert [word for word in words if word not in message] == [], message
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


def test_each_listed_target_gives_an_archive_with_the_folders_files(tmp_path):
    model = saved(parsed("g (float[4] x) => (float[] y) { y = Neg(x) }"), tmp_path)
    lines = onnxlab("compile", "--list-targets").stdout.splitlines()
    assert len(lines) > 3 and sum(line.endswith("(host)") for line in lines) == 1
    for target in (line.split()[0] for line in lines):
        folder = tmp_path / target
        for output in folder, f"{folder}.zip":
            onnxlab("compile", model, "--target", target, "-o", output)
        with zipfile.ZipFile(f"{folder}.zip") as archive:
            packed = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
        files = [path for path in folder.rglob("[!.]*") if path.is_file()]
        assert packed == {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.slow
def test_a_branch_that_cannot_run_fails_only_when_it_is_taken(load):
    bundle = load(
        parsed("""g (bool c, float[6] x) => (float[] y) { y = If(c) <
        then_branch = a () => (float[] p) { p = Neg(x) },
        else_branch = b () => (float[] q) { n = Shape(x) m = Add(n, n)
            [bad] q = Reshape(x, m) }> }""")
    )
    x = floats(6)
    assert_close(bundle({"c": np.array(True), "x": x}), {"y": -x})
    with pytest.raises(Failed, match="bad"):
        bundle({"c": np.array(False), "x": x})
