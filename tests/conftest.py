"""Fixtures. Set ONNXLAB_BINARY to test another build than build/onnxlab."""

import numpy as np
import pytest

pytest.register_assert_rewrite("harness", "reading")


def pytest_generate_tests(metafunc):
    """A test with an `isa` argument runs once for each instruction set of this machine."""
    from harness import instruction_sets

    if "isa" in metafunc.fixturenames:
        metafunc.parametrize("isa", instruction_sets())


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
