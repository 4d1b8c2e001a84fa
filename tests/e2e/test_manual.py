"""The manual and the help, followed to the letter in a stand-in for a fresh checkout."""

import functools
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from harness import BINARY, ROOT, onnxlab
from manual import FENCED, PAGES, blocks_of, checked, commands_of, shows
from readers_files import FOR_HELP, FOR_PAGES

SHELL = ["bash", "-ec"]
COMMANDS = re.findall(r"^  (\w+)  +[A-Z]", onnxlab("--help").stdout, re.MULTILINE)

# Commands that are not run, by a pattern. Their options and targets are still looked up.
NOT_RUN = {
    r"^sh scripts/setup|^make setup|/bin/activate|^pip install": "installs",
    r"^make (run|site|fuzz|bench|distribution|python|wheel)\b|^cmake ": "is a long build",
    r"--abi onnx-mlir|--library net/": "is a long build, which test_compiled_backend.py makes",
    r"xcframework": "needs a Mac or LLVM's tools; `make test-apple` has those",
    r"^make -C (kws|examples/firmware)": "needs the cross tools of `make test-firmware`",
    r"^ssh |http\.server|^\./build\.sh": "needs another machine, or a build that is not made",
    r"train\.py": "trains for minutes",
    r"on_dask\.py": "starts a cluster, as test_python_tools.py does",
}
# Blocks that are not run, by how they start.
NOT_A_PROGRAM = {
    "import digits": "Swift for iOS",
    "0 1 1 0": "typed into the page by web/tests/firstNetwork.ts",
    "my_test/": "a folder's layout",
    "Digits/": "a folder's layout",
    '{"version": 1, "graphs"': "a format",
    "Cross-Origin-": "headers",
    "toolkit.html?": "an address",
    "await page.goto": "for a site of the reader's",
    "unsupported operators": "printed by a reduced runtime, in `make test-reduced`",
    "struct onnxifi_library": "needs ONNX's loader, which not every system packages",
    "struct oxl_weight_reader_v1": "a declaration",
}
LARGE_JOB = ROOT / "docs/operate-on-a-language-model.md"  # test_jobs.py follows and measures it.


def name_of(page):
    return str(page.relative_to(ROOT))


def is_run(command):
    return not any(re.search(pattern, command) for pattern in NOT_RUN)


def is_program(block):
    return not block.text.startswith(tuple(NOT_A_PROGRAM))


class Checkout:
    """As `make distribution python` leaves it, with the PATH that the README sets."""

    def __init__(self, folder):
        self.folder, built = folder, BINARY.parent
        for name in "examples", "include":
            shutil.copytree(ROOT / name, folder / name)
        (folder / "src").symlink_to(ROOT / "src")
        (folder / "build").mkdir()
        (folder / "build/onnxlab").symlink_to(BINARY)
        (folder / "build/python").symlink_to(built / "python")
        (folder / "build/release").symlink_to(built / "release" if built.name == "build" else built)
        path = f"{folder / 'build'}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.env = {**os.environ, "PATH": path, "BROWSER": "true", "PYTHONPATH": "build/python"}

    def run(self, command, typed=""):
        if re.match(r"onnxlab open\b", command):
            return self.visit(command)
        options = {"cwd": self.folder, "env": self.env, "capture_output": True, "text": True}
        done = subprocess.run([*SHELL, checked(command)], input=typed, timeout=600, **options)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        assert "onnxlab: warning" not in done.stderr or "broken.onnx" in command, done.stderr
        return done.stdout

    def visit(self, command):
        """Loads the workbench's page, and ends the program."""
        options = {"cwd": self.folder, "env": self.env, "stdout": subprocess.PIPE, "text": True}
        on_a_free_port = f"exec {command.partition('#')[0]} --port 0"
        with subprocess.Popen([*SHELL, on_a_free_port], **options) as server:
            try:
                address = re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                with direct.open(address) as reply:
                    assert b"<html" in reply.read()
            finally:
                server.terminate()
                server.communicate()
        return ""

    def follow(self, page):
        script = ""
        for block in filter(is_program, blocks_of(page)):
            printed = ""
            if block.language == "sh":
                printed = "".join(map(self.run, filter(is_run, commands_of(block))))
            elif block.language == "console":
                command, *lines = block.text.removeprefix("$ ").splitlines(keepends=True)
                typed = [line.split(" ", 1)[1] for line in lines if line.startswith("(onnxlab) ")]
                block.output = "".join(line for line in lines if not line.startswith("(onnxlab) "))
                printed = self.run(command, "".join(typed))
            elif block.language == "c":  # A first line such as `/* main.c */` names its file.
                named = re.match(r"/\* (\w+\.c) \*/", block.text)
                (self.folder / (named[1] if named else "part.c")).write_text(block.text)
                if not named:
                    self.run("cc -std=c11 -Wall -Werror -fsyntax-only -Iinclude -Isrc part.c")
            else:
                assert block.language == "python", f"neither run nor listed:\n{block.text}"
                script += block.text
            assert block.output is None or shows(block.output, printed), block.text + printed
        if script:
            self.run("python3 -", script)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if page != LARGE_JOB], ids=name_of)
