"""Random graphs against ONNX Runtime. ONNXLAB_RANDOM_SEEDS=FIRST:END tries others."""

import os

import onnx
import pytest

from harness import THINNING, onnxlab, run_onnxlab, write_tensors
from random_graphs import RandomGraph

SEEDS = range(*map(int, os.environ.get("ONNXLAB_RANDOM_SEEDS", "0:300").split(":")), THINNING)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    root = tmp_path_factory.mktemp("random")
    for seed in SEEDS:
        graph = RandomGraph(seed)
        model = graph.model()
        # The second run reuses the binding, and the last comes back to its shapes.
        for run, values in enumerate(
            [graph.values, graph.values, *graph.later_runs(), graph.values]
        ):
            folder = root / f"seed_{seed}/test_data_set_{run}"
            write_tensors(folder, "input", {name: values[name] for name in graph.inputs})
            write_tensors(folder, "output", {v.name: values[v.name] for v in model.graph.output})
        onnx.save(model, root / f"seed_{seed}/model.onnx")
    return root


@pytest.mark.every_case
@pytest.mark.parametrize("options", [[], ["--no-optimize"]], ids=["optimized", "as written"])
def test_results_agree_with_onnx_runtime(cases, isa, options):
    # Values reach 50, where float32 sums differ by about this much.
    result = onnxlab("test", cases, "--rtol", "1e-4", "--atol", "1e-4", *options, isa=isa)
    assert f"{len(SEEDS)} passed, 0 failed" in result.stdout


def test_results_do_not_depend_on_the_thread_count():
    for seed in SEEDS[: 40 // THINNING]:
        graph = RandomGraph(seed)
        model = graph.model()
        alone, shared = (run_onnxlab(model, graph.inputs, "--threads", n) for n in (1, 3))
        assert all(alone[name].tobytes() == shared[name].tobytes() for name in alone), seed
