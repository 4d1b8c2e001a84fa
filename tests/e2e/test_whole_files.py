"""Each kind of save, on a full disk and when killed: the old file or the new one is whole.

test_saving.py has the same for the side files of a model.
"""

import os
import resource
import shutil
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from graph_text import parsed
from harness import BINARY, EXAMPLE, IS_SANITIZED, onnxlab, refusal
from test_saving import can_trace

# Each writes to the folder `out`. The outputs grow, so that a disk can fill up between two files.
MODEL = """g (float[1, 4] x) => (float[1, 4] y, float[500, 4] z)
    <float[4, 4] w = {%s}, int64[2] size = {500, 4}> { y = MatMul(x, w) z = Expand(y, size) }"""
RUN = "run model.onnx -i x.npy"
SAVES = {
    "npz": f"{RUN} -o out/y.npz",
    "json": f"{RUN} -o out/y.json",
    "csv": f"{RUN} -o out/y.csv",
    "npy": f"{RUN} --save-inputs out/x.npy",
    "pb": f"{RUN} --save-inputs out/x.pb",
    "folder": f"{RUN} -o out",
    "new folder": f"{RUN} -o out/new",
    "each": "run model.onnx --each samples -o out",
    "trace": "profile model.onnx -i x.npy --runs 1 --trace out/trace.json",
    "report": "profile model.onnx -i x.npy --runs 1 --csv out/nodes.csv",
    "calibration": "quantize model.onnx --calibrate samples --save-profile out/profile.json",
    "drawing": "draw model.onnx -o out/graph.svg",
    "config": "ops model.onnx -o out/ops.config",
    "bundle": "compile model.onnx -i x.npy -o out",
    "zip": "compile model.onnx -i x.npy -o out/bundle.zip",
    "case": "reduce model.onnx -i x.npy -o out -- false {}",
    "weights": "edit model.onnx -f export.txt",
    "value": "debug model.onnx -i x.npy --batch -x dump.txt",
}


def lay_out(folder, version):
    weights = ", ".join(str(version * k) for k in range(16))
    onnx.save(parsed(MODEL % weights), folder / "model.onnx")
    for name in "samples", "out":
        (folder / name).mkdir(exist_ok=True)
    for name in "x.npy", "samples/x.npy":
        np.save(folder / name, np.full((1, 4), version, np.float32))
    (folder / "export.txt").write_text("export out/w.npz w")
    (folder / "dump.txt").write_text("run\ndump z out/z.npy")


def files_in(folder):
    """By name, and without the times that a zip holds."""

    def contents(path):
        if path.suffix not in (".zip", ".npz") or path.name.startswith("."):
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            return [archive.read(name) for name in archive.namelist()]

    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): contents(path) for path in paths}


