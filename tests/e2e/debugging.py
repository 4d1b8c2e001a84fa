"""What the tests of the debugger share."""

import numpy as np

from graph_text import parsed
from harness import onnxlab_json, saved, write_tensors

# Each iteration adds its number to the sum, and stacks twice that sum.
COUNTER = """counter (int64 n, double[2] x) => (double[2] y, double[N,2] all) {
    [first] start = Neg(x)
    [loop] total, all = Loop(n, "", start) <body = body (int64 i, bool go, double[2] sum)
            => (bool go, double[2] next, double[2] twice) {
        [cast] number = Cast<to = 11>(i)
        [add] next = Add(sum, number)
        [double] twice = Add(next, next)
    }>
    [last] y = Abs(total)
}"""


def counter(count):
    return parsed(COUNTER), {"n": np.array(count), "x": np.array([1.0, -2.0])}


def signed_layers():
    """The engine holds `q` and `r` as uint8, and runs `product` on integers."""
    return parsed("""g (float[1,4] x) => (y) <float s = {0.5}, int8 z = {-3}, int8 none = {0},
            int8[4,2] w = {2, -2, 4, 2, 6, -4, 0, 4}> {
        q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) v = DequantizeLinear(w, s, none)
        [product] p = MatMul(d, v) r = QuantizeLinear(p, s, z) y = DequantizeLinear(r, s, z) }""")


def counted(count):
    """What the loop has summed after so many iterations."""
    return [count * (count - 1) / 2 - 1, count * (count - 1) / 2 + 2]


def arguments(folder, model, feeds):
    write_tensors(folder / "in", "input", feeds)
    return ["debug", saved(model, folder), "--inputs", folder / "in"]


def replies(folder, model, feeds, commands, *options, status=0):
    folder.mkdir(exist_ok=True)
    (folder / "script.txt").write_text("\n".join(commands))
    given = [*arguments(folder, model, feeds), "-x", folder / "script.txt", *options]
    return [step["reply"] for step in onnxlab_json(*given, status=status, cwd=folder)["steps"]]


def place(reply):
    """Such as "loop 3 add": the nodes and iterations. "<" marks a node that has not run."""
    words = []
    for level in reply["debugger"]["place"]:
        words += [str(level["iteration"])] * (level["iteration"] >= 0)
        words.append(level["node"]["name"] if level["node"] else "^$"[level["index"] >= 0])
    return " ".join(words) + "<" * bool(level["node"] and not reply["debugger"]["after"])


def array(reply):
    return np.array([float(n) for n in reply["numbers"]]).reshape(reply["shape"])
