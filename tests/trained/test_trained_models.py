"""Trained models that others have published, against ONNX Runtime. `make test-models` runs this."""

import numpy as np
import pytest
from huggingface_hub import errors, hf_hub_download

from harness import assert_close, ort_session, run_onnxlab, run_ort
from published import MINILM, hum, lettering, phonemes, piper, rapidocr, sentences, silero


@pytest.mark.parametrize("shape", [(1, 8), (3, 77), (1, 256)])
def test_minilm(shape, rng, isa):
    model, feeds = hf_hub_download(MINILM, "onnx/model.onnx"), sentences(rng, *shape)
    assert_close(run_onnxlab(model, feeds, isa=isa), run_ort(model, feeds))


@pytest.mark.parametrize("kind", ["quantized", "int8", "uint8", "q4", "fp16"])
@pytest.mark.parametrize("shape", [(1, 8), (3, 77)])
def test_minilm_in_fewer_bits(kind, shape, rng):
    """A last-bit difference can tip a rounding, which later layers then amplify. So the measure is
    the distance to the float model: ours must match ONNX Runtime's, and be well above our distance
    to ONNX Runtime."""
    try:
        model = hf_hub_download(MINILM, f"onnx/model_{kind}.onnx")
    except errors.EntryNotFoundError:
        pytest.skip(f"model_{kind}.onnx does not download")
    feeds = sentences(rng, *shape)
    [exact] = run_ort(hf_hub_download(MINILM, "onnx/model.onnx"), feeds).values()
    [ours], [theirs] = run_onnxlab(model, feeds).values(), run_ort(model, feeds).values()
    their_loss = np.linalg.norm(theirs - exact)
    assert np.linalg.norm(ours - exact) <= 1.05 * their_loss
    assert np.linalg.norm(ours - theirs) <= 0.5 * their_loss


@pytest.mark.parametrize("count", [11, 60])
def test_piper_voice(count, rng):
    model, feeds = piper(), phonemes(rng, count)
    assert_close(run_onnxlab(model, feeds), run_ort(model, feeds))


@pytest.mark.parametrize(
    ("name", "rate"), [("silero_vad", 16000), ("silero_vad", 8000), ("silero_vad_16k_op15", 16000)]
)
def test_silero_vad_carrying_its_state(name, rate, rng):
    model = silero(name)
    session, ours = ort_session(model), np.zeros((2, 2, 128), np.float32)
    theirs = ours
    for chunk in np.split(hum(rng, 2, 8 * 576 * rate // 16000), 8, axis=1):
        feeds = {"input": chunk, "sr": np.array(rate)}
        got = run_onnxlab(model, feeds | {"state": ours})
        want = run_ort(session, feeds | {"state": theirs})
        assert_close(got, want)
        ours, theirs = got["stateN"], want["stateN"]


def test_silero_vad_on_a_whole_sequence(rng):
    model = silero("silero_vad_16k_sequence")
    state = np.zeros((1, 1, 128), np.float32)
    feeds = {"input": hum(rng, 32, 576), "h": state, "c": state}
    assert_close(run_onnxlab(model, feeds), run_ort(model, feeds))


@pytest.mark.parametrize(
    ("part", "size"), [("det", (1, 256, 416)), ("cls", (3, 48, 192)), ("rec", (2, 48, 392))]
)
def test_rapidocr(part, size, isa):
    model = rapidocr(part)
    feeds = {"x": lettering(*size)}
    want = run_ort(model, feeds)
    assert max(values.max() for values in want.values()) > 0.5, "it should find the text"
    assert_close(run_onnxlab(model, feeds, isa=isa), want)
