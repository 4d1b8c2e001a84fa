"""`onnxlab reduce`: few nodes, few trials, and the same failure."""

import functools
import json
import platform
import resource
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from faults import feeds_for, network
from graph_text import parsed
from harness import BINARY, onnxlab, refusal, run_onnxlab, with_time_limit
from small_models import Builder
from test_compare import LOOP, overflowing_fold


@pytest.fixture
def reduce(tmp_path):
    def call(model, *args, **options):
        onnx.save(model, tmp_path / "big.onnx")
        words = "reduce", "big.onnx", "-o", "case", "--json", *args
        answer = json.loads(onnxlab(*words, cwd=tmp_path, **options).stdout)
        small = onnx.load(tmp_path / "case/model.onnx")
        assert [node.op_type for node in small.graph.node] == operators(answer)
        return answer, small

    return call


def operators(answer):
    return [node["operator"] for node in answer["nodes"]]


def script(text):
    """A shell script that gets the model as $1."""
    return "--", "sh", "-c", text, "sh", "{}"


def test_a_hidden_difference_keeps_both_of_its_nodes(reduce, tmp_path):
    answer, small = reduce(overflowing_fold(), "--backend", "ort")
    assert (answer["symptom"], operators(answer)) == ("difference", ["Conv", "Mul"])
    onnx.checker.check_model(small, full_check=True)
    onnxlab("test", tmp_path / "case", "--backend", "ort", "--no-optimize")
    onnxlab("test", tmp_path / "case", "--backend", "ort", status=1)


@pytest.mark.parametrize("backend", ["native", "ort"])
def test_a_failure_keeps_the_real_values_that_cause_it(reduce, tmp_path, backend):
    b, x = Builder(), "x"
    for layer in range(600):
        if layer == 411:
            index = b.Cast(b.Add(b.Floor(b.Abs(x)), 77.0), to=onnx.TensorProto.INT64)
            x = b.Gather(b.random(5), index)
        x = b.Sin(b.Neg(x))
    answer, _ = reduce(b.model({"x": ("f4", [3])}, x), "--backend", backend)
    assert (answer["symptom"], operators(answer)) == ("failure", ["Gather"])
    assert answer["trials"] < 30
    frozen = onnx.load_tensor(tmp_path / "case/test_data_set_0/input_0.pb")
    assert numpy_helper.to_array(frozen).tolist() == [77] * 3
    words = "run", "case/model.onnx", "--inputs", "case/test_data_set_0", "--backend", backend
    assert "Gather" in refusal(*words, cwd=tmp_path)


def test_a_crash_of_a_back_end(reduce):
    if platform.machine() != "x86_64":
        pytest.skip("this division traps only on x86")
    text = """g (int32[3] x) => (y) <int32[3] k = {-2147483648, 1, 1}, int32 m = {-1}>
      { i = Sign(x)\n n = Mul(i, k)\n d = Mul(i, m)\n q = Div(n, d)\n y = Neg(q) }"""
    answer, _ = reduce(parsed(text), "--backend", "ort", "-i", "x=1,2,3")
    assert operators(answer) == ["Div"]
    assert "while running the model" in answer["what"]


def test_a_command_keeps_nodes_that_lie_far_apart(reduce, tmp_path):
    model, feeds = network(0, 1000), feeds_for(0)
    first, second = model.graph.node[130], model.graph.node[870]
    first.name, second.name = "FIRST", "SECOND"
    np.savez(tmp_path / "in.npz", **feeds)
    check = script('! { grep -q FIRST "$1" && grep -q SECOND "$1"; }')
    answer, small = reduce(model, "--inputs", "in.npz", *check)
    assert [node.name for node in small.graph.node] == ["FIRST", "SECOND"]
    assert answer["trials"] < 70
    onnx.checker.check_model(small, full_check=True)
    real = run_onnxlab(model, feeds, "--all-values")
    for path in (tmp_path / "case/test_data_set_0").iterdir():
        tensor = onnx.load_tensor(path)
        np.testing.assert_allclose(numpy_helper.to_array(tensor), real[tensor.name], atol=1e-5)


CHAIN = "g (float[3] x) => (y) { a = Erf(x)\n b = Sin(a)\n c = Tanh(b)\n y = Cos(c) }"


@pytest.mark.parametrize(
    "other",
    ["echo the file is too small >&2; exit 3", "echo Tanh is not supported >&2; exit 4", "kill $$"],
    ids=["message", "status", "signal"],
)
def test_another_failure_does_not_count(reduce, other):
    check = f'if grep -q Tanh "$1"; then echo Tanh is not supported >&2; exit 3; else {other}; fi'
    answer, _ = reduce(parsed(CHAIN), *script(check))
    assert operators(answer) == ["Tanh"]
    assert answer["what"] == "quit with status 3: Tanh is not supported"


