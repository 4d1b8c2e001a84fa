"""CSV, JSON, raw bytes and typed values, in and out."""

import csv
import io
import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from polygraphy.comparator import IterationResult, RunResults
from polygraphy.json import load_json, save_json

from harness import identity_model, onnxlab, refusal, saved
from reading import assert_same

TABLE = [[1.5, -2, 1234.25], [0.125, 5, 6]]
ROWS = ("f4", ["n", 3])
ML = "ai.onnx.ml"
NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,1234.25\n0.125,5,6",
        "\ufeffa,b,c\r\n1.5,-2,1234.25\r\n\r\n,,\r\n0.125,5,6\r\n",
        "1.5, -2, 1234.25,\r0.125, 5, 6,\r",
        "a;b;c\n1,5;-2;1.234,25\n0,125;5;6\n",
        'Results, May;;\n;;\nx;y;z\n"1,5";\u22122;1\u00a0234,25\n12,5 %;5;6\n',
        'Sensor,7\nA title\n"a","b, c","d\ne"\n"1.5","-2","1,234.25"\n.125,+5,6.\n',
        "a\tb\tc\r\n1,5\t-2\t1234,25\r\n0,125\t5\t6\r\n".encode("utf-16"),
        b"\xfe\xff" + "1.5\t-2\t1234.25\n0.125\t5\t6\n".encode("utf-16-be"),
        "größe;b;c\n1,5;-2;1234,25\n0,125;5;6\n".encode("cp1252"),
        '# made by "us\n# a b c\n 1.5e+00  -2.0e+00\t1.23425E3\n# more\n1.25e-01 5 6 \n# end\n',
        "1,5 -2 1234,25\n0,125 5 6\n",
        "sep=|\n1.5|-2|1234.25\n0.125|5|6\n",
        ",0,1,2\n0,1.5,-2,1234.25\n1,0.125,5,6\n",
        ",,,\n,a,b,c\n,1.5,-2,1234.25\n,0.125,5,6\n",
        "1.5\n-2\n1234.25\n0.125\n5\n6\n",
        "[[1.5 -2. 1234.25]\n [0.125 5. 6.]]\n",
    ],
)
def test_one_table_saved_in_many_ways(read, text):
    assert_same(read(text, "t.CSV", ROWS), TABLE, "f4")


