"""Checks that each folder of src/ includes only from the layers below it.

Usage: check_layers.py [SRC]
"""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first, as in docs/architecture.md.
LAYERS = (
    "kernels", "base", "graph", "formats", "ops", "passes", "lower", "engine", "host", "emit",
    "backends", "tools", "workspace", "apps",
)  # fmt: skip

# Kernels are copied into standalone bundles, for targets that may have no C library to speak of.
KERNEL_HEADERS = {
    "float.h", "limits.h", "stdalign.h", "stdbool.h", "stddef.h", "stdint.h", "string.h",
    "arm_neon.h", "immintrin.h", "wasm_simd128.h", "onnxlab/dtype.h",
}  # fmt: skip

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def fault_of(source: Path, file: Path, quoted: bool, header: str) -> str | None:
    layer = file.parts[0]
    beside = quoted and (source / file.parent / header).exists()
    target = posixpath.normpath(file.parent / header if beside else header).split("/")[0]
    if target in LAYERS:
        if LAYERS.index(target) > LAYERS.index(layer):
            return f"{layer} may not include {header}, since {target} is built on it"
    elif layer == "kernels" and header not in KERNEL_HEADERS:
        return f"kernels are freestanding, and may not include {header}"
    return None


def faults(source: Path) -> Iterator[str]:
    for path in sorted(source.rglob("*")):
        if path.suffix not in (".c", ".h", ".inc"):
            continue
        file = path.relative_to(source)
        if file.parts[0] not in LAYERS:
            yield f"{path}: it is in no layer; add its folder to LAYERS in {Path(__file__).name}"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            match = INCLUDE.match(line)
            if match and (fault := fault_of(source, file, match[1] == '"', match[2])):
                yield f"{path}:{number}: {fault}"


def main() -> None:
    source = Path(sys.argv[1] if len(sys.argv) > 1 else "src")
    if not source.is_dir():
        sys.exit(f"{source} is not a folder")
    sys.exit("\n".join(faults(source)) or 0)


if __name__ == "__main__":
    main()
