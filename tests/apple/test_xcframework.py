"""An XCFramework, built with clang and read with LLVM's tools. `make test-apple` runs this."""

import plistlib
import re
import subprocess

import numpy as np
import pytest
from onnx import helper

from harness import EXAMPLE, IS_EMULATED, make_model, onnxlab, run_ort, saved

SLICES = {  # Identifier: architectures, variant, platform in LC_BUILD_VERSION, end of the triple.
    "ios-arm64": (["arm64"], None, "ios", ""),
    "ios-arm64_x86_64-simulator": (["arm64", "x86_64"], "simulator", "iossimulator", "-simulator"),
    "ios-arm64_x86_64-maccatalyst": (["arm64", "x86_64"], "maccatalyst", "macCatalyst", "-macabi"),
}
BUILDS = [(name, arch) for name, (architectures, *_) in SLICES.items() for arch in architectures]
FROM_LIBC = {"_memcpy", "_memmove", "_memset", "_memcmp", "_bzero", "___bzero"}

pytestmark = pytest.mark.skipif(IS_EMULATED, reason="it starts this machine's programs")


def llvm(tool, *words):
    path = subprocess.check_output(["clang", f"-print-prog-name={tool}"], text=True).strip()
    result = subprocess.run([path, *map(str, words)], capture_output=True, text=True)
    assert not result.returncode, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's apple") / "Digits"
    words = ["--name", "digits", "-i", EXAMPLE / "image.npy", "--xcframework"]
    onnxlab("compile", EXAMPLE / "model.onnx", "-o", folder, *words)
    return folder


def thin(package, name, arch, folder):
    library = package / "digits.xcframework" / name / "libdigits.a"
    if len(SLICES[name][0]) == 1:
        return library
    llvm("llvm-lipo", library, "-thin", arch, "-output", folder / "thin.a")
    return folder / "thin.a"


def compile_for(package, name, arch, source, *flags):
    headers = package / "digits.xcframework" / name / "Headers"
    triple = f"{arch}-apple-ios14.0{SLICES[name][3]}"
    bare = ["-ffreestanding", "-nostdlibinc", "-fno-stack-protector", "-Wall", "-Wextra", "-Werror"]
    object_file = source.with_suffix(".o")
    llvm("clang", "-target", triple, *bare, "-I", headers, *flags, "-c", source, "-o", object_file)
    return object_file


def test_the_plist_and_the_manifest(package):
    info = plistlib.loads((package / "digits.xcframework/Info.plist").read_bytes())
    assert (info["CFBundlePackageType"], info["XCFrameworkFormatVersion"]) == ("XFWK", "1.0")
    assert [entry["LibraryIdentifier"] for entry in info["AvailableLibraries"]] == list(SLICES)
    for entry in info["AvailableLibraries"]:
        architectures, variant, *_ = SLICES[entry["LibraryIdentifier"]]
        folder = package / "digits.xcframework" / entry["LibraryIdentifier"]
        assert (entry["SupportedPlatform"], entry.get("SupportedPlatformVariant")) == (
            "ios",
            variant,
        )
        assert entry["SupportedArchitectures"] == architectures
        heads = llvm(
            "llvm-objdump",
            "--macho",
            "--arch=all",
            "--private-header",
            folder / entry["LibraryPath"],
        )
        assert sorted(set(re.findall(r"mh_magic_64 +(\w+)", heads.lower()))) == architectures
        assert (folder / entry["HeadersPath"] / "digits/module.modulemap").is_file()
    manifest = (package / "Package.swift").read_text()
    assert '.binaryTarget(name: "digits", path: "digits.xcframework")' in manifest