@pytest.mark.parametrize(
    ("text", "dtype", "shape", "options", "want"),
    [
        ("9007199254740993,2.0\n", "i8", [2], [], [2**53 + 1, 2]),
        ("18446744073709551615\n0\n", "u8", ["n"], [], [2**64 - 1, 0]),
        ("TRUE;false\n", "?", [1, 2], [], [[True, False]]),
        ("1,,NA\n#N/A,-inf,2.5\n", "f4", ["n", 3], [], [[1, NAN, NAN], [NAN, -INF, 2.5]]),
        ('v\n1.5\n""\n2\n', "f4", ["n"], [], [1.5, NAN, 2]),
        ("1,5\n2,25\n", "f4", ["n", 2], [], [[1, 5], [2, 25]]),
        ("1,5\n2,25\n3\n", "f4", [3], [], [1.5, 2.25, 3]),
        ("size\n1,5\n2,25\n", "f4", ["n"], [], [1.5, 2.25]),
        ("1,5\n2,25\n", "f4", ["n", "m"], ["--decimal", "point"], [[1, 5], [2, 25]]),
        ("1.234;2.500\n", "f4", [2], ["--decimal", "comma"], [1234, 2500]),
        ("id,X\n7,1.5\n8,2\n", "f4", ["n", 1], [], [[1.5], [2]]),
        ("a,b,kind\n1,2,cat\n", "f4", ["n", 2], ["--columns", "b,1"], [[2, 1]]),
        ("a,b,kind\n1,2,cat\n3,4,dog\n", "f4", ["n", 2], [], [[1, 2], [3, 4]]),
        ("o,1,2\nx,3,4\n#7,5,6\n#end\n", "i4", ["n", 2], [], [[1, 2], [3, 4], [5, 6]]),
        ("cat,1,2\ndog,3,4\n", "f4", ["n", 2], ["--columns", "2-"], [[1, 2], [3, 4]]),
        ("2020,2021\n1,2\n", "i4", ["n", 2], ["--header", "yes"], [[1, 2]]),
        ("1,2\n3,4\n", "i4", ["n", 1, 2, 2], [], [[[[1, 2], [3, 4]]]]),
        ("1,2,3,4\n5,6,7,8\n", "i4", ["n", 2, 2], [], [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]),
        ("1,2\n3,4\n", "i4", [1, 4], [], [[1, 2, 3, 4]]),
        ('x\n"a, ""b"""\n#tag\nNA\n', "O", ["n"], [], ['a, "b"', "#tag", "NA"]),
        ("größe\n".encode("cp1252"), "O", [1], ["--encoding", "windows-1252"], ["größe"]),
    ],
)
def test_tables(read, text, dtype, shape, options, want):
    assert_same(read(text, "t.csv", (dtype, shape), *options), want, dtype)


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("1,2x,3\n4,5,6\n", ROWS, "line 1, column 2: '2x' is not a number"),
        ("1,two,3\n4,5,6\n", ROWS, "line 1, column 2: 'two' is not a number"),
        ("1.2.3\n4\n", ("f4", ["n"]), "line 1, column 1: '1.2.3'"),
        ("a,b,c\n1,2,3\n\n#DIV/0!,5,6\n", ROWS, "line 4, column 'a': '#DIV/0!'"),
        ("1,2,3\n4,5\n", ROWS, "line 2 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5,6,7\n", ROWS, "line 3 has 4"),
        ("1,2\n3,4\n5,6\n", ("i4", ["n", 3]), "3 rows of 2 columns cannot make int32[n,3]"),
        ("1,2\n3,4\n5,6\n", ("i4", [2, 3]), "3 rows of 2 columns cannot make"),
        ("1.234;2;3\n", ROWS, "line 1, column 1: '1.234' may have decimals or thousands"),
        ('"1,234",2,3\n', ROWS, "--decimal point or --decimal comma"),
        ("1,5\n2,25\n", ("f4", ["n", "m"]), "line 1: '1,5' may be one number or two"),
        ("0.5;1,5;2\n", ROWS, "'1,5' does not go with the decimal point"),
        ("0,1,2\n0.5,1,2\n", ROWS, "--header yes or --header no"),
        ('1,2,3\n"4,5,6\n', ROWS, "line 2 opens a quote"),
        ("1,2.5\n", ("i8", [2]), "column 2: 2.5 is not a whole number"),
        ("1.23457E+17\n", ("i8", [1]), "too large to be an exact int64"),
        ("1,,3\n", ("i8", [3]), "int64 has no NaN"),
        ("300\n", ("u1", [1]), "turn the 300"),
        ("a,b,c\n", ROWS, "'a' is not a number"),
        ("größe\n".encode("cp1252"), ("O", [1]), "--encoding windows-1252"),
        ("1,2,3\n".encode("utf-16-le"), ROWS, "--encoding UTF-16LE"),
        ("1,2\n", {"a": ROWS, "b": ROWS}, "needs a header that names them"),
        ("a,b,a\n1,2,3\n", {"a": ("f4", [1]), "b": ("f4", [1])}, "both called 'a'"),
    ],
)
def test_doubtful_tables_are_refused(read, text, kind, words):
    message = read.refusal(text, "t.csv", kind)
    assert "'t.csv'" in message
    assert words in message


def test_columns_go_to_inputs_by_name(read):
    inputs = {"age": ("f4", ["n", 1]), "home_town": ("O", ["n", 1]), "id": ("i8", ["n"])}
    text = "Passengers\n\nID;Home town;notes;age\n7;Köln;a, b;22,5\n8;007;;\n"
    got = read(text, "t.csv", inputs)
    assert_same(got["age"], [[22.5], [NAN]], "f4")
    assert_same(got["home_town"], [["Köln"], ["007"]], "O")
    assert_same(got["id"], [7, 8], "i8")
    assert "without column 'notes'" in read.notes
    assert "missing values are NaN, first on line 5" in read.notes


@pytest.mark.parametrize("style", ["%.18e", "%.17g", "%.6f", "%.15g"])
def test_every_digit_counts(read, style):
    rng = np.random.default_rng(1)
    text = io.StringIO()
    values = rng.normal(size=(2000, 3)) * 10.0 ** rng.integers(-9, 12, (2000, 3))
    np.savetxt(text, values, style, header="a b c")
    want = np.loadtxt(io.StringIO(text.getvalue()))
    assert_same(read(text.getvalue(), "t.txt", ("f8", ["n", 3])), want, "f8")


