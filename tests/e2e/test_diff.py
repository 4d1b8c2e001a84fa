"""`onnxlab diff`. Each change is planted, so what should be found is known."""

import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from graph_text import parsed
from harness import make_model, onnxlab, onnxlab_json, refusal, saved
from mutations import graphs_in


def diff(tmp_path, a, b, *args, status=1):
    return onnxlab_json("diff", *both(tmp_path, a, b), *args, status=status)


def both(tmp_path, a, b):
    return saved(a, tmp_path / "a"), saved(b, tmp_path / "b")


def brief(report):
    """Each change as (kind, operator or subject, what its details are about)."""
    return sorted(
        (c["kind"], c["operator"] or c["subject"], *(d["what"] for d in c["details"]))
        for c in report["changes"]
    )


def copy_of(model):
    return onnx.load_from_string(model.SerializeToString())


def shuffle(graph, rng):
    """Another order in which each node follows what it reads."""
    nodes = list(graph.node)
    rank = {}
    for node in nodes:
        inner = [g for a in node.attribute if a.type == a.GRAPH for g in graphs_in(a.g)]
        reads = [*node.input, *(name for g in inner for n in g.node for name in n.input)]
        level = max((rank.get(name, 0) for name in reads), default=0) + 1 + rng.random() * 3
        rank.update(dict.fromkeys(node.output, level))
    graph.node.sort(key=lambda node: rank[node.output[0]])
    graph.initializer.sort(key=lambda _: rng.random())


def disguise(model, rng, rename):
    """Reorders, and deals the inner names out afresh, so that they mislead."""
    graphs = list(graphs_in(model.graph))
    kept = {port.name for port in [*model.graph.input, *model.graph.output]}
    names = [name for g in graphs for node in g.node for name in node.output]
    names = [n for n in names + [w.name for g in graphs for w in g.initializer] if n not in kept]
    new = dict(zip(names, rng.sample(names, len(names)), strict=True)) if rename else {}
    for graph in graphs:
        for node in graph.node:
            node.input[:] = [new.get(name, name) for name in node.input]
            node.output[:] = [new.get(name, name) for name in node.output]
            if rename:
                node.name = f"node_{node.output[0]}"
        for item in [*graph.initializer, *graph.output]:
            item.name = new.get(item.name, item.name)
    for graph in reversed(graphs):
        shuffle(graph, rng)
    return model


def random_model(rng, count, shared_weight):
    """Nodes of few kinds that read recent values, with an If now and then."""
    weights = {"shared": np.ones(4, "f")}

    def chain(values, count, prefix, nest):
        nodes, unread = [], []
        for i in range(count):
            name, x = f"{prefix}{i}", unread.pop() if unread else values[-1]
            if rng.random() < 0.15 and len(values) > 3:
                unread, x = [*unread, x], rng.choice(values[-4:])
            inputs, attrs = [x], {}
            op = rng.choice(["Relu", "LeakyRelu", "Add", "Mul"] + ["If"] * (nest and i % 5 == 0))
            if op == "LeakyRelu":
                attrs = {"alpha": 0.25}
            elif op == "Add":
                inputs.append(unread.pop() if unread else rng.choice(values[-6:]))
            elif op == "Mul":
                inputs.append("shared" if shared_weight else f"w_{name}")
                weights.setdefault(inputs[1], np.array([rng.random() for _ in range(4)], "f"))
            elif op == "If":
                inputs = ["flag"]
                for side in ("then", "else"):
                    body = chain([x], 12, f"{name}{side}", False)
                    output = onnx.ValueInfoProto(name=body[-1].output[0])
                    attrs[f"{side}_branch"] = helper.make_graph(body, side, [], [output])
            nodes.append(helper.make_node(op, inputs, [name], f"node_{name}", **attrs))
            values, unread = [*values[-6:], name], [*unread, name]
        return [*nodes, helper.make_node("Sum", unread, [f"{prefix}_end"], f"{prefix}_sum")]

    inputs = {"x": (np.float32, [4]), "flag": (np.bool_, [])}
    return make_model(chain(["x"], count, "v", True), inputs, ["v_end"], weights)


