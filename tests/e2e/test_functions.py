"""Functions that a model defines for itself."""

import numpy as np
import pytest

from graph_text import MODES, agree, inferred, info, parsed, refused
from harness import assert_close, run_onnxlab

X = np.random.default_rng(5).standard_normal((2, 3, 4)).astype(np.float32)


def function(text, opset=17, overload=""):
    imports = f'opset_import: ["": {opset}, "local": 1]'
    return f'<domain: "local", overload: "{overload}", {imports}> {text}\n'


def check(model, want):
    for mode in MODES:
        assert_close(run_onnxlab(model, {"x": X}, *mode), want)


def test_attributes_come_from_the_call_or_a_default_or_are_left_out():
    model = parsed(
        """g (float[N,3,4] x) => (float[] a, float[] b, float[] c) {
          a = local.Outer<slope = 0.5, order = [0, 2, 1]>(x)
          b = local.Outer(x)
          c = local.Leak(x) }"""
        + function("""Outer <slope, order> (p) => (q) {
          t = local.Leak<k: float = @slope>(p)  q = Transpose<perm: ints = @order>(t) }""")
        + function("Leak <k: float = 0.25> (p) => (q) { q = LeakyRelu<alpha: float = @k>(p) }")
    )
    half, quarter = (np.where(X < 0, X * np.float32(k), X) for k in (0.5, 0.25))
    check(model, {"a": half.transpose(0, 2, 1), "b": quarter.T, "c": quarter})
    assert inferred(model) == {"a": ["N", 4, 3], "b": [4, 3, "N"], "c": ["N", 3, 4]}
    assert info(model)["unsupported"] == []


def test_inputs_and_outputs_can_be_left_out_passed_on_or_given_twice():
    model = parsed(
        """g (float[2,3,4] x) => (float[] a, float[] b, float[] c, float[] d, float[] e)
            <float k = {0.5}> {
          a = local.F(x, k)
          "", b, c = local.F(x, "", k)
          d, e = local.F(x) }"""
        + function("F (p, low, high) => (q, q, p) { q = Clip(p, low, high) }")
    )
    check(model, {"a": X.clip(0.5), "b": X.clip(None, 0.5), "c": X, "d": X, "e": X})


def test_overloads_and_a_functions_own_opset():
    model = parsed(
        "g (float[2,3,4] x) => (float[] a, float[] b) { a = local.F:old(x)  b = local.F(x) }"
        + function("F (p) => (q) { q = Softmax<axis = 1>(p) }", 11, "old")
        + function("F (p) => (q) { q = Softmax<axis = 1>(p) }")
    )
    e = np.exp(X)
    check(model, {"a": e / e.sum((1, 2), keepdims=True), "b": e / e.sum(1, keepdims=True)})


def test_calls_in_subgraphs_and_subgraphs_in_bodies():
    model = parsed(
        """g (float[2,3,4] x, bool c) => (float[] y) {
          t = local.Repeat<times = 2, step = 1.5>(x)
          y = If(c) <then_branch = yes () => (float[] a) {
                       a = local.Repeat<times = 3, step = -4.0>(t) },
                     else_branch = no () => (float[] b) { b = Neg(t) }> }"""
        + function("""Repeat <times, step> (p) => (q) {
          n = Constant<value_int: int = @times>()
          q = Loop(n, "", p) <body = b (int64 i, bool go, float[] v) => (bool more, float[] w) {
            more = Identity(go)  k = Constant<value_float: float = @step>()
            t = local.Mix(v, p)  w = Add(t, k) }> }""")
        + function("Mix (a, b) => (c) { t = Tanh(a)  c = Mul(t, b) }")
    )
    agree(model, {"x": X, "c": np.array(True)})


def test_a_graph_as_an_attribute_reads_the_callers_values():
    model = parsed(
        """g (float[2,3,4] x) => (float[] y) <bool on = {1}> {
          p = Abs(x)
          y = local.Twice<work = w () => (float[] r) { r = Sqrt(p) }>(on) }"""
        + function("""Twice <work> (c) => (q) {
          p = If(c) <then_branch: graph = @work, else_branch: graph = @work>  q = Add(p, p) }""")
    )
    check(model, {"y": 2 * np.sqrt(abs(X))})


def chain(count, calls):
    body = "t = local.F{0}(p) q = local.F{0}(t)" if calls == 2 else "q = local.F{0}(p)"
    links = [function(f"F{k} (p) => (q) {{ {body.format(k + 1)} }}") for k in range(count)]
    return "".join(links) + function(f"F{count} (p) => (q) {{ q = Neg(p) }}")


def calling(functions):
    return parsed("g (float[2,3,4] x) => (float[] y) { [call] y = local.F0(x) }" + functions)


def test_thousands_of_nested_calls():
    check(calling(chain(12, 2)), {"y": X})


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        (function("F0 (p) => (q) { q = local.F0(p) }"), "'F0' calls itself"),
        (
            function("F0 (p) => (q) { q = local.F1(p) }")
            + function("F1 (p) => (q) { q = local.F0(p) }"),
            "calls itself",
        ),
        (chain(60, 2), "limit of 2000000 nodes"),
        (chain(150, 1), "limit of 100 deep"),
        (function("F0 () => (q) { q = Constant<value_int = 1>() }"), "the function has only 0"),
        (function("F0 (p, r) => (r) { q = Neg(p) }"), "'r' is left out"),
        (function("F0 (p) => (q) { [product] q = MatMul(p, p) }"), "product"),
    ],
    ids=["itself", "each other", "size", "depth", "arity", "absent output", "shapes"],
)
def test_faults_are_refused_and_shown_on_the_call(functions, message):
    model = calling(functions)
    assert message in refused(model, {"x": X})
    (problem,) = info(model)["problems"]
    assert problem["node"] == "call"
    assert message in problem["problem"]
