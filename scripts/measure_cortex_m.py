"""Measures the kernels' code and stack on a Cortex-M4, for the report of `onnxlab compile`.

Usage: measure_cortex_m.py OUTPUT

Each kernel is linked by itself. Code is then grouped by the kernels that need it, so that what
several share is counted once.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GCC = (
    "arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-std=c11", "-Os",
    "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-ffunction-sections",
    "-fdata-sections", "-Wno-psabi", "-DOXL_SMALL", f"-I{ROOT}/src", f"-I{ROOT}/include",
)  # fmt: skip
LIBRARY_STACK = 48  # What a function of libgcc or the C library may take.
KEPT_SECTION = re.compile(r"^ (\.(?:text|rodata)\S*)\s+0x\w+\s+(0x\w+) (\S+)$", re.MULTILINE)
FUNCTION = re.compile(r'node: \{ title: "([^"]+)" label: "[^"]*?\\n(\d+) bytes')
CALL = re.compile(r'edge: \{ sourcename: "([^"]+)" targetname: "([^"]+)"')


class Build:
    """The kernels, with the formula instructions of a mask for float32."""

    def __init__(self, folder: Path, sources: list[Path], opcodes: int) -> None:
        self.folder = folder
        folder.mkdir()
        trimming = [
            f"-DOXL_USED_OPCODES(compute)=((compute) == 1 ? {opcodes}ULL : 0)",
            "-DOXL_USED_CONVERSIONS(X)=",
        ]
        command = [*GCC, *trimming, "-fcallgraph-info=su", "-c", *map(str, sources)]
        subprocess.run(command, cwd=folder, check=True)
        graph = "".join(path.read_text() for path in folder.glob("*.ci"))
        self.frames = {name: int(size) for name, size in FUNCTION.findall(graph)}
        self.callees: dict[str, set[str]] = defaultdict(set)
        for caller, callee in CALL.findall(graph):
            self.callees[caller].add(callee)

    def sections(self, entry: str) -> dict[tuple[str, str], int]:
        """The size of each that the entry point needs, by file and name."""
        objects = sorted(path.name for path in self.folder.glob("*.o"))
        options = ["-nostartfiles", "--specs=nano.specs", f"-Wl,--gc-sections,-Map=map,-e,{entry}"]
        subprocess.run([*GCC, *objects, *options, "-lm"], cwd=self.folder, check=True)
        kept = (self.folder / "map").read_text().partition("Linker script and memory map")[2]
        return {(file, name): int(size, 16) for name, size, file in KEPT_SECTION.findall(kept)}

    def stack(self, entry: str, sections: dict[tuple[str, str], int]) -> int:
        """A call through a pointer may reach any function that nothing calls by name."""

        def is_linked(function: str) -> bool:
            path, _, name = function.rpartition(":")
            return any(
                section == f".text.{name}" and (not path or file == f"{Path(path).stem}.o")
                for file, section in sections
            )

        linked = set(filter(is_linked, self.frames))
        pointed_to = linked - {entry} - {each for caller in linked for each in self.callees[caller]}

        def depth(function: str, above: frozenset[str]) -> int:
            callees = self.callees[function]
            if "__indirect_call" in callees:
                callees = callees | pointed_to
            below = [depth(each, above | {function}) for each in callees - above - {function}]
            return self.frames.get(function, LIBRARY_STACK) + max(below, default=0)

        return depth(entry, frozenset())


def measure_kernels(folder: Path) -> list[str]:
    sources = sorted(ROOT.glob("src/kernels/*/*.c"))
    builds = [Build(folder / str(mask), sources, mask) for mask in (0, 1)]
    names = sorted(
        match[1]
        for function in builds[0].frames
        if (match := re.fullmatch(r"oxl_(\w+)_portable", function))
        if any(f"oxl_kernel_{match[1]}\0".encode() in o.read_bytes() for o in folder.glob("0/*.o"))
    )
    code: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    stack: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for column, build in enumerate(builds):
        users: dict[tuple[tuple[str, str], int], list[str]] = defaultdict(list)
        for name in names:
            sections = build.sections(f"oxl_{name}_portable")
            stack[name][column] = build.stack(f"oxl_{name}_portable", sections)
            for section in sections.items():
                users[section].append(name)
        for (_, size), sharing in users.items():
            code[" ".join(sharing)][column] += size
    rows = []
    for kernels in sorted(code):
        lines = textwrap.wrap(kernels, 60, drop_whitespace=False)
        text = "\n  ".join(f'"{line}"' for line in lines)
        sizes = (f"{{{a}, {b}}}" for a, b in (code[kernels], stack[kernels]))
        rows.append(f"KERNELS({text}, {', '.join(sizes)})")
    return rows


def measure_opcodes(folder: Path) -> list[str]:
    opcodes = re.findall(r"X\((OXL_\w+)\)", (ROOT / "src/kernels/opcodes.h").read_text())
    sources = [ROOT / "src/kernels/vector/apply_f32.c"]
    entry, sizes = "oxl_apply_f32_portable", []
    for number, opcode in enumerate(opcodes):
        build = Build(folder / opcode, sources, 1 | 1 << number)
        for callee in (folder / "0/math64.o", folder / "0/trigonometry64.o"):
            shutil.copy(callee, build.folder)
        sections = build.sections(entry)
        sizes.append((sum(sections.values()), build.stack(entry, sections)))
    return [
        f"OPCODE({opcode}, {max(0, code - sizes[0][0])}, {max(0, stack - sizes[0][1])})"
        for opcode, (code, stack) in zip(opcodes, sizes, strict=True)
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = measure_kernels(Path(folder)) + measure_opcodes(Path(folder))
    heading = "/* Written by scripts/measure_cortex_m.py: run `make firmware-sizes`. */"
    Path(sys.argv[1]).write_text("\n".join([heading, *rows, ""]))


if __name__ == "__main__":
    main()