def plant(model, graph, node, rng):
    """Changes something at the node, and says what diff should report."""
    own = [w for w in model.graph.initializer if w.name == f"w_{node.output[0]}"]
    choice = rng.choice(["insert", "remove", "change"])
    if choice == "remove" and node.op_type in ("Relu", "LeakyRelu"):
        for reader in (n for g in graphs_in(graph) for n in g.node):
            reader.input[:] = [node.input[0] if x == node.output[0] else x for x in reader.input]
        found = ("removed", node.op_type, "wiring")
        graph.node.remove(node)
        return found
    if choice == "change" and node.op_type == "LeakyRelu":
        node.attribute[0].f = 0.5
        return ("changed", "LeakyRelu", "attribute alpha")
    if choice == "change" and node.op_type == "Add":
        node.op_type = "Sub"
        return ("changed", "Sub", "operator")
    if choice == "change" and own:
        own[0].CopyFrom(numpy_helper.from_array(numpy_helper.to_array(own[0]) + 1, own[0].name))
        return ("changed", "weight", "tensor", "values")
    name, node.output[0] = node.output[0], f"before_{node.output[0]}"
    graph.node.insert(
        list(graph.node).index(node) + 1, helper.make_node("Tanh", node.output, [name])
    )
    return ("added", "Tanh", "wiring")


def planted(rng, count, changes, shared_weight, rename):
    a = random_model(rng, count, shared_weight)
    b = copy_of(a)
    places = [(g, n) for g in graphs_in(b.graph) for n in list(g.node)[2:-2:8] if n.op_type != "If"]
    expected = sorted(plant(b, *place, rng) for place in rng.sample(places, changes))
    return a, disguise(b, rng, rename), expected


@pytest.mark.parametrize("seed", range(48))
def test_finds_exactly_what_was_planted(tmp_path, seed):
    changes, rename = seed % 6, seed % 4 > 0
    a, b, expected = planted(random.Random(seed), 150, changes, seed % 5 == 0, rename)
    report = diff(tmp_path, a, b, status=int(changes > 0))
    assert brief(report) == expected
    assert report["same"] == (not changes)
    assert report["renames"] or not rename


@pytest.mark.parametrize("change", ["insert", "remove", "replace"])
def test_one_change_in_a_long_chain_without_landmarks(tmp_path, change):
    def chain(operators, stem):
        names = ["x", *(f"{stem}{i}" for i in range(len(operators) - 1)), "y"]
        nodes = [helper.make_node(op, [names[i]], [names[i + 1]]) for i, op in enumerate(operators)]
        return make_model(nodes, {"x": (np.float32, [2])}, ["y"])

    before = ["Relu", "Neg"] * 10000
    middle, expected = {
        "insert": (["Relu", "Relu"], ("added", "Relu", "wiring")),
        "remove": ([], ("removed", "Relu", "wiring")),
        "replace": (["Tanh"], ("changed", "Tanh", "operator")),
    }[change]
    after = before[:12000] + middle + before[12001:]
    assert brief(diff(tmp_path, chain(before, "t"), chain(after, "t"))) == [expected]


