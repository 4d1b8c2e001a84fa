"""What stops an XCFramework before anything is built. tests/apple has the rest."""

from harness import EXAMPLE, refusal


def test_refusals_leave_nothing_behind(tmp_path):
    words = ["compile", EXAMPLE / "model.onnx", "-o", tmp_path / "out", "--xcframework"]
    env = {"CLANG": "absent-clang", "TMPDIR": str(tmp_path)}
    assert "aarch64 or aarch64-dot, not avx2" in refusal(*words, "--target", "avx2", env=env)
    assert "There is no 'absent-clang'. Install" in refusal(*words, env=env)
    assert not list(tmp_path.iterdir())
