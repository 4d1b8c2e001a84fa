"""Values that stay in use past nodes whose sizes depend on data, against ONNX Runtime."""

import random

import numpy as np
import onnx
import pytest

from graph_text import parsed
from harness import (
    IS_SANITIZED,
    onnxlab,
    onnxlab_json,
    ort_session,
    peak_megabytes,
    run_ort,
    saved,
    write_tensors,
)

# Each makes the double[4,4] Y from two earlier ones, A and B. Its own values end in @.
BLOCKS = [
    "Y = Sin(A)",
    "Y = Transpose(A)",
    "s@ = Add(A, B) Y = Sin(s@)",
    "p@ = MatMul(A, B) Y = Tanh(p@)",
    """g@ = Greater(A, half) i@ = NonZero(g@) f@ = Cast<to=11>(i@) s@ = ReduceSum(f@)
       c@ = Sin(s@) Y = Mul(B, c@)""",
    """g@ = Greater(A, half) m@ = Reshape(g@, flat) b@ = Reshape(B, flat) k@ = Compress(b@, m@)
       c@ = Concat<axis=0>(k@, b@) h@ = Slice(c@, zero, flat) Y = Reshape(h@, square)""",
    """s@ = SequenceConstruct(A, B) i@ = Gather(flat, first) n@ = Div(i@, i@)
       Y = SequenceAt(s@, n@)""",
    """t@ = Reshape(A, flat) u@ = Gather(t@, first) g@ = Greater(u@, half) Y = If(g@)<
       then_branch = a () => (double[4,4] a@) { a@ = Neg(B) },
       else_branch = b () => (double[4,4] b@) { b@ = Abs(A) }>""",
    """t@ = Reshape(A, flat) u@ = Slice(t@, zero, one) g@ = Greater(u@, half)
       n@ = Cast<to=7>(g@) e@ = Add(n@, one) w@ = Concat<axis=0>(e@, one) l@ = Tile(B, w@)
       m@ = ReduceSum(l@) c@ = Sin(m@) Y = Mul(A, c@)""",
]
CONSTANTS = """double half = {0.47}, int64[1] flat = {16}, int64[1] zero = {0}, int64[1] one = {1},
    int64[2] square = {4, 4}, int64 first = {0}"""


def model_of(blocks, results):
    """From (text, A, B), where block k makes v{k + 1}."""
    nodes = [
        text.replace("@", f"_{k}")
        .replace("Y =", f"v{k + 1} =")
        .replace("(A", f"(v{a}")
        .replace("B)", f"v{b})")
        .replace("(B,", f"(v{b},")
        for k, (text, a, b) in enumerate(blocks)
    ]
    joined = ",".join(f"v{k}" for k in results)
    return parsed(f"""g (double[4,4] v0) => (double[N,4] y) <{CONSTANTS}> {{
        {" ".join(nodes)} y = Concat<axis=0>({joined}) }}""")


def random_model(seed):
    draw = random.Random(seed)
    blocks = [(draw.choice(BLOCKS), draw.randint(0, k), k) for k in range(24)]
    return model_of(blocks, [*draw.sample(range(24), 4), 24])


@pytest.mark.parametrize("options", [[], ["--no-optimize"]], ids=["optimized", "as written"])
def test_each_run_binds_again_from_another_place(tmp_path, options):
    seeds = range(30)
    for seed in seeds:
        model, numbers = random_model(seed), np.random.default_rng(seed)
        reference, x = ort_session(model), numbers.random((4, 4))
        for run in range(5):
            x[run % 4, run % 3] = numbers.random()
            folder = tmp_path / f"seed_{seed}/test_data_set_{run}"
            write_tensors(folder, "input", {"v0": x})
            write_tensors(folder, "output", run_ort(reference, {"v0": x}))
        onnx.save(model, tmp_path / f"seed_{seed}/model.onnx")
    result = onnxlab("test", tmp_path, "--atol", "1e-8", *options)
    assert f"{len(seeds)} passed, 0 failed" in result.stdout


def test_memory_serves_again_once_its_value_is_done_with(tmp_path):
    def reserved(rounds):
        blocks = [(text, max(k - 2, 0), k) for k, text in enumerate(BLOCKS[:7] * rounds)]
        path = saved(model_of(blocks, [len(blocks)]), tmp_path)
        return onnxlab_json("profile", path, "--runs", 1)["memory"]["reserved_bytes"]

    assert reserved(40) <= 1.5 * reserved(4)


def test_a_sequence_goes_after_its_last_reader(tmp_path):
    """Each link is a list of its own, and all of them together would take 300 MB."""
    count = 2000
    links = " ".join(
        f"v{k + 1} = Sin(v{k}) s{k + 1} = SequenceInsert(s{k}, v{k + 1}, second)"
        for k in range(count)
    )
    model = parsed(f"""g (float[2] v0) => (float[N] y, float[2] early, int64 length)
        <int64 second = {{1}}> {{ s0 = SequenceConstruct(v0) {links} taken = SequenceAt(s9, second)
        y = ConcatFromSequence<axis=0>(s{count}) early = Neg(taken)
        length = SequenceLength(s50) }}""")
    for run in range(2):
        folder, feeds = tmp_path / f"test_data_set_{run}", {"v0": np.float32([run, 2])}
        write_tensors(folder, "input", feeds)
        write_tensors(folder, "output", run_ort(model, feeds))
    saved(model, tmp_path)
    assert peak_megabytes("test", tmp_path) < 100 or IS_SANITIZED
