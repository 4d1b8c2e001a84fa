"""Every command takes paths with spaces, accents and punctuation as it takes plain ones."""

import shutil
from pathlib import Path
from unicodedata import normalize

import onnx
import pytest

from harness import EXAMPLE, onnxlab, onnxlab_json
from reading import Reader

NAMES = {
    "spaces and accents": "mod\u00e8le e\u0301te\u0301 (2) \u65e5\u672c",
    "punctuation": "-a=b,c:d 'e' \"f\" $(g) #h %s;*[i]\\j",
}
# `@` is the name, and the folder has it too. After `--` come the operands.
COMMANDS = [
    "convert --weights external -o @.onnx -- plain.onnx",
    "info -- @.onnx",
    "check -- @.onnx",
    "run -i @.npy -o @.npz --save-inputs @.in -- @.onnx",
    "run -i image=@.npy -o @.csv -- @.onnx",
    "run --inputs @.in -o @.out -- @.onnx",
    "run --each @.samples -o @.each -- @.onnx",
    "run --backend ort -i @.npy -o @.ort.npy -- @.onnx",
    "bench --runs 1 -i @.npy -- @.onnx",
    "profile --runs 1 --trace @.json --csv @.nodes.csv -- @.onnx",
    "profile --runs 1 --backend ort -- @.onnx",
    "classify --labels @.labels --expected @.classes --list @.list -- @.onnx",
    "classify -- @.onnx @.jpg",
    "edit -f @.script -o @.edited.onnx -- @.onnx",
    "debug --batch -i @.npy -x @.script -- @.onnx",
    "optimize -i @.npy -o @.small.onnx -- @.onnx",
    "quantize --calibrate @.samples --save-profile @.profile.json -- @.onnx",
    "quantize --calibrate @.profile.json -o @.int8.onnx -- @.onnx",
    "extract --to probabilities -o @.part.onnx -- @.onnx",
    "merge --side-by-side -o @.both.onnx -- @.onnx @.edited.onnx",
    "diff -- @.onnx @.edited.onnx",
    "draw -o @.svg -- @.onnx",
    "compare -i @.npy -- @.onnx @.small.onnx",
    "compare -i @.npy --against @.npz -- @.onnx",
    "reduce -i @.npy -o @.case ./@.onnx -- test ! -f {}",
    "test -- @.case",
    "ops -o @.config -- @.onnx",
    "compile -o @.zip -- @.onnx",
    "compile -o @.bundle -- @.onnx",
]


def lay_out(folder, name):
    (folder / f"{name}.samples").mkdir(parents=True)
    copies = {"plain.onnx": "model.onnx", f"{name}.jpg": "seven.jpg"}
    copies |= dict.fromkeys([f"{name}.npy", f"{name}.samples/{name}.npy"], "image.npy")
    for copy, source in copies.items():
        shutil.copy(EXAMPLE / source, folder / copy)
    texts = {"labels": "\n".join("abcdefghij"), "classes": "h", "list": f"{name}.jpg"}
    for ending, text in (texts | {"script": "list"}).items():
        (folder / f"{name}.{ending}").write_text(text, "utf-8")


def results(tmp_path, name):
    folder = tmp_path / name
    lay_out(folder, name)
    failures = []
    for command in COMMANDS:
        words = [word.replace("@", name) for word in command.split()]
        done = onnxlab(*words, cwd=folder, env={"TMPDIR": str(folder)}, status=None)
        failures += [(command, done.stderr)] * (done.returncode != 0)
    assert not failures
    outputs = ["csv", "ort.npy", "out/output_0.pb", "onnx.data", "int8.onnx.data"]
    return [(folder / f"{name}.{ending}").read_bytes() for ending in outputs]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return results(tmp_path_factory.mktemp("plain"), "name")


@pytest.mark.slow
@pytest.mark.parametrize("kind", NAMES)
def test_every_command(tmp_path, plain, kind):
    assert results(tmp_path, NAMES[kind]) == plain
    onnx.load(tmp_path / NAMES[kind] / f"{NAMES[kind]}.int8.onnx")


# Unicode's own normalization is the oracle.
WORDS = ["héron", "Việt", "Ångström", "йод", "ᾅδης", "がぱ", "한글 가"]


@pytest.mark.parametrize(("on_disk", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accents_count_as_the_same_however_they_are_spelt(tmp_path, on_disk, typed):
    for word in WORDS:
        folder = tmp_path / "in" / normalize(on_disk, word)
        folder.mkdir(parents=True)
        shutil.copy(EXAMPLE / "image.npy", folder / f"{folder.name}.npy")
    texts = {"labels": [*WORDS, *"xyz"], "list": [f"in/{word}/{word}.npy,{word}" for word in WORDS]}
    for name, lines in texts.items():
        (tmp_path / name).write_text(normalize(typed, "\n".join(lines)), "utf-8")
    for words in "--list list", "in --expected list", "in --by-folder":
        command = "classify", EXAMPLE / "model.onnx", "--labels", "labels", *words.split()
        images = onnxlab_json(*command, cwd=tmp_path, status=None)["images"]
        found = {
            normalize("NFC", Path(one["file"]).stem): one["expected"]["class"] for one in images
        }
        assert found == {word: k for k, word in enumerate(WORDS)}

    inputs = {normalize(on_disk, word): ("i8", [1]) for word in WORDS}
    table = normalize(typed, ",".join(WORDS[::-1]) + "\n6,5,4,3,2,1,0\n")
    got = Reader(tmp_path)(table, "t.csv", inputs)
    assert [got[name].item() for name in inputs] == list(range(7))
