"""Fuzzes one target after another, and tells what was found. `make fuzz` builds and calls it."""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGETS = re.findall(r'\{"([\w-]+)", fuzz_', (HERE / "targets.c").read_text())
FLAGS = [
    "-max_len=32768",
    "-mutate_depth=3",
    "-rss_limit_mb=3000",
    "-print_final_stats=1",
    "-print_funcs=0",
    "-detect_leaks=0",  # The allocator in main.c counts, and LeakSanitizer looks once at the end.
    "-entropic=0",  # With this many edges, its bookkeeping takes up to 95% of the time.
]


def seconds_used():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(program, target, seconds, folder, files):
    """Gives whether nothing was found."""
    corpus, findings = folder / "corpus" / target, folder / "findings" / target
    findings.mkdir(parents=True, exist_ok=True)
    before = seconds_used()
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        env = {
            **os.environ,
            **dict.fromkeys(["HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_STATE_HOME"], scratch),
            "FUZZ_TARGET": target,
            "FUZZ_SECONDS": str(seconds),
            "ASAN_OPTIONS": "halt_on_error=0:allocator_may_return_null=1:quarantine_size_mb=32",
            "UBSAN_OPTIONS": "print_stacktrace=1:print_summary=1",
        }
        with (findings / "log.txt").open("wb") as log:
            words = [program, *FLAGS, *(files or [corpus])]
            status = subprocess.run(words, cwd=scratch, env=env, stderr=log).returncode
        for pattern in "finding-*", "crash-*", "oom-*", "timeout-*":
            for path in Path(scratch).glob(pattern):
                shutil.copy(path, findings)
    text = (findings / "log.txt").read_text(errors="replace")
    found = re.findall(r"^FINDING (.*)", text, re.MULTILINE)
    runs, edges = (re.findall(r"^#(\d+)\s.* cov: (\d+)", text, re.MULTILINE) or [(0, 0)])[-1]
    spent = seconds_used() - before
    print(f"{target}: {spent:.0f} CPU-seconds, {runs} inputs, {edges} edges, {len(found)} findings")
    for line in found[:40]:
        print(f"  {line[:240]}")
    if found or status:
        print(f"  Exit status {status}. The inputs and the log are in {findings}")
    return not found and not status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"Of {', '.join(TARGETS)}; all if none")
    parser.add_argument("--minutes", type=float, default=1, help="Of the processor, for each")
    parser.add_argument("--program", type=Path, default="build/fuzz/fuzzer")
    parser.add_argument("--folder", type=Path, default="build/fuzz", help="For corpus and findings")
    parser.add_argument("--replay", type=Path, nargs="+", default=[], help="Runs only these inputs")
    given = parser.parse_args()
    if unknown := set(given.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}; there are {', '.join(TARGETS)}")
    folder, files = given.folder.resolve(), [path.resolve() for path in given.replay]
    if not (folder / "corpus").exists():
        subprocess.run([sys.executable, HERE / "seeds.py", folder / "seeds"], check=True)
        (folder / "seeds").rename(folder / "corpus")
    seconds = max(1, round(60 * given.minutes))
    results = [
        fuzz(given.program.resolve(), target, seconds, folder, files)
        for target in given.targets or TARGETS
    ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