SMALL = """m (float[2] x, float[2] z) => (float[2] y, float[2] r) <float[2] w = {1, 2}> {
  r = Relu(x)  s = Sub(r, z)  t = local.Twice<k = 2.0>(s)  y = Mul(t, w) }
<domain: "local", opset_import: ["": 17]>
Twice<k>(a) => (b) { c = LeakyRelu<alpha: float = @k>(a)  b = Add(c, c) }"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Sub(r, z)", "Sub(z, r)", [("changed", "Sub", "input 0", "input 1")]),
        ("Mul(t, w)", "Mul(s, w)", [("changed", "Mul", "input 0")]),
        ("Add(c, c)", "Mul(c, c)", [("changed", "Mul", "operator")]),
        ("float = @k", "float = 0.5", [("changed", "LeakyRelu", "attribute alpha")]),
        ("float[2] x,", "float[N] x,", [("changed", "input", "type")]),
        ("x, float[2] z", "z, float[2] x", [("changed", "model", "order of inputs")]),
        (", float[2] r)", ")", [("removed", "output", "type")]),
        ("z)", "other)", [("changed", "input", "name")]),
        ('["": 17]', '["": 16]', [("changed", "opset", "value")]),
        ("[2] w = {1, 2}", "[1] w = {1}", [("changed", "weight", "tensor")]),
        ("}> {\n  r = Relu(x)", "}, float[1] b = {3}> { q = Add(x, b)  r = Relu(q)",
         [("added", "Add", "wiring")]),
    ],
)  # fmt: skip
def test_each_kind_of_change(tmp_path, old, new, expected):
    assert brief(diff(tmp_path, parsed(SMALL), parsed(SMALL.replace(old, new)))) == expected


def test_metadata_and_descriptions(tmp_path):
    a, b = parsed(SMALL), parsed(SMALL)
    helper.set_model_props(a, {"kept": "1", "changed": "2", "gone": "3"})
    helper.set_model_props(b, {"changed": "5", "kept": "1"})
    b.producer_name, b.graph.node[0].doc_string = "other", "clips"
    b.graph.node[1].metadata_props.add(key="line", value="7")
    b.graph.input[0].doc_string = "pixels"
    assert brief(diff(tmp_path, a, b)) == [
        ("changed", "Relu", "description"),
        ("changed", "Sub", "metadata 'line'"),
        ("changed", "input", "description"),
        ("changed", "metadata", "value"),
        ("changed", "model", "producer"),
        ("removed", "metadata", "value"),
    ]


def test_renames_and_annotations_count_only_when_strict(tmp_path):
    a, b = parsed(SMALL), parsed(SMALL.replace("s =", "gap =").replace("(s)", "(gap)"))
    b.graph.value_info.append(helper.make_tensor_value_info("t", TensorProto.FLOAT, [2]))
    report = diff(tmp_path, a, b, status=0)
    assert [(r["before"], r["after"]) for r in report["renames"]] == [("s", "gap")]
    assert [r["after"] for r in report["annotations"]] == ["t"]
    assert not diff(tmp_path, a, b, "--strict")["same"]


def holding(*tensors):
    model = make_model([helper.make_node("Identity", ["w"], ["y"])], {}, ["y"], opset=21)
    model.graph.initializer.extend(tensors)
    return model


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int4", "complex64"])
def test_size_of_a_difference(tmp_path, dtype):
    rng = np.random.default_rng(1)
    stored = helper.tensor_dtype_to_np_dtype(TensorProto.INT4) if dtype == "int4" else dtype
    a = rng.integers(-3, 4, (601, 501)).astype(dtype.replace("int4", "int8"))
    b = a.copy()
    b[0, 3] += 1
    b[600, 499] -= 3
    first, second = (holding(numpy_helper.from_array(w.astype(stored), "w")) for w in (a, b))
    [gap] = diff(tmp_path, first, second)["changes"][0]["details"]
    assert gap == {
        "what": "values",
        "count": a.size,
        "differing": 2,
        "not_finite": 0,
        "largest": 3,
        "largest_at": 600 * 501 + 499,
        "mean": pytest.approx(4 / a.size),
        "relative": pytest.approx(10**0.5 / np.linalg.norm(np.abs(a).astype(float))),
    }


def test_how_a_weight_is_stored_makes_no_difference(tmp_path):
    values = np.array([5, 0, -7])
    raw = holding(numpy_helper.from_array(values, "w"))
    typed = holding(helper.make_tensor("w", TensorProto.INT64, [3], values))
    sparse = holding()
    parts = numpy_helper.from_array(values[::2], "w"), numpy_helper.from_array(np.array([0, 2]))
    sparse.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [3]))
    assert diff(tmp_path, raw, typed, status=0)["same"]
    assert diff(tmp_path, raw, sparse, status=0)["same"]


def test_nan_equals_itself_and_is_counted(tmp_path):
    a, b = (holding(numpy_helper.from_array(np.array([np.nan, x], "f"), "w")) for x in (1, np.inf))
    gap = diff(tmp_path, a, b)["changes"][0]["details"][-1]
    assert (gap["differing"], gap["not_finite"]) == (1, 1)


def test_printed_report(tmp_path):
    changed = SMALL.replace("{1, 2}", "{1, 2.5}").replace(
        "b = Add(c, c)", "d = Add(c, c) b = Neg(d)"
    )
    paths = both(tmp_path, parsed(SMALL), parsed(changed))
    printed = onnxlab("diff", *paths, status=1).stdout
    assert "tensor: float32[2] {1, 2} -> float32[2] {1, 2.5}" in printed
    assert "+ the Neg node that makes 'b', in function 'Twice'" in printed
    assert printed.endswith("2 changes: 1 added, 0 removed, 1 changed\n")
    assert onnxlab("diff", paths[0], paths[0]).stdout == "The models are the same\n"
    assert "missing.onnx" in refusal("diff", paths[0], tmp_path / "missing.onnx")


def test_many_like_changes_do_not_hide_an_unlike_one(tmp_path):
    def chain(size, last):
        nodes = [helper.make_node("Add", [f"v{k}", f"w{k}"], [f"v{k + 1}"]) for k in range(150)]
        weights = {f"w{k}": np.float32([k + size]) for k in range(150)}
        nodes.append(helper.make_node("LeakyRelu", ["v150"], ["y"], alpha=last))
        return make_model(nodes, {"v0": ("f", [1])}, ["y"], weights)

    printed = onnxlab("diff", *both(tmp_path, chain(0, 0.5), chain(0.5, 0.25)), status=1).stdout
    assert "alpha: 0.5 -> 0.25" in printed and "~ 146 more weights" in printed
    assert printed.count("\n") < 20


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (1, -2, ["1", "-2"]),
        ("edge", "wrap", ['"edge"', '"wrap"']),
        ([1, 2], [1, 3], ["[1, 2]", "[1, 3]"]),
        (list(range(99)), [*range(98), 7], ["[..., 98]", "[..., 7]"]),
        (["a", "b"], ["a"], ['["a", "b"]', '["a"]']),
    ],
)
def test_attributes_of_each_type_are_shown(tmp_path, old, new, shown):
    def model(value):
        node = helper.make_node("Unknown", ["x"], ["y"], setting=value)
        return make_model([node], {"x": np.zeros(2, np.float32)}, ["y"])

    printed = onnxlab("diff", *both(tmp_path, model(old), model(new)), status=1).stdout
    assert all(text in printed for text in shown)


def test_weights_of_text(tmp_path):
    a, b = (helper.make_tensor("w", TensorProto.STRING, [2], [b"x", t]) for t in (b"y", b"z"))
    assert brief(diff(tmp_path, holding(a), holding(b))) == [
        ("changed", "weight", "tensor", "values")
    ]
    diff(tmp_path, holding(a), holding(a), status=0)


def test_the_picture_matches_nodes_as_diff_does(tmp_path):
    """The two commands hold the models at other addresses, which must not matter."""
    nodes = "".join(f"[n{k + 1}] v{k + 1} = {('Neg', 'Tanh')[k % 2]}(v{k})\n" for k in range(6))
    base = saved(parsed(f"g (float[2] v0) => (float[2] v6) {{ {nodes} }}"), tmp_path)
    forms = ["insert Tanh v{}", "insert Add v{} v0", "replace n{} Abs", "add-output v{}"]
    paths = tmp_path / "a.onnx", tmp_path / "b.onnx"
    for seed in range(60):
        rng = random.Random(seed)
        for path in paths:
            edits = [rng.choice(forms).format(k) for k in rng.sample(range(1, 6), 4)]
            onnxlab("edit", base, *(word for edit in edits for word in ("-e", edit)), "-o", path)
        listed = onnxlab_json("diff", *paths, status=None)
        shown = onnxlab_json("edit", paths[1], "-e", f"show-diff {paths[0]}")["steps"][0]["reply"]
        assert [c["kind"] for c in shown["changes"]] == [c["kind"] for c in listed["changes"]]
