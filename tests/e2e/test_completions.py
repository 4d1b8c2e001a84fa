"""bash's completions. tests/packages has those of the other shells, and the man page."""

import re
import subprocess

import pytest

from harness import onnxlab, refusal

# It prints what is offered, or <files> if that is left to bash.
DRIVER = """
compopt() { files=; }
files='<files>' COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_onnxlab
echo "${COMPREPLY[*]:-$files}"
"""


@pytest.fixture(scope="module")
def offered():
    script = onnxlab("completions", "bash").stdout + DRIVER
    return lambda *words: subprocess.check_output(
        ["bash", "-c", script, "bash", "onnxlab", *words], text=True
    ).split()


@pytest.mark.parametrize(
    ("words", "want"),
    [
        (["qu"], "quantize"),
        (["help", "inf"], "info"),
        (["run", "model.onnx", "--all"], "--all-values"),
        (["run", ""], "<files>"),
        (["run", "-o", ""], "<files>"),
        (["run", "-i", "x", "=", ""], "<files>"),
        (["run", "--layout", ""], "nchw nhwc"),
        (["run", "--header", "="], "yes no"),
        (["run", "--backend", "=", "na"], "native"),
        (["run", "--seed", ""], ""),
        (["run", "--encoding", ""], ""),
        (["completions", "z"], "zsh"),
    ],
)
def test_what_is_offered(offered, words, want):
    assert offered(*words) == want.split()


def test_every_option_of_the_help_is_offered(offered):
    commands = re.findall(r"^  ([a-z]+)  +[A-Z]", onnxlab("--help").stdout, re.MULTILINE)
    assert offered("") == ["--help", "--version", *commands]
    for command in commands:
        text = onnxlab(command, "--help").stdout
        listed = re.findall(r"^  (?:-[\w-]+, )?(--[\w-]+)", text.split("Options:")[1], re.MULTILINE)
        assert offered(command, "-") == listed


def test_another_shell_is_refused():
    assert "bash, zsh and fish" in refusal("completions", "csh")