def test_a_page_can_be_followed(page, tmp_path):
    if page.stem in FOR_PAGES:
        FOR_PAGES[page.stem](tmp_path)
    Checkout(tmp_path).follow(page)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_examples_of_the_help_work(command, tmp_path):
    if command in FOR_HELP:
        FOR_HELP[command](tmp_path)
    checkout = Checkout(tmp_path)
    for line in help_of(command).split("Example:\n")[1].splitlines():
        differs = re.search(r"(compare original|diff before)\.onnx", line)
        checkout.run(line.strip() + (" # status 1" if differs else ""))
        shutil.rmtree(tmp_path / "case", ignore_errors=True)


@functools.cache
def help_of(command):
    return onnxlab(*command.split(), "--help").stdout


def prose_of(page):
    return FENCED.sub("", page.read_text())


def spans_of(page):
    return re.findall(r"`([^`]+)`", prose_of(page))


def all_commands(page):
    return [c for block in blocks_of(page) if block.language == "sh" for c in commands_of(block)]


def test_all_that_is_listed_as_not_run_is_in_the_manual():
    commands = [command for page in PAGES for command in all_commands(page)]
    assert [p for p in NOT_RUN if not any(re.search(p, command) for command in commands)] == []
    texts = [block.text for page in PAGES for block in blocks_of(page)]
    assert [start for start in NOT_A_PROGRAM if not any(t.startswith(start) for t in texts)] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_options_targets_and_files_that_a_page_names_exist(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    targets += ["check", "size", "glow"]  # Those of a bundle.
    for text in all_commands(page) + spans_of(page):
        if used := re.match(r"(?:build/)?onnxlab ([a-z]+)\b([^#\n]*)", text):
            options = re.findall(r" (--[a-z0-9-]+)", re.sub(r"'.*?'", "", used[2]))
            assert set(options) <= set(re.findall(r"--[a-z0-9-]+", help_of(used[1]))), text
        elif used := re.match(r"(?:sudo )?make((?: [a-z][a-z0-9-]*)+)", text):
            assert set(used[1].split()) <= set(targets), text
        elif re.fullmatch(r"(bench|cmake|docs|examples|scripts|src|tests|web)/[\w./*-]*", text):
            assert list(ROOT.glob(text.rstrip("/"))), text


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def links_of(page):
    """Each as a file, and an anchor or ""."""
    found = re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors_of(target), f"{target}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in links_of(ROOT / "README.md")}


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [
        ("3 nodes\nmax 0.5001\ndone", True),
        ("...\nmax  0.5\n...", True),
        ("4 nodes\n...", False),
        ("...\nmax 0.52\n...", False),
        ("...\nmin 0.5\n...", False),
        ("3 nodes\ndone", False),
        ("3 nodes", False),
    ],
)
def test_shown_output_is_held_to_the_printed(shown, is_right):
    assert shows(shown, "3 nodes\n\nmax 0.5\ndone\n") == is_right