@pytest.mark.parametrize(
    ("value", "dtype", "shape", "want"),
    [
        (TABLE, "f4", ["n", 3], TABLE),
        ({"x": TABLE, "other": ["text"]}, "f4", ["n", "r", 3], [TABLE]),
        ([1, 2, 3, 4], "f4", ["n", 2], [[1, 2], [3, 4]]),
        ([NAN, INF, -INF, None, -0.0], "f8", [5], [NAN, INF, -INF, NAN, -0.0]),
        ([2**63 - 1, -(2**63), 2.0], "i8", [3], [2**63 - 1, -(2**63), 2]),
        ([2**64 - 1], "u8", [1], [2**64 - 1]),
        (True, "?", [], True),
        ([[], []], "f4", ["n", "m"], [[], []]),
        (["NaN", 'a "NaN" \\', "é😀"], "O", ["n"], ["NaN", 'a "NaN" \\', "é😀"]),
    ],
)
def test_json(read, value, dtype, shape, want):
    assert_same(read(json.dumps(value), "v.json", (dtype, shape)), want, dtype)


def test_json_by_name_and_by_content(read):
    inputs = {"a": ("f4", ["n", 1]), "b": ("O", ["n"])}
    for value in [{"b": ["p", "q"], "a": [1, 2]}, [{"a": 1, "b": "p"}, {"a": 2, "b": "q"}]]:
        got = read(json.dumps(value, indent=1).encode("utf-16"), "request", inputs)
        assert_same(got["a"], [[1], [2]], "f4")
        assert_same(got["b"], ["p", "q"], "O")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[[1, 2, 3], [4, 5]]", "at [1,0]: the lists are not all of the same length"),
        ('[[1, 2, "x"]]', "at [0,2]: 'x' is not a number"),
        ("[[1, 2],\n [3, 4], [5, 6]]", "takes float32[n,3], but was given int64[3,2]"),
        ("[1, 2]", "a multiple of 3"),
        ("[1,\n2,,3]", "line 2 is not valid JSON"),
        ('{"x": [1, 2, 3], "x": [4, 5, 6]}', "duplicate"),
        ("[" * 100_000, "depth"),
    ],
    ids=range(7),
)
def test_bad_json(read, text, words):
    assert words in read.refusal(text, "v.json", ROWS)


def test_polygraphy_in_both_directions(read, tmp_path):
    rng = np.random.default_rng(2)
    sets = [
        {
            "a": rng.normal(size=(n, 5)).astype("f2"),
            "b/c": np.int64([2**62 + n]),
            "d": np.ones(n, "?"),
        }
        for n in (1, 2000, 3)
    ]
    kinds = {"a": ("f2", ["n", 5]), "b/c": ("i8", [1]), "d": ("?", ["n"])}
    save_json(sets, tmp_path / "in.json")
    results = RunResults()
    results.append(("first", [IterationResult(outputs=values) for values in sets]))
    results.save(tmp_path / "results.json")
    for number, want in enumerate(sets, 1):
        for name in ("in.json", "results.json"):
            np.testing.assert_equal(read(None, name, kinds, "--iteration", number), want)
        run = ["run", "model.onnx", "--inputs", "in.json", "--iteration", number]
        onnxlab(*run, "-o", "out.json", "--save-inputs", "again.json", cwd=tmp_path)
        np.testing.assert_equal(load_json(tmp_path / "again.json"), [want])
        (iteration,) = RunResults.load(tmp_path / "out.json")["onnxlab"]
        for name, array in want.items():
            np.testing.assert_array_equal(iteration[f"{name}_out"], array, strict=True)
    read(None, "in.json", kinds)
    assert "iteration 1 of 3" in read.notes


def test_containers_in_json(tmp_path):
    number = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    types = {
        "s": helper.make_sequence_type_proto(number),
        "o": helper.make_optional_type_proto(number),
    }
    nodes = [helper.make_node("Identity", [name], [f"{name}2"]) for name in types]
    inputs = [helper.make_value_info(name, kind) for name, kind in types.items()]
    outputs = [onnx.ValueInfoProto(name=f"{name}2") for name in types]
    graph = helper.make_graph(nodes, "g", inputs, outputs)
    saved(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), tmp_path)
    (tmp_path / "in.json").write_text('{"s": [[1, 2], [3]], "o": null}')
    onnxlab("run", "model.onnx", "--inputs", "in.json", "-o", "out.json", "--plain", cwd=tmp_path)
    assert json.loads((tmp_path / "out.json").read_text()) == {"s2": [[1, 2], [3]], "o2": None}


