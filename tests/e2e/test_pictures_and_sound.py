"""PNG and JPEG beside Pillow, the ImageDecoder operator, and WAV."""

import io
import struct
import zlib

import numpy as np
import pytest
from onnx import helper
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from harness import EXAMPLE, identity_model, make_model, refusal, run_onnxlab, saved
from reading import assert_same

BYTES = ("u1", [1, "h", "w", 3])


def scene(width=61, height=47):
    """Fine detail, away from black and white, where Pillow clips between its two passes."""
    levels = np.random.default_rng(4).integers(60, 196, (height, width, 3), dtype="u1")
    return Image.fromarray(levels)


def encoded(picture, kind="PNG", **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


def assert_near(got, want, levels):
    assert got.shape == np.shape(want)
    assert np.abs(got.astype(float) - want).max() <= levels


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        *((mode, "PNG", {}) for mode in ("1", "L", "P", "RGB")),
        *((mode, "JPEG", {}) for mode in ("L", "RGB", "CMYK")),
        ("P", "PNG", {"bits": 4}),
        ("RGB", "JPEG", {"progressive": True, "subsampling": 0}),
    ],
)
def test_kinds_of_picture(read, mode, kind, options):
    data = encoded(scene().convert(mode), kind, **options)
    want = np.array(opened(data).convert("RGB"))
    assert_near(read(data, "misnamed.txt", BYTES)[0], want, 1 if mode == "CMYK" else 0)


def test_sixteen_bits(read):
    levels = np.random.default_rng(5).integers(0, 65536, (5, 7), dtype="u2")
    data = encoded(Image.fromarray(levels))
    assert_same(read(data, "p.png", ("u2", [5, 7])), levels, "u2")
    assert_near(read(data, "p.png", ("f4", ["n", 1, 5, 7]))[0, 0], levels / 65535, 1e-7)


def test_interlaced_colour_of_sixteen_bits(read):
    """Pillow writes neither."""
    levels = np.random.default_rng(7).integers(0, 65536, (11, 13, 3)).astype(">u2")
    passes = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
    parts = [levels[y::down, x::across] for y, down, x, across in [*passes, (1, 2, 0, 1)]]
    rows = b"".join(b"\0" + row.tobytes() for part in parts for row in part)
    chunks = [b"IHDR" + struct.pack(">II5B", 13, 11, 16, 2, 0, 0, 1), b"IDAT" + zlib.compress(rows)]
    data = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in [*chunks, b"IEND"]
    )
    assert_same(read(data, "p.png", ("u2", [11, 13, 3])), levels, "u2")


