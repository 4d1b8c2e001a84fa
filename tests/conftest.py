"""Fixtures. Set ONNXLAB_BINARY to test another build than build/onnxlab."""

import collections
import itertools

import numpy as np
import pytest

pytest.register_assert_rewrite("harness", "reading")


def pytest_generate_tests(metafunc):
    """A test with an `isa` argument runs once for each instruction set of this machine."""
    from harness import instruction_sets

    if "isa" in metafunc.fixturenames:
        metafunc.parametrize("isa", instruction_sets())


@pytest.hookimpl(trylast=True)  # After those that are marked slow have gone.
def pytest_collection_modifyitems(config, items):
    from harness import THINNING

    counters = collections.defaultdict(itertools.count)
    kept, dropped = [], []
    for item in items:
        is_due = next(counters[item.function]) % THINNING == 0
        (kept if is_due or item.get_closest_marker("every_case") else dropped).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


@pytest.fixture(autouse=True, scope="session")
def state_folder(tmp_path_factory):
    """Keeps the tests' drafts, recent files and compiled code out of the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def read(tmp_path):
    from reading import Reader

    return Reader(tmp_path)