def with_room(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("kind", SAVES)
def test_a_full_disk_changes_nothing(tmp_path, kind):
    words, out = SAVES[kind].split(), tmp_path / "out"
    lay_out(tmp_path, 1)
    onnxlab(*words, cwd=tmp_path)
    sizes = [path.stat().st_size for path in out.rglob("*") if path.is_file()]
    if kind == "new folder":
        shutil.rmtree(out / "new")
    old, names = files_in(out), sorted(out.rglob("*"))
    lay_out(tmp_path, 2)
    # Of a bundle, the largest files stay the same, and so are not written.
    for room in [0, 1000 if kind == "bundle" else max(sizes) // 2]:
        message = refusal(*words, cwd=tmp_path, preexec_fn=with_room(room))
        assert "cannot write" in message and "too large" in message and ".onnxlab-" not in message
        assert (files_in(out), sorted(out.rglob("*"))) == (old, names)


def stopped_at(words, folder, calls, signal, step):
    """False once the program makes fewer of those calls."""
    trace = ["strace", "-o", "log", "-e", f"inject={calls}:signal={signal}:when={step}"]
    done = subprocess.run([*trace, BINARY, *words], cwd=folder, capture_output=True)
    return done.returncode != 0


@pytest.mark.skipif(IS_SANITIZED or not can_trace(), reason="needs strace, and no sanitizer")
@pytest.mark.parametrize("kind", ["npz", "csv", "folder", "bundle"])
@pytest.mark.parametrize(
    "calls, signal", [("write", "KILL"), ("/^rename", "KILL"), ("/^rename", "TERM")]
)
def test_a_killed_save_leaves_whole_files_and_the_next_one_tidies_up(tmp_path, kind, calls, signal):
    words, out = SAVES[kind].split(), tmp_path / "out"
    versions = []
    for version in 1, 2:
        lay_out(tmp_path, version)
        onnxlab(*words, cwd=tmp_path)
        versions.append(files_in(out))
    for step in range(1, 40):
        lay_out(tmp_path, 1)
        onnxlab(*words, cwd=tmp_path)
        assert files_in(out) == versions[0]
        assert not list(out.rglob(".onnxlab-*"))
        lay_out(tmp_path, 2)
        if not stopped_at(words, tmp_path, calls, signal, step):
            break
        left = files_in(out)
        olds, news = ({n for n in v if n[0] != "." and left[n] == v[n]} for v in versions)
        assert olds | news == {name for name in versions[0] if name[0] != "."}
        if (calls, signal) != ("/^rename", "KILL"):
            assert olds >= news or news >= olds
    assert step > 1


def test_saves_to_one_folder_at_the_same_time_do_not_mix(tmp_path):
    lay_out(tmp_path, 1)

    def save(k):
        path = f"out/{k}.npz" if k % 2 else f"out/{k}"
        onnxlab("run", "model.onnx", "-i", f"x={k},0,0,0", "-o", path, cwd=tmp_path)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(save, range(32)))
    assert len(os.listdir(tmp_path / "out")) == 32
    for k in range(0, 32, 2):
        odd = np.load(tmp_path / f"out/{k + 1}.npz")["y"]
        even = onnx.numpy_helper.to_array(onnx.load_tensor(tmp_path / f"out/{k}/output_0.pb"))
        assert (even[0, 1], odd[0, 1]) == (k, k + 1)


def test_a_link_is_followed_only_where_it_is_named(tmp_path):
    lay_out(tmp_path, 1)
    for kind, name in {"folder": "output_0.pb", "npz": "y.npz"}.items():
        (tmp_path / "target").write_bytes(b"old")
        (tmp_path / "out" / name).symlink_to("../target")
        onnxlab(*SAVES[kind].split(), cwd=tmp_path)
        assert (tmp_path / "out" / name).is_symlink() == (kind == "npz")
        assert ((tmp_path / "target").read_bytes() == b"old") == (kind == "folder")


def test_a_replaced_file_stays_private(tmp_path):
    lay_out(tmp_path, 1)
    for kind, name in {"npz": "y.npz", "folder": "output_0.pb"}.items():
        (tmp_path / "out" / name).touch(0o600)
        onnxlab(*SAVES[kind].split(), cwd=tmp_path)
        assert (tmp_path / "out" / name).stat().st_mode & 0o777 == 0o600


def test_an_option_that_lacks_its_file_does_not_take_the_first_picture(tmp_path):
    pictures = [shutil.copy(EXAMPLE / "seven.jpg", tmp_path / f"{k}.jpg") for k in range(2)]
    assert "names a file to write" in refusal(
        "classify", EXAMPLE / "model.onnx", "--trace", *pictures
    )
    assert pictures[0].read_bytes() == pictures[1].read_bytes()


PRINTERS = ["info model.onnx", "info model.onnx --json", RUN, "ops model.onnx", "--help"]
PRINTERS += ["edit model.onnx -e list", "completions bash"]


@pytest.mark.parametrize("command", PRINTERS)
def test_output_that_cannot_be_printed_is_a_failure(tmp_path, command):
    lay_out(tmp_path, 1)

    def fill():
        os.dup2(os.open(tmp_path / "printed", os.O_WRONLY | os.O_CREAT), 1)
        with_room(0)()

    for spoil in fill, lambda: os.close(1):
        assert "standard output" in refusal(*command.split(), cwd=tmp_path, preexec_fn=spoil)


def test_what_is_printed_to_a_closed_stream_does_not_end_up_in_a_file(tmp_path):
    trace = tmp_path / "trace.json"
    words = "classify", EXAMPLE / "model.onnx", EXAMPLE / "seven.jpg", "--trace", trace
    for stream in 1, 2:
        onnxlab(*words, status=None, preexec_fn=lambda stream=stream: os.close(stream))
        assert "seven.jpg:" not in trace.read_text() and "onnxlab: " not in trace.read_text()
        assert trace.read_text()[0] in "[{"


def large_model(value):
    """Its weight fills several pages."""
    model = parsed("g (float[1] x) => (float[8192] y) { y = Mul(x, w) }")
    weight = onnx.numpy_helper.from_array(np.full(8192, value, np.float32), "w")
    model.graph.initializer.append(weight)
    return model.SerializeToString()


@pytest.mark.parametrize("contents", [b"", large_model(3)], ids=["cut short", "same size"])
def test_a_model_that_is_written_over_in_use_gives_an_error(tmp_path, contents):
    path = tmp_path / "model.onnx"
    path.write_bytes(large_model(2))
    os.utime(path, (0, 0))
    # The program waits in the middle of this, until all of it has been read.
    talk = ["-e", "help"] * 300
    command = [BINARY, "edit", path, *talk, "-e", "run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        path.write_bytes(contents)
        assert b"was written over while it was in use" in process.communicate()[1]
    assert process.returncode == 2


def test_the_debugger_keeps_its_model_when_the_file_is_written_over(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(large_model(2))
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    command = [BINARY, "debug", path, "-i", "x=21", "-ex", "print x"]
    with subprocess.Popen(command, text=True, **pipes) as process:
        assert process.stdout.readline()
        path.write_bytes(b"")
        assert "42" in process.communicate("run\nprint y[8191]\n")[0]
    assert process.returncode == 0
