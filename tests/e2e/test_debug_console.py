"""What the debugger says of its own state, and its help."""

import re

import numpy as np

from debugging import arguments, counter, place, replies
from graph_text import parsed
from harness import onnxlab


def said(folder, model, feeds, *commands, status=0):
    words = [word for command in commands for word in ("-ex", command)]
    done = onnxlab(*arguments(folder, model, feeds), "--batch", *words, status=status)
    return done.stdout + done.stderr


def test_a_breakpoint_can_be_given_a_condition_and_be_ignored(tmp_path):
    script = ["break add", "condition 1 $iteration > 3", "run", "ignore 1 2", "continue"]
    script += ["condition 1", "run", "disable 1", "continue"]
    answers = replies(tmp_path, *counter(9), script)
    stops = [place(answers[k]) for k in (2, 4, 6, 8)]
    assert stops == ["loop 4 add", "loop 7 add", "loop 0 add", "$"]


def test_a_breakpoint_that_is_named_twice_counts_once(tmp_path):
    text = said(tmp_path, *counter(9), "break add", "disable 1 1", "unbreak 1 1")
    assert "Disabled 1 breakpoint" in text and "Deleted 1 breakpoint" in text


def test_info_lists_breakpoints_and_overwrites(tmp_path):
    def told(*commands, **options):
        return said(tmp_path, *counter(9), *commands, **options)

    assert "no breakpoints" in told("info b")
    assert told("break double", "break nan", "delete 1", "info b").count("double") == 1
    assert "Nothing is overwritten" in told("run", "info overwrites")
    assert "start" in told("run", "set start = 0", "echo LIST", "overwrites").split("LIST")[1]
    assert "info tells of" in told("info weather", status=2)
    assert "nothing but its condition" in told("break if y > 1", "condition 1", status=2)


def test_stats_agree_with_numpy(tmp_path):
    x = np.array([[3, 0, np.nan], [-7.5, np.inf, 0], [1, 12, 2]], np.float32)
    text = said(tmp_path, parsed("g (float[3,3] x) => (y) { y = Abs(x) }"), {"x": x}, "stats x")
    finite = x[np.isfinite(x)].astype(float)
    assert re.search(r"min +-7.5 at \[1, ?0\]", text) and re.search(r"max +12 at \[2, ?1\]", text)
    assert f"mean       {finite.mean():.7g}\n  deviation  {finite.std():.7g}" in text
    assert "9: 2 zero, 1 NaN, 1 infinite" in text


def test_the_items_of_a_sequence_can_be_picked(tmp_path):
    model = parsed("""g (float[2] x) => (y) { n = Neg(x) s = SequenceConstruct(x, n)
        y = ConcatFromSequence<axis = 0>(s) }""")
    feeds = {"x": np.array([1, 2], np.float32)}
    for options in [], ["--backend", "ort"]:
        script = ["until s", "p s[1][0]", "p s[-2][1]", "continue", "p sum(abs(y))"]
        answers = replies(tmp_path, model, feeds, script, *options)
        assert [float(answers[k]["numbers"][0]) for k in (1, 2, 4)] == [-1, 2, 6]
    assert "pick one item first" in said(tmp_path, model, feeds, "run", "p s[0:1]", status=2)


def test_each_command_of_the_guide_has_help(tmp_path):
    guide = said(tmp_path, *counter(1), "help").split("\n\n")[0]
    entries = re.split(r",\s+|\n", re.sub(r"(?m)^.{10}", "", guide))
    names = {entry.split()[0].rstrip(":") for entry in entries} - {"such", ":4]", "..."}
    assert {"run", "reverse-next", "histogram", "assert"} <= names
    for name in names:
        assert name.removesuffix("map") in said(tmp_path, *counter(1), f"help {name}")
    assert "argmax" in said(tmp_path, *counter(1), "help expressions")