def test_a_message_can_be_asked_for(reduce):
    check = 'grep -q Sin "$1" && echo "a sine"; echo "$(wc -c < "$1") bytes" >&2; exit 1'
    assert operators(reduce(parsed(CHAIN), "--message", "sine", *script(check))[0]) == ["Sin"]


def test_a_hang_can_be_reduced(reduce):
    def check(timeout):
        hangs = script('if grep -q Cos "$1"; then sleep 60; fi')
        assert operators(reduce(parsed(CHAIN), "--timeout", timeout, *hangs)[0]) == ["Cos"]

    with_time_limit(check, 0.4)


ENDLESS = """g (float[3] x) => (y) <bool yes = {1}> {
    a = Neg(x)
    b = Loop("", yes, a) <body = body (int64 i, bool go, float[3] v) => (bool go, float[3] w) {
        w = Abs(v) }>
    y = Sin(b) }"""


def test_a_hang_of_the_engine(reduce):
    def check(timeout):
        answer, _ = reduce(parsed(ENDLESS), "--timeout", timeout)
        assert (answer["symptom"], operators(answer)) == ("failure", ["Loop"])

    with_time_limit(check, 0.3)


@pytest.mark.slow
def test_a_crash_of_the_engine(reduce):
    """A limit on processor time kills whichever process runs the loop."""
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_CPU, (1, 1))
    answer, _ = reduce(parsed(ENDLESS), preexec_fn=limit)
    assert operators(answer) == ["Loop"]
    assert "the native engine" in answer["what"]


def test_it_goes_inside_loops_and_branches(reduce):
    answer, small = reduce(parsed(LOOP.format("Softsign")), *script('! grep -q Softsign "$1"'))
    assert operators(answer) == ["Softsign"]
    assert "of node 'loop' (Loop), and there the then branch" in answer["from"]
    onnx.checker.check_model(small, full_check=True)


def test_a_failure_in_a_late_iteration(reduce, tmp_path):
    text = """g (float[4] x) => (y) <int64 n = {9}> {
      y = Loop<body = b (int64 i, bool c, float[4] s) => (bool d, float[4] t)
        { d = Identity(c)\n e = Gather(x, i)\n t = Add(s, e) }>(n, "", x) }"""
    answer, _ = reduce(parsed(text))
    assert operators(answer) == ["Gather"]
    assert "iteration 4" in answer["from"]


def test_inputs_are_made_up_behind_an_unknown_operator(reduce):
    model = parsed("g (float[3] x) => (y) <float[3] a> { a = odd.Odd(x)\n y = Tanh(a) }")
    model.opset_import.append(onnx.helper.make_opsetid("odd", 1))
    answer, _ = reduce(model, *script('! grep -q Tanh "$1"'))
    assert (operators(answer), answer["made_up_inputs"]) == (["Tanh"], 1)
    assert operators(reduce(model)[0]) == ["Odd"]


def test_no_shell_reads_the_command(reduce, tmp_path):
    program = """import sys
assert sys.argv[1] == '$(touch x); {} *'
sys.exit(b'Erf' in {}.get(0, open(sys.argv[2], 'rb').read()))"""
    scratch = tmp_path / "a b;$c"
    scratch.mkdir()
    words = "--", sys.executable, "-Sc", program, "$(touch x); {} *"
    answer, _ = reduce(parsed(CHAIN), *words, env={"TMPDIR": str(scratch)})
    assert operators(answer) == ["Erf"]
    assert not list(scratch.iterdir())


def test_a_command_can_run_the_whole_case(reduce):
    check = f"'{BINARY}' test {{dir}} --backend ort"
    assert operators(reduce(overflowing_fold(3), "--check", check)[0]) == ["Conv", "Mul"]


def test_an_earlier_case_leaves_nothing_behind(reduce, tmp_path):
    model = parsed("g (float[3] x) => (y) { a = Erf(x)\n b = Sin(x)\n y = Max(a, b) }")
    for op_type, count in ("Max", 3), ("Erf", 2):
        reduce(model, *script(f'! grep -q {op_type} "$1"'))
        assert len(list((tmp_path / "case/test_data_set_0").iterdir())) == count


def test_refusals(tmp_path):
    onnx.save(parsed(CHAIN), tmp_path / "model.onnx")
    for words, message in [
        ([], "needs -o DIR"),
        (["-o", "case"], "nothing to reduce"),
        (["-o", "case", "--", "true"], "the command succeeds"),
        (["-o", ".", "--", "false"], "would replace"),
        (["-o", "case", "--", "./missing"], "cannot start './missing'"),
        (["-o", "case", "--check", "false | true"], "no shell"),
        (["-o", "case", "--message", "odd", "--", "false"], "without saying 'odd'"),
    ]:
        assert message in refusal("reduce", "model.onnx", *words, cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]
