"""Fixtures. Set ONNXLAB_BINARY to test another build than build/onnxlab."""

import collections
import zlib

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
    """Thins the cases of each test. Its name decides where to start, so that no option or
    instruction set is left out of all tests."""
    from harness import THINNING

    cases = collections.defaultdict(list)
    for item in items:
        if not item.get_closest_marker("every_case"):
            cases[item.function].append(item)
    dropped = set()
    for function, own in cases.items():
        first = zlib.crc32(function.__name__.encode()) % min(THINNING, len(own))
        dropped |= set(own) - set(own[first::THINNING])
    config.hook.pytest_deselected(items=list(dropped))
    items[:] = [item for item in items if item not in dropped]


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