def test_a_classifier_takes_a_map_and_gives_a_table(tmp_path):
    nodes = [
        helper.make_node("DictVectorizer", ["x"], ["v"], domain=ML, string_vocabulary=["a", "b"]),
        helper.make_node("ZipMap", ["v"], ["p"], domain=ML, classlabels_strings=["cat", "dog"]),
    ]
    kind = helper.make_map_type_proto(TensorProto.STRING, helper.make_tensor_type_proto(1, []))
    graph = helper.make_graph(
        nodes, "g", [helper.make_value_info("x", kind)], [onnx.ValueInfoProto(name="p")]
    )
    saved(helper.make_model(graph, opset_imports=[helper.make_opsetid(ML, 1)]), tmp_path)
    (tmp_path / "x.json").write_text('{"b": 0.75, "a": 1}')
    for name in ("p.csv", "p.json"):
        onnxlab("run", "model.onnx", "-i", "x.json", "-o", name, "--plain", cwd=tmp_path)
    assert (tmp_path / "p.csv").read_text() == '"p[cat]","p[dog]"\n1.0,0.75\n'
    assert json.loads((tmp_path / "p.json").read_text()) == {"p": [{"cat": 1, "dog": 0.75}]}


def test_raw_bytes(read):
    values = np.arange(12, dtype="f2")
    assert_same(read(values.tobytes(), "v.BIN", ("f2", ["n", 3])), values.reshape(4, 3), "f2")
    cube = ("f2", ["a", "b", "c"])
    got = read(values.tobytes(), "v.raw", cube, "--shape", "2x3x2")
    assert_same(got, values.reshape(2, 3, 2), "f2")
    assert "--shape" in read.refusal(values.tobytes(), "v.raw", cube)
    assert "takes 5 values, but 6 are given" in read.refusal(values.tobytes(), "v.bin", ("f4", [5]))
    assert "not a whole number of float32" in read.refusal(b"12345", "v.bin", ROWS)
    assert "turn the 2" in read.refusal(b"\1\2", "v.bin", ("?", [2]))
    assert "must end in .bin or .raw" in read.refusal(values.tobytes(), "v.xyz", ROWS)
    assert_same(read(b"\xff\xd8\xff\0", "v.bin", ("u1", [4])), [255, 216, 255, 0], "u1")


def test_typed_values(read):
    assert_same(read(None, "x=1,2,3", ROWS), [[1, 2, 3]], "f4")
    assert_same(read(None, "-1 nan .5", ROWS), [[-1, NAN, 0.5]], "f4")
    assert_same(read(None, "x=[[1,2],[3,4]]", ("i8", None)), [[1, 2], [3, 4]], "i8")
    assert_same(read(None, "x=true", ("?", [])), True, "?")
    assert_same(read(None, "x=a=b, see it.txt", ("O", [1])), ["a=b, see it.txt"], "O")
    assert_same(
        read("one, two \r\rthree\r\n \n", "s.txt", ("O", ["n"])), ["one, two", "three"], "O"
    )
    assert "-i x=1,2,z: 'z' is not a number" in read.refusal(None, "x=1,2,z", ROWS)
    for path in ("x=1.npy", "x=gone", "x=2024/data"):
        assert "No such file" in read.refusal(None, path, ROWS)
    assert "No such file" in read.refusal(None, "x=gone.txt", ("O", [1]))
    assert "--mean does not apply" in read.refusal(None, "x=1,2,3", ROWS, "--mean", "1")


def test_what_is_written_reads_back_exactly(read, tmp_path):
    bits = np.random.default_rng(3).integers(0, 2**64, (300, 2, 2), dtype="u8")
    values = {"f": bits.astype("u4").view("f4"), "d": bits.view("f8"), "i": bits.view("i8")}
    values |= {"h": bits.astype("u2").view("f2"), "u": bits, "b": bits[:, 0, 0] % 2 == 0}
    values["f"][0] = [[-0.0, INF], [-INF, 16777216]]
    np.savez(tmp_path / "in.npz", **values)
    model = saved(identity_model(values), tmp_path / "first")
    for name in ("out.csv", "out.tsv", "out.json"):
        onnxlab("run", model, "--inputs", "in.npz", "-o", name, "--plain", cwd=tmp_path)
        command = read.command(None, name, {f"{k}_out": v for k, v in values.items()}, [])
        onnxlab(*command, "-o", "back.npz", cwd=tmp_path)
        np.testing.assert_equal(list(np.load(tmp_path / "back.npz").values()), [*values.values()])
    lists = json.loads((tmp_path / "out.json").read_text())
    for name, want in values.items():
        assert_same(np.array(lists[f"{name}_out"], want.dtype), want, want.dtype)
    assert str(lists["f_out"][0][0][0]) == "-0.0"
    table = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1, usecols=range(4, 8))
    assert_same(table, values["d"].reshape(300, 4), "f8")