def test_transparency(read):
    picture = scene()
    picture.putalpha(Image.linear_gradient("L").resize(picture.size))
    for data in (encoded(picture), encoded(picture.convert("LA")), encoded(picture.quantize())):
        rgba = opened(data).convert("RGBA")
        assert_same(read(data, "p.png", ("u1", ["h", "w", 4])), np.array(rgba), "u1")
        for colour, options in [("white", []), ((9, 0, 90), ["--background", "9,0,90"])]:
            flat = Image.alpha_composite(Image.new("RGBA", rgba.size, colour), rgba).convert("RGB")
            got = read(data, "p.png", ("u1", [20, 30, 3]), *options)
            assert_near(got, np.array(flat.resize((30, 20), Image.BILINEAR)), 1)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_exif_rotation(read, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(scene(), kind, exif=exif)
    upright = ImageOps.exif_transpose(opened(data))
    assert_same(read(data, "p.JPG", BYTES)[0], np.array(upright), "u1")
    got = read(data, "p.JPG", ("u1", [3, 10, 15]), "--resize", "20x25")
    want = np.array(upright.resize((25, 20), Image.BILINEAR))[5:15, 5:20]
    assert_near(got, want.transpose(2, 0, 1), 1)


@pytest.mark.parametrize("name", ["bilinear", "bicubic", "lanczos", "box", "nearest"])
@pytest.mark.parametrize("size", [(13, 9), (150, 100), (61, 2), (20, 90)])
def test_resizing(read, name, size):
    got = read(encoded(scene()), "p.png", ("u1", [size[1], size[0], 3]), "--filter", name)
    assert_near(got, np.array(scene().resize(size, Image.Resampling[name.upper()])), 1)


def test_imagenet_preset(read):
    picture = scene(500, 375)
    levels = np.array(picture.resize((341, 256), Image.BILINEAR))[16:240, 58:282] / 255
    want = ((levels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    preset = ["--preset", "imagenet"]
    got = read(encoded(picture), "p.png", ("f4", ["n", 3, 224, 224]), *preset)
    assert_near(got[0], want, 1 / 255 / 0.224)
    assert (
        "resized to 256x341 (bilinear); cropped to 224x224; from 0 to 1; less 0.485," in read.notes
    )
    got = read(None, "p.png", ("f4", ["n", 3, "h", "w"]), *preset, "--channels", "bgr")
    assert_near(got[0], want[::-1], 1 / 255 / 0.224)


def test_defaults_follow_the_input(read):
    picture = scene(8, 8)
    rgb, grey = np.array(picture), np.array(picture.convert("L"))
    planes = rgb.transpose(2, 0, 1)
    for kind, options, want, levels in [
        (("f4", [1, 3, 8, 8]), [], [planes / 255], 1e-7),
        (("f2", ["n", 8, 8, 3]), [], [rgb / 255], 1e-3),
        (("f4", None), [], [planes / 255], 1e-7),
        (("f4", ["n", "h", "w", "channels"]), [], [rgb / 255], 1e-7),
        (("i1", [1, 8, 8, 3]), [], [rgb.astype(int) - 128], 0),
        (("u1", ["n", 8, 8]), [], [grey], 0),
        (("u1", ["n", 64]), [], [grey.ravel()], 0),
        (("u1", [1, 192]), ["--channels", "rgb", "--layout", "nhwc"], [rgb.ravel()], 0),
        (
            ("f4", [3, 8, 8]),
            ["--range", "-1,1", "--channels", "BGR"],
            planes[::-1] / 127.5 - 1,
            1e-6,
        ),
        (
            ("f4", [8, 8, 3]),
            ["--range=0,255", "--mean=1,2,3", "--deviation=2"],
            (rgb - [1, 2, 3]) / 2,
            1e-4,
        ),
        (BYTES, ["--crop", "4x6"], [rgb[2:6, 1:7]], 0),
        (("u1", [8, 4, 3]), ["--resize", "crop"], rgb[:, 2:6], 0),
        (
            ("u1", [8, 12, 3]),
            ["--resize=pad", "--background=0"],
            np.pad(rgb, [(0, 0), (2, 2), (0, 0)]),
            0,
        ),
        (("u1", [16, "w", 3]), ["--filter", "nearest"], rgb.repeat(2, 0).repeat(2, 1), 0),
    ]:
        assert_near(read(encoded(picture), "p.png", kind, *options), np.array(want), levels)


def test_a_model_can_say_what_pictures_it_takes(tmp_path):
    model = identity_model({"x": ("f4", [47, 61, 3])})
    says = {"Image.BitmapPixelFormat": "Bgr8", "Image.NominalPixelRange": "NominalRange_0_255"}
    helper.set_model_props(model, says | {"onnxlab.v1.mean": "100"})
    scene().save(tmp_path / "p.png")
    got = run_onnxlab(model, {}, "-i", tmp_path / "p.png")["x_out"]
    assert_near(got, np.array(scene())[..., ::-1] - 100.0, 1e-4)


def test_bad_pictures(read):
    png, jpeg = encoded(scene()), encoded(scene(), "JPEG")
    header = b"IHDR" + struct.pack(">II", 60000, 60000) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    for data, kind, options, words in [
        (png[:-200], BYTES, [], "cut short"),
        (jpeg[:-200], BYTES, [], "Premature end"),
        (huge, BYTES, [], "250 megapixels"),
        (encoded(scene(), "WEBP"), BYTES, [], "WebP format"),
        (b"<html>Not found</html>", BYTES, [], "an HTML page"),
        (png, ("f4", ["n", 10]), [], "not the shape of a picture"),
        (png, ("f4", [1, 5, 8, 8]), [], "has 5 channels"),
        (png, BYTES, ["--resize", "big"], "--resize takes"),
        (png, BYTES, ["--resize", "60000x60000"], "past the limit"),
        (png, BYTES, ["--crop", "100x100"], "cannot be cut from 47x61"),
        (png, BYTES, ["--mean", "1,2"], "1 or 3 numbers"),
        (png, BYTES, ["--range", "0,1000"], "converting it would turn"),
    ]:
        assert words in read.refusal(data, "p.png", kind, *options)


def photograph(digit, light_paper):
    """A thin, small character, off centre on unevenly lit paper with noise and a speck."""
    ink = Image.new("L", (800, 600))
    draw = ImageDraw.Draw(ink)
    draw.text((420, 120), str(digit), 255, ImageFont.load_default(300))
    draw.ellipse((60, 500, 66, 506), 255)
    cover = np.array(ink.filter(ImageFilter.MinFilter(9)).filter(ImageFilter.GaussianBlur(2))) / 255
    paper = np.linspace(140, 220, 800) + np.random.default_rng(digit).normal(0, 5, (600, 800))
    levels = (paper * (1 - 0.7 * cover)).astype("u1")
    return Image.fromarray(levels if light_paper else 255 - levels)


@pytest.mark.slow
def test_the_example_reads_photographed_digits(tmp_path):
    def answer(path):
        return run_onnxlab(EXAMPLE / "model.onnx", {}, "-i", path)["probabilities"].argmax()

    assert answer(EXAMPLE / "seven.jpg") == 7
    for digit in range(10):
        photograph(digit, light_paper=digit % 3).save(tmp_path / f"{digit}.jpg")
    # It has learnt handwriting, and takes this typeface's round 6 and 9 for 0.
    assert sum(answer(tmp_path / f"{digit}.jpg") == digit for digit in range(10)) >= 8


def test_ink_that_is_framed_already_or_absent(read):
    levels = np.uint8(np.load(EXAMPLE / "image.npy")[0, 0] * 255)
    for shown in (levels, 255 - levels):
        got = read(encoded(Image.fromarray(shown)), "p.png", ("u1", [8, 8]), "--preset", "ink")
        assert_same(got, levels, "u1")
    got = read(encoded(photograph(0, True)), "p.png", ("f4", [1, 784]), "--preset", "mnist")
    assert list(np.flatnonzero(got.reshape(28, 28).max(axis=1) > 0.3)) == list(range(4, 24))
    blank = encoded(Image.new("L", (50, 50), 200))
    assert "no writing" in read.refusal(blank, "p.png", ("u1", [8, 8]), "--preset", "ink")


@pytest.mark.parametrize("pixel_format", ["RGB", "BGR", "Grayscale"])
def test_image_decoder(tmp_path, pixel_format):
    node = helper.make_node("ImageDecoder", ["x"], ["y"], pixel_format=pixel_format)
    model = saved(make_model([node], {"x": ("u1", ["n"])}, ["y"], opset=20), tmp_path)
    file = tmp_path / "picture"
    for mode, kind in [("RGB", "JPEG"), ("L", "JPEG"), ("RGBA", "PNG"), ("P", "PNG")]:
        file.write_bytes(encoded(scene().convert(mode), kind))
        want = np.array(Image.open(file).convert("L" if pixel_format == "Grayscale" else "RGB"))
        want = np.atleast_3d(want)[..., :: -1 if pixel_format == "BGR" else 1]
        assert_same(run_onnxlab(model, {}, "-i", file)["y"], want, "u1")
    for damaged in (file.read_bytes()[:100], b""):
        got = run_onnxlab(model, {"x": np.frombuffer(damaged, "u1")})["y"]
        assert got.shape == (0, 0, want.shape[2])
    file.write_bytes(encoded(scene(), "TIFF"))
    assert "TIFF format" in refusal("run", model, "-i", file)


def wav(samples, rate=8000, bits=16, is_float=False):
    """`samples` is [frames, channels], from -1 to 1."""
    if is_float:
        data = samples.astype(f"<f{bits // 8}").tobytes()
    else:
        whole = np.round(samples * 2.0 ** (bits - 1)).astype("<i4") + (128 if bits == 8 else 0)
        data = whole.reshape(-1, 1).view("u1")[:, : bits // 8].tobytes()
    frame = samples.shape[1] * bits // 8
    form = struct.pack(
        "<HHIIHH", 3 if is_float else 1, samples.shape[1], rate, rate * frame, frame, bits
    )
    body = b"WAVEfmt \x10\0\0\0" + form + b"data" + struct.pack("<I", len(data)) + data
    return b"RIFF" + struct.pack("<I", len(body)) + body


@pytest.mark.parametrize(
    ("bits", "is_float"),
    [(8, False), (16, False), (24, False), (32, False), (32, True), (64, True)],
)
def test_sample_formats(read, bits, is_float):
    half = 2 ** (15 if is_float else bits - 1)
    samples = np.random.default_rng(bits).integers(-half, half, (100, 1)) / half
    assert_same(read(wav(samples, 44100, bits, is_float), "s", ("f8", ["n", "t"])), samples.T, "f8")
    assert "at 44100 Hz in 1 channel; not resampled" in read.notes


def test_channels_and_lengths(read):
    whole = np.random.default_rng(6).integers(-32768, 32768, (50, 2))
    stereo = whole / 32768
    for kind, want in [
        (("f4", ["n", "t"]), [stereo.mean(axis=1)]),
        (("f4", [1, 1, 50]), [[stereo.mean(axis=1)]]),
        (("f4", ["n", 2, "t"]), [stereo.T]),
        (("f4", ["n", "t", "channels"]), [stereo]),
        (("i2", ["t", 2]), whole),
    ]:
        assert_same(read(wav(stereo), "s.WAV", kind), want, kind[0])
    assert "it has 50 samples, but float32[1,60] takes 60" in read.refusal(
        None, "s.WAV", ("f4", [1, 60])
    )
    assert "cut short" in read.refusal(wav(stereo)[:-40], "s.wav", ("f4", ["t"]))


def test_resampling_keeps_what_fits_and_drops_what_does_not(read):
    def tone(pitch, rate):
        return 0.4 * np.sin(2 * np.pi * pitch * np.arange(rate // 2) / rate)

    data = wav((tone(440, 44100) + tone(12000, 44100))[:, None], 44100)
    got = read(data, "s.wav", ("f4", [8000]), "--sample-rate", "16000")
    assert_near(got[200:-200], tone(440, 16000)[200:-200], 1e-3)
    assert "resampled to 16000 Hz" in read.notes
