"""Writes docs/operators.md from the operators that a built onnxlab holds.

Usage: make_operator_table.py PROGRAM OUTPUT
"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

Version = dict[str, Any]

HEAD = """\
# Operators

`make operator-table` writes this page from the operators that the program holds. Its words are in
`scripts/make_operator_table.py`.

**Opsets** lists those in which an operator began or changed. A node has the meaning of the last
that is not after the model's opset. **Types** are those of the first input in the newest form, or
of the output where there is no input. *Floats* are float16, bfloat16, float32 and float64.
*Integers* have 8 to 64 bits, signed or not.

[Limits](limits.md) has the largest sizes. A node of any other operator still opens, shows and
saves, and runs if the model defines it as a function.
"""

INTRODUCTIONS = {
    "ai.onnx.ml": """\
Where the specification is vague, these follow ONNX Runtime, for which converters write:

- A lone score, as of a regressor with one target, is changed by no `post_transform` but `PROBIT`.
  `PROBIT` is an approximation, good to about three digits.
- Two classes may share one score `s`. With `LOGISTIC` they get its sigmoid and the rest. Otherwise
  the first gets `1 - s` in a linear model or in trees without negative votes, and `-s` in other
  trees or in a support vector machine without a transform.
- Linear models and support vector machines compute in float32. Trees compare exactly and add up in
  float64.
""",
    "com.microsoft": "These are the operators of ONNX Runtime that its tools write into models.\n",
}

NOTES = {
    "CastMap": "A key past `max_map` is refused",
    "DictVectorizer": "Keys outside the vocabulary are left out",
    "Einsum": "No intermediate result may have more than 10 axes",
    "LabelEncoder": "All NaNs are one key, and so are 0 and -0",
    "LayerNormalization": "The form of opset 1 is ONNX Runtime's own",
    "MeanVarianceNormalization": "The form of opset 1 was experimental",
    "Normalizer": "L1 sums absolute values, and L2 keeps signs",
    "RegexFullMatch": "Needs PCRE2",
    "SVMRegressor": "`post_transform` has no effect, as in ONNX Runtime",
    "ThresholdedRelu": "The form of opset 1 was experimental",
    "TreeEnsemble": "Up to 100 million nodes",
    "TreeEnsembleClassifier": "If both of two classes get votes, the label is the higher one's; "
    "ONNX Runtime gives 0 or 1 there",
    "com.microsoft.Attention": "No `do_rotary`",
    "com.microsoft.DynamicQuantizeLSTM": "Up to 24 sequences share the range of their state",
    "com.microsoft.GroupQueryAttention": "No `sliding_window_cache`, and no quantized cache",
    "com.microsoft.MatMulNBits": "No weights that are prepacked for a GPU",
    "com.microsoft.MultiHeadAttention": "No `cache_indirection`",
    "com.microsoft.RotaryEmbedding": "No `is_packed_batching`",
    "com.microsoft.Tokenizer": "Needs PCRE2. A match of no characters does not count",
}

GROUPS = {
    "floats": "float16 bfloat16 float32 float64",
    "integers": "int8 int16 int32 int64 uint8 uint16 uint32 uint64",
    "signed integers": "int8 int16 int32 int64",
    "unsigned integers": "uint8 uint16 uint32 uint64",
    "32- and 64-bit integers": "int32 int64 uint32 uint64",
    "complex": "complex64 complex128",
    "float8": "float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz",
    "4-bit integers": "int4 uint4",
    "2-bit integers": "int2 uint2",
}


def brief_types(version: Version, all_types: set[str]) -> str:
    left = set(version["tensors"])
    words = []
    if left == all_types:
        words, left = ["any"], set()
    for name, members in GROUPS.items():
        if left >= set(members.split()):
            words.append(name)
            left -= set(members.split())
    words += sorted(left)
    words += [kind for kind in ["sequences", "optionals", "maps"] if version[kind]]
    return ", ".join(words)


def row(name: str, domain: str, versions: list[Version], all_types: set[str]) -> str:
    versions = sorted(versions, key=lambda version: version["since"])
    notes = [NOTES.get(f"{domain}.{name}" if domain == "com.microsoft" else name, "")]
    if not all(version["runs"] for version in versions):
        notes = ["**Does not run**"]
    if not any(version["standard"] for version in versions) and domain == "ai.onnx":
        notes.append("Not in the specification")
    notes += [f"Deprecated in {version['since']}" for version in versions if version["deprecated"]]
    opsets = ", ".join(str(version["since"]) for version in versions)
    types = brief_types(versions[-1], all_types)
    return f"| {name} | {opsets} | {types} | {'. '.join(filter(None, notes))} |"


def page(program: str) -> str:
    listed: list[Version] = json.loads(subprocess.check_output([program, "registry"]))
    all_types = {name for version in listed for name in version["tensors"]}
    domains: dict[str, dict[str, list[Version]]] = defaultdict(lambda: defaultdict(list))
    for version in listed:
        if version["domain"] != "onnxlab":  # Only our own rewrites make these.
            domains[version["domain"]][version["name"]].append(version)
    lines = [HEAD]
    for domain, operators in sorted(domains.items()):
        running = sum(all(v["runs"] for v in versions) for versions in operators.values())
        share = f"{running} of {len(operators)}" if running < len(operators) else running
        lines += [f"## {domain} ({share})\n"]
        lines += [INTRODUCTIONS[domain]] if domain in INTRODUCTIONS else []
        lines += ["| Operator | Opsets | Types | Notes |", "|---|---|---|---|"]
        lines += [row(name, domain, operators[name], all_types) for name in sorted(operators)]
        lines += [""]
    return "\n".join(lines)


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(page(sys.argv[1]))
