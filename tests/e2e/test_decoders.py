"""Decoding with a cache gives the tokens that ONNX Runtime gives."""

from functools import partial

import numpy as np
import pytest
from onnx import helper

from decoders import FORMS, MS, Decoder, Sizes, generate
from graph_text import parsed
from harness import (
    IS_EMULATED,
    assert_close,
    make_model,
    onnxlab,
    onnxlab_json,
    ort_session,
    refusal,
    run_onnxlab,
    run_ort,
    saved,
    write_tensors,
)
from small_models import Builder

FEED = ["--feed", "present*=past*", "--feed", "token=input_ids"]


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("form", FORMS)
def test_one_loaded_model_serves_a_growing_cache(form, batch, tmp_path):
    """Each token is a data set of one test, so it binds again. The cache passes 128 keys."""
    model = Decoder(form, Sizes()).build()
    saved(model, tmp_path)
    prompt = np.random.default_rng(1).integers(0, Sizes.words, (batch, 120))
    steps = generate(partial(run_ort, ort_session(model)), prompt, 20, Sizes())
    for index, (feeds, outputs) in enumerate(steps):
        write_tensors(tmp_path / f"test_data_set_{index}", "input", feeds)
        write_tensors(tmp_path / f"test_data_set_{index}", "output", outputs)
    for mode in [[], ["--no-optimize"]]:
        onnxlab("test", tmp_path, "--atol", 1e-4, *mode)


@pytest.mark.parametrize("form", FORMS)
def test_feeding_back_our_own_cache_gives_the_same_tokens(form, tmp_path):
    model = saved(Decoder(form, Sizes()).build(), tmp_path)
    ours, theirs = (
        [outputs["token"].item() for _, outputs in generate(run, [[5, 17, 3]], 16, Sizes())]
        for run in (partial(run_onnxlab, model), partial(run_ort, ort_session(model)))
    )
    assert len(set(theirs)) > 8
    assert ours == theirs


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("form", FORMS)
def test_a_cache_that_is_fed_back_grows_past_its_room(form, batch, tmp_path):
    model = saved(Decoder(form, Sizes()).build(), tmp_path)
    prompt = np.random.default_rng(1).integers(0, Sizes.words, (batch, 5))
    steps = list(generate(partial(run_ort, ort_session(model)), prompt, 100, Sizes()))
    modes = [["--threads", 1], ["--threads", 3], ["--no-optimize"]]
    if not IS_EMULATED:
        modes.append(["--backend", "ort"])
    found = [run_onnxlab(model, steps[0][0], *FEED, "--runs", len(steps), *mode) for mode in modes]
    for got in found:
        assert_close(got, steps[-1][1])
    assert all(np.array_equal(found[0][name], found[1][name]) for name in found[0])


def test_bench_feeds_back_and_names_what_it_cannot_pair(tmp_path):
    model = saved(Decoder("plain", Sizes()).build(), tmp_path)
    prompt, _ = next(generate(dict, [[5, 17, 3]], 1, Sizes()))
    np.savez(tmp_path / "prompt.npz", **prompt)
    bench = ["bench", model, "--inputs", tmp_path / "prompt.npz"]
    assert len(onnxlab_json(*bench, *FEED)["times_ms"]) == 32
    for feed, words in [
        ("token", "OUTPUT=INPUT"),
        ("tokens=input_ids", "no output has that name"),
        ("present*=cache*", "no input goes with output 'present.0.key'"),
        ("token=past.0.key", "its type is int64"),
    ]:
        assert words in refusal(*bench, "--feed", feed)
    assert "fed twice" in refusal(*bench, *FEED, *FEED)


@pytest.mark.parametrize("op", ["Attention", "MultiHeadAttention"])
def test_a_shared_cache_gives_what_a_growing_one_does(op, rng, tmp_path):
    heads, room, filled, new, runs = 2, 20, 3, 2, 4
    projects = op == "Attention"
    weights = {"w": rng.standard_normal((8, 24), "f"), "b": rng.standard_normal(24, "f")}
    pasts = ["past"] if projects else ["past_k", "past_v"]
    presents = [name.replace("past", "present") for name in pasts]
    inputs = ["x", "w", "b", "", *pasts, ""] if projects else ["x", "x", "x", "b", "", "", *pasts]
    feeds = {
        name: rng.standard_normal((2,) * (1 + projects) + (heads, room, 4), "f") for name in pasts
    }
    feeds |= {"x": rng.standard_normal((2, new, 8), "f"), "length": np.array([filled], np.int32)}

    def model(more_inputs, **attrs):
        outputs = ["y", *presents]
        attrs |= {"domain": MS, "num_heads": heads, "unidirectional": 1}
        nodes = [
            helper.make_node(op, inputs + more_inputs, outputs, **attrs),
            helper.make_node("Add", ["length", "new"], ["longer"]),
        ]
        kinds = {name: (x.dtype, [None] * x.ndim) for name, x in feeds.items()}
        made = make_model(nodes, kinds, [*outputs, "longer"], weights | {"new": np.int32(new)})
        made.opset_import.append(helper.make_opsetid(MS, 1))
        return made

    growing = feeds | {name: feeds[name][..., :filled, :].copy() for name in pasts}
    for _ in range(runs):
        want = run_ort(model([]), growing)
        growing |= {past: want[present] for past, present in zip(pasts, presents, strict=True)}
    end = filled + runs * new
    for past, present in zip(pasts, presents, strict=True):
        want[present] = np.concat([want[present], feeds[past][..., end:, :]], axis=-2)
    want["longer"] = np.array([end], np.int32)

    shared = model(["length"], **({"past_present_share_buffer": 1} if projects else {}))
    feed = ["--feed", "present*=past*", "--feed", "longer=length"]
    assert_close(run_onnxlab(shared, feeds, *feed, "--runs", runs), want)
    stepwise = dict(feeds)
    for _ in range(runs):
        got = run_onnxlab(shared, stepwise)
        stepwise |= dict(zip([*pasts, "length"], list(got.values())[1:], strict=True))
    assert_close(got, want)
    np.savez(tmp_path / "in.npz", **feeds)
    too_many = ["run", saved(shared, tmp_path), "--inputs", tmp_path / "in.npz", *feed, "--runs", 9]
    assert "room for 20 tokens, but must hold 21" in refusal(*too_many)


