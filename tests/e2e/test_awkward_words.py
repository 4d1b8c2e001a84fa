"""Seeded trials of the two parsers that `make fuzz` cannot link: that of the command line, and the
CMake one that reads an operator config."""

import random
import re

from harness import onnxlab
from test_ops import CLEAN, TYPES, read_by_cmake

NUMBERS = ["0", "-1", "1e999", "nan", str(2**63), "0x10", "1,", "1x0x", "2,3", "x=[", "=", "a:b="]
WORDS = [*NUMBERS, "-", "--", "---", "-=", "--=", "é\x01", "%s%n", "x" * 5000, ""]


def test_awkward_command_lines_are_refused_in_words(tmp_path):
    rng = random.Random(0)
    commands = re.findall(r"^  (\w+)  ", onnxlab("help").stdout, re.MULTILINE)
    assert len(commands) > 20
    for command in sorted(set(commands) - {"open"}):  # That one would serve until it is stopped.
        options = re.findall(r"[ ,](--?[a-z][\w-]*)", onnxlab(command, "--help").stdout)
        options = [option for option in options if option not in ("-h", "--help", "--json")]
        for _ in range(8):
            words = []
            for option in rng.choices(options or WORDS, k=rng.randint(1, 3)):
                value = rng.choice(WORDS)
                words += rng.choice([[option], [option, value], [f"{option}={value}"], [value]])
            result = onnxlab(command, "missing.onnx", *words, status=2, cwd=tmp_path)
            assert result.stderr.strip() and "\x01" not in result.stderr, (command, words)


def test_a_damaged_operator_config_is_read_or_refused_in_our_own_words(tmp_path):
    rng, read = random.Random(0), 0
    pieces = [*';,|{}[]\\"#!$\n\r\t\0', "${CMAKE_VERSION}", "$<0:", "@x@", "\xff", TYPES]
    for _ in range(80):
        text = CLEAN
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 0, 1, 9]) :]
        told = read_by_cmake(tmp_path, text.encode())
        if "CMake Error" in told:
            assert told.count("CMake Error") == 1 and "(message): OXL_OPS_CONFIG:" in told, text
        read += "CMake Error" not in told
    assert 10 < read < 70
