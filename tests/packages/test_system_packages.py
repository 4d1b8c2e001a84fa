"""The .deb and `cmake --install`, each unpacked in a folder of its own. `make test-packages`."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from trying import check_program, output_of

from harness import BINARY, ROOT, onnxlab

DIGITS = "digits/model.onnx"


@pytest.fixture(scope="module")
def deb():
    version = onnxlab("--version").stdout.split()[1]
    (path,) = BINARY.parent.glob(f"onnxlab_{version}_*.deb")
    return path


@pytest.fixture(scope="module", params=["deb", "install"])
def prefix(request, deb, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "deb":
        output_of("dpkg-deb", "--extract", deb, folder)
    else:  # Moving it shows that it holds no path of its own.
        output_of("cmake", "--install", ROOT / "build/release", "--prefix", folder / "first")
        (folder / "first").rename(folder / "usr")
    return folder / "usr"


@pytest.fixture
def examples(prefix, tmp_path):
    return shutil.copytree(prefix / "share/doc/onnxlab/examples", tmp_path / "examples")


def test_the_deb_can_be_installed(deb):
    assert "Inst onnxlab" in output_of("apt-get", "install", "--simulate", "--reinstall", deb)
    assert "libmicrohttpd" in output_of("dpkg-deb", "--field", deb, "Depends")
    entries = [line.split() for line in output_of("dpkg-deb", "--contents", deb).splitlines()]
    for mode, owner, _, _, _, path, *_ in entries:
        assert owner == "root/root" and path.startswith("./usr/")
        assert mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"), path


IN_AN_OVERLAY = """
mount -t tmpfs none "$1"; cd "$1"; mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work none root
mount --rbind /dev root/dev; cp "$2" root/onnxlab.deb
chroot root env -i PATH=/usr/sbin:/usr/bin sh -ec "$3"
"""
INSTALLED = """
apt-get install --yes --reinstall /onnxlab.deb
cd /usr/share/doc/onnxlab/examples
onnxlab classify digits/model.onnx digits/seven.jpg
cc c/run.c $(pkg-config --cflags --libs onnxlab) -o /seven && /seven digits/model.onnx
[ ! -f /usr/include/onnx/onnxifi.h ] || echo '#include <onnx/onnxifi.h>
  int main(void) { void *ids[1]; size_t n = 1; return onnxGetBackendIDs(ids, &n) || n != 1; }' |
  { cc -xc - -lonnxifi -o /finds && /finds; }
cd /; apt-get remove --yes onnxlab
[ -z "$(find /usr/bin /usr/lib /usr/include /usr/share -maxdepth 2 -name '*onnxlab*')" ]
"""


def test_apt_installs_and_removes_the_deb(deb, tmp_path):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("an overlay of the system takes root's right to mount")
    words = ["unshare", "--mount", "sh", "-ec", IN_AN_OVERLAY, "sh", tmp_path, deb, INSTALLED]
    assert "It is a 7" in output_of(*words)


def test_the_program_works(prefix, tmp_path):
    check_program(prefix / "bin/onnxlab", tmp_path)


def test_nothing_leads_back_to_the_checkout(prefix):
    for path in [prefix / "bin/onnxlab", *prefix.glob("lib/**/*.so*")]:
        assert "PATH)" not in output_of("readelf", "--dynamic", path)
    for path in [*prefix.glob("lib/**/*.cmake"), *prefix.glob("lib/**/*.pc")]:
        assert str(ROOT) not in path.read_text()


@pytest.mark.parametrize("library", ["onnxlab", "static"])
def test_find_package(prefix, examples, library):
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DLIBRARY=onnxlab::{library}"]
    output_of("cmake", "-S", "c", "-B", "built", "-G", "Ninja", *settings, cwd=examples)
    output_of("cmake", "--build", "built", cwd=examples)
    assert "It is a 7" in output_of(examples / "built/run", examples / DIGITS)
    needs = output_of("readelf", "--dynamic", examples / "built/run")
    assert ("libonnxlab.so.1" in needs) == (library == "onnxlab")


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(prefix, examples, static):
    env = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = output_of(
        "pkg-config", "--cflags", "--libs", *["--static"] * static, "onnxlab", env=env
    )
    if static:
        flags = flags.replace("-lonnxlab", "-l:libonnxlab.a")
    else:
        env["LD_LIBRARY_PATH"] = str(prefix / "lib")
    strict = ["-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    output_of("cc", *strict, "c/run.c", *flags.split(), "-o", "run", cwd=examples)
    assert "It is a 7" in output_of(examples / "run", examples / DIGITS, env=env)


def test_the_man_page_has_every_command_and_option(prefix):
    (page,) = prefix.glob("share/man/man1/onnxlab.1*")
    source = output_of("gzip", "-dcf", page)
    words = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n"]
    shown = subprocess.run(words, input=source, capture_output=True, text=True, check=True)
    assert not shown.stderr
    for command in re.findall(r"^  (\w+)  +[A-Z]", onnxlab("--help").stdout, re.MULTILINE):
        assert f"   onnxlab {command}" in shown.stdout
        options = re.findall(r"--[a-z][\w-]+", onnxlab(command, "--help").stdout)
        assert [option for option in options if option not in shown.stdout] == []


COMPLETED = {
    "onnxlab quan": "quantize",
    "onnxlab run --all-v": "--all-values",
    "onnxlab run --layout nh": "nhwc",
    "onnxlab run digits/mod": "model.onnx",
    "onnxlab run m.onnx -i digits/sev": "seven.jpg",
}


def test_bash_finds_its_completions(prefix):
    script = prefix / "share/bash-completion/completions/onnxlab"
    assert "_onnxlab" in output_of("bash", "-c", '. "$0"; complete -p onnxlab', script)


def test_fish_completes(prefix, examples):
    script = prefix / "share/fish/vendor_completions.d/onnxlab.fish"
    for line, want in COMPLETED.items():
        command = f"source {script}; complete --do-complete '{line}'"
        assert want in output_of("fish", "--no-config", "-c", command, cwd=examples)


def test_zsh_completes(prefix, examples):
    (script,) = prefix.glob("share/zsh/*/_onnxlab")
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    env = os.environ | {"TERM": "dumb"}

    def expect(typed, want):
        os.write(ours, typed.encode())
        seen = b""
        while want.encode() not in re.sub(rb".\x08", b"", seen):
            assert select.select([ours], [], [], 30)[0], seen
            seen += os.read(ours, 4096)

    with subprocess.Popen(
        ["zsh", "-fi"], cwd=examples, env=env, start_new_session=True, **streams
    ) as shell:
        try:
            setup = f"fpath=({script.parent} $fpath); autoload compinit; compinit -uD"
            expect(f'{setup}; onnxlab() {{ print -r "<$@>" }}; echo $((6*7))!\n', "42!")
            for line, want in COMPLETED.items():
                expect(f"{line}\t\n", f"{want}>")
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)