@pytest.mark.parametrize(("name", "arch"), BUILDS)
def test_platforms_and_symbols(package, name, arch, tmp_path):
    library = thin(package, name, arch, tmp_path)
    commands = llvm("llvm-objdump", "--macho", "--private-headers", library)
    members = llvm("llvm-ar", "t", library).split()
    assert re.findall(r"platform (\w+)", commands) == [SLICES[name][2]] * len(members)
    assert set(re.findall(r"minos (\S+)", commands)) == {"14.0"}
    symbols = re.findall(r" (\w) (\S+)$", llvm("llvm-nm", "-g", library), re.MULTILINE)
    defined = {symbol for kind, symbol in symbols if kind != "U"}
    assert {"_digits_run", "_digits_input", "_digits_weights", "_digits"} <= defined
    assert all(symbol.startswith("_digits") for symbol in defined)
    assert {symbol for _, symbol in symbols} - defined <= FROM_LIBC


@pytest.mark.parametrize(("name", "arch"), BUILDS)
def test_a_program_imports_the_module_and_links(package, name, arch, tmp_path):
    source = tmp_path / "main.m"
    source.write_text(
        "@import digits;\nstatic _Alignas(DIGITS_ALIGNMENT) char room[DIGITS_WORKSPACE_SIZE];\n"
        "int main(void) { return digits_run(&(onnxlab_call){.workspace = room}); }"
    )
    main = compile_for(package, name, arch, source, "-fmodules", f"-fmodules-cache-path={tmp_path}")
    platform = {"": "ios", "-simulator": "ios-simulator", "-macabi": "mac-catalyst"}[
        SLICES[name][3]
    ]
    from_system = [word for symbol in [*FROM_LIBC, "dyld_stub_binder"] for word in ("-U", symbol)]
    library = package / "digits.xcframework" / name / "libdigits.a"
    words = ["-arch", arch, "-platform_version", platform, "14.0", "14.0", "-fatal_warnings"]
    llvm("ld64.lld", *words, *from_system, main, library, "-o", tmp_path / "program")


def test_large_weights_embedded_and_in_files(tmp_path):
    """Past a size, weights are included by the assembler."""
    weights = np.random.default_rng(0).standard_normal(1 << 19, np.float32)
    model = make_model(
        [helper.make_node("Add", ["x", "w"], ["y"])], {"x": weights}, ["y"], {"w": weights}
    )
    words = ["compile", saved(model, tmp_path), "-o", tmp_path / "out", "--xcframework"]
    onnxlab(*words)
    library = tmp_path / "out/model.xcframework/ios-arm64/libmodel.a"
    assert weights.tobytes() in library.read_bytes()
    onnxlab(*words, "--weights", "file")
    assert weights.tobytes() not in library.read_bytes()
    for arch in "arm64", "x86_64":
        assert weights.tobytes() in (tmp_path / f"out/model.{arch}.weights.bin").read_bytes()


def test_the_intel_code_gives_the_results_of_onnx_runtime(package, tmp_path):
    """LLVM's JIT linker can run Mach-O objects on any system with this processor."""
    if "x86_64" not in llvm("clang", "-dumpmachine"):
        pytest.skip("it takes an x86-64 processor")
    image = np.load(EXAMPLE / "image.npy")
    (want,) = run_ort(EXAMPLE / "model.onnx", {"image": image}).values()
    source = tmp_path / "main.c"
    source.write_text(f"""
        #include <digits/digits.h>
        static const float image[] = {{{", ".join(map(str, image.ravel()))}}};
        static const float want[] = {{{", ".join(map(str, want.ravel()))}}};
        static _Alignas(DIGITS_ALIGNMENT) char room[DIGITS_WORKSPACE_SIZE];
        int main(void) {{
          float got[{want.size}] = {{0}};
          const void *inputs[] = {{image}};
          void *outputs[] = {{got}};
          onnxlab_call call = {{.inputs = inputs, .outputs = outputs, .workspace = room}};
          int wrong = digits_run(&call);
          for (int i = 0; i < {want.size}; i++)
            wrong += !(__builtin_fabsf(got[i] - want[i]) < 1e-4f);
          return wrong;
        }}""")
    name = "ios-arm64_x86_64-simulator"
    main = compile_for(package, name, "x86_64", source)
    llvm("llvm-jitlink", main, thin(package, name, "x86_64", tmp_path))