@pytest.mark.parametrize("kind", ["float16", "float32 from float16", "float32 from bfloat16"])
def test_weights_that_fit_in_16_bits_stay_so_without_loss(kind, rng, isa, tmp_path):
    w = rng.standard_normal((603, 117), "f") * np.logspace(-7, 1, 117, dtype="f")
    w = (w.view("u4") >> 16 << 16).view("f") if "bfloat16" in kind else w.astype("f2").astype("f")
    dtype = np.dtype(kind.split()[0])
    rows = {"a1": (1,), "a5": (5,), "a30": (2, 15)}
    feeds = {name: rng.standard_normal((*shape, 603)).astype(dtype) for name, shape in rows.items()}
    nodes = [helper.make_node("MatMul", [name, "w"], [f"{name}_y"]) for name in feeds]
    nodes.append(helper.make_node("Gemm", ["a5", "turned"], ["turned_y"], transB=1))
    weights = {"w": w.astype(dtype), "turned": w.T.astype(dtype)}
    model = make_model(nodes, feeds, [node.output[0] for node in nodes], weights)
    for name, got in run_onnxlab(model, feeds, isa=isa).items():
        a = feeds.get(name[:-2], feeds["a5"]).astype(float)
        want = a @ w
        limit = 1e-6 * np.abs(a) @ np.abs(w) + np.spacing(np.abs(want).astype(dtype))
        assert (np.abs(got - want) <= limit).all(), name
    steps = onnxlab("profile", saved(model, tmp_path), "--runs", 1, "--by", "step").stdout
    assert steps.count("half_gemm") == len(nodes)


@pytest.mark.parametrize("tokens", [1, 12])
@pytest.mark.parametrize(("key_repeats", "value_repeats"), [(3, 3), (6, 6), (3, 2)])
def test_repeated_heads_are_read_where_they_lie(key_repeats, value_repeats, tokens, rng, tmp_path):
    b = Builder()
    feeds = {"q": rng.standard_normal((2, 6, tokens, 8), "f")}
    spread = []
    for name, repeats in [("k", key_repeats), ("v", value_repeats)]:
        feeds[name] = rng.standard_normal((2, 6 // repeats, 9, 8), "f")
        spread.append(b.Reshape(b.Expand(b.Unsqueeze(name, [2]), [repeats, 1, 1]), [2, 6, 9, 8]))
    weights = b.Softmax(b.MatMul("q", b.Transpose(spread[0], perm=[0, 1, 3, 2])))
    y = b.Neg(b.MatMul(weights, spread[1]))
    model = saved(make_model(b.nodes, feeds, [y], b.weights), tmp_path)
    assert_close(run_onnxlab(model, feeds), run_ort(model, feeds))
    steps = onnxlab("profile", model, "--runs", 1, "--by", "step").stdout
    assert ("Reshape" in steps) == (key_repeats != value_repeats)


@pytest.mark.parametrize("backend", ["native"] if IS_EMULATED else ["native", "ort"])
@pytest.mark.parametrize("given", [0, 10, 40])
def test_many_values_are_fed_back_whether_given_or_left_at_their_defaults(given, backend):
    count = 40
    inputs = ", ".join(f"float[1] s{i} = {{{i}}}" for i in range(count))
    outputs = ", ".join(f"float[1] s{i}_next" for i in range(count))
    body = " ".join(f"s{i}_next = Add(s{i}, x)" for i in range(count))
    model = parsed(f"g (float[1] x, {inputs}) => ({outputs}) {{ {body} }}")
    starts = np.float32([[100 * i if i < given else i] for i in range(count)])
    feeds = {"x": np.float32([0.5]), **{f"s{i}": starts[i] for i in range(given)}}
    got = run_onnxlab(model, feeds, "--feed", "*_next=*", "--runs", 3, "--backend", backend)
    assert_close(got, {f"s{i}_next": starts[i] + 1.5 for i in range(count)}, share=0)