def test_csv_text_stays_text(tmp_path):
    words = np.array(["=1+1", " @SUM(A1)", "-2", '+a,"b"\nc', "plain"])
    np.savez(tmp_path / "in.npz", **{"=name": words, "n": np.float32([[-1.5, 2]])})
    model = saved(identity_model({"=name": ("O", [5]), "n": ("f4", [1, 2])}), tmp_path)
    onnxlab("run", model, "--inputs", "in.npz", "-o", "out.csv", cwd=tmp_path)
    rows = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert rows[:2] == [["'=name_out", "n_out[0]", "n_out[1]"], ["'=1+1", "-1.5", "2.0"]]
    assert [row[0] for row in rows[2:]] == ["' @SUM(A1)", "'-2", '\'+a,"b"\nc', "plain"]
    assert "must end in" in refusal("run", model, "--inputs", "in.npz", "-o", "a.png", cwd=tmp_path)


def test_floats_are_written_as_printf_would_with_the_fewest_digits(tmp_path):
    rng = np.random.default_rng(0)
    tens = np.float32(10.0 ** np.arange(-14, 11))
    edges = [tens, np.nextafter(tens, 0), np.nextafter(tens, INF), 2.0 ** np.arange(-45, 33)]
    short = rng.integers(-999, 999, 2000) * 10.0 ** rng.integers(-14, 8, 2000)
    x = np.float32(np.hstack([*edges, short, rng.normal(size=5000) * rng.choice(tens, 5000)]))
    np.save(tmp_path / "x.npy", x)
    model = saved(identity_model({"x": ("f4", ["n"])}), tmp_path)
    onnxlab("run", model, "-i", tmp_path / "x.npy", "-o", tmp_path / "y.csv")

    def shortest(number):
        whole_digits = len(str(int(abs(number)))) if abs(number) < 1e9 else 0
        texts = (f"{float(number):.{digits}g}" for digits in range(max(6, whole_digits), 10))
        return next(text for text in texts if np.float32(text) == number)

    written = (tmp_path / "y.csv").read_text().split()[1:]
    assert [text.removesuffix(".0") for text in written] == list(map(shortest, x))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-16", "\r\n"), ("utf-8-sig", "\r")])
def test_scripts_settings_and_profiles_as_windows_saves_them(tmp_path, encoding, newline):
    def run(*words):
        return onnxlab(*words, cwd=tmp_path).stdout

    def write(name, text):
        (tmp_path / name).write_text(text, encoding, newline=newline)

    write(
        "edit.txt",
        "# Builds it\nadd-input é float32[1,2]\nadd MatMul é [[1,2],[3,4]] -> y\nadd-output y",
    )
    run("edit", "-f", "edit.txt", "-o", "model.onnx")
    write("debug.txt", "run\nprint y[0,1]\n")
    assert "206" in run("debug", "model.onnx", "-i", "é=3,50", "--batch", "-x", "debug.txt")

    run("run", "model.onnx", "-i", "é=3,50", "-o", "test_data_set_0")
    run("run", "model.onnx", "-i", "é=3,51", "--save-inputs", "test_data_set_0")
    write("data.json", '{\n"atol": 5}')
    assert "1 passed" in run("test", ".")

    np.save(tmp_path / "x.npy", np.float32([[3, 50]]))
    run(
        "quantize", "model.onnx", "--calibrate", "x.npy", "--save-profile", "p.json", "-o", "a.onnx"
    )
    write("p.json", (tmp_path / "p.json").read_text("utf-8"))
    run("quantize", "model.onnx", "--calibrate", "p.json", "-o", "b.onnx")
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()

    (tmp_path / "old.txt").write_text("rename y ü", "cp1252")
    assert "Save the file as UTF-8" in refusal("edit", "model.onnx", "-f", "old.txt", cwd=tmp_path)
