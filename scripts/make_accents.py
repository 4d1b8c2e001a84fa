"""Writes src/formats/accents.inc from Python's copy of the Unicode character database."""

import unicodedata
from collections import defaultdict
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "src/formats/accents.inc"
MARKS = [*range(0x300, 0x370), 0x3099, 0x309A]  # Of Latin, Greek and Cyrillic; of kana.


def main() -> None:
    pairs: dict[int, str] = defaultdict(str)
    for whole in map(chr, range(0x10000)):
        parts = unicodedata.decomposition(whole).split()
        if len(parts) == 2 and "<" not in parts[0] and unicodedata.is_normalized("NFC", whole):
            pairs[int(parts[1], 16)] += chr(int(parts[0], 16)) + whole
    lines = ["/* Made by scripts/make_accents.py from the Unicode character database. */"]
    lines += [f'{{{mark:#x}, u"{pairs[mark]}"}},' for mark in MARKS if mark in pairs]
    TABLE.write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()
