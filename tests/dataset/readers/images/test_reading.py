import os
import subprocess
import sys
import warnings

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import rankwise as rw
from rankwise.compute.executor import Resources
from rankwise.dataset.readers.images.files import list_images, map_images, read_image
from tests.dataset.readers.images.samples import exif, noisy, save, save_png, scene

STORED = np.array([[1, 2, 3], [4, 5, 6]])
UPRIGHT = {
    1: [[1, 2, 3], [4, 5, 6]],
    2: [[3, 2, 1], [6, 5, 4]],
    3: [[6, 5, 4], [3, 2, 1]],
    4: [[4, 5, 6], [1, 2, 3]],
    5: [[1, 4], [2, 5], [3, 6]],
    6: [[4, 1], [5, 2], [6, 3]],
    7: [[6, 3], [5, 2], [4, 1]],
    8: [[3, 6], [2, 5], [1, 4]],
}


def write(path, pixels, orientation=1):
    if path.suffix == ".png":
        return save_png(path, pixels, eXIf=exif(orientation).tobytes()[6:])
    colours = "rgb" if pixels.ndim == 3 else "minisblack"
    tifffile.imwrite(path, pixels, photometric=colours, extratags=[(274, "H", 1, orientation)])
    return path


@pytest.mark.parametrize("orientation", UPRIGHT)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_rotation_alone_and_with_alpha_at_both_depths(tmp_path, suffix, dtype, orientation):
    path, upright, white = tmp_path / f"a{suffix}", np.array(UPRIGHT[orientation]), np.iinfo(dtype).max
    assert read_image(write(path, STORED.astype(dtype), orientation)).pixels.tolist() == upright.tolist()

    rgba = np.dstack([STORED, STORED + 10, STORED + 20, np.where(STORED == 1, 0, white)]).astype(dtype)
    expected = np.dstack([upright, upright + 10, upright + 20])
    expected[upright == 1] = white
    picture = read_image(write(path, rgba, orientation))
    assert picture.pixels.dtype == dtype
    assert picture.pixels.tolist() == expected.tolist()
    assert picture.composited


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".avif"])
def test_rotation_of_lossy_formats(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", scene(), exif=exif(6), quality=95)
    assert rw.psnr(np.rot90(scene(), -1), path) > 28


def test_a_compressed_tiff_is_turned_once(tmp_path):
    path = save(tmp_path / "a.tif", STORED.astype(np.uint8), exif=exif(6), compression="tiff_lzw")
    assert read_image(path).pixels.tolist() == UPRIGHT[6]


@pytest.mark.parametrize("garbled", [b"nonsense", b"II*\0", b"II*\0\x08\0\0\0\xff\xff"])
@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_garbled_exif_leaves_an_image_as_stored(tmp_path, recwarn, suffix, garbled):
    path = save(tmp_path / f"a{suffix}", scene(), exif=b"Exif\0\0" + garbled)
    assert rw.psnr(scene(), path) > 25
    assert not recwarn


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp", ".ppm", ".jp2", ".webp"])
def test_lossless_formats_give_the_same_rgb(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", scene(), lossless=True)
    assert np.array_equal(read_image(path).pixels, scene())


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_half_transparent_pixels_are_mixed_with_white_once(tmp_path, suffix):
    colour = save(tmp_path / f"a{suffix}", Image.new("RGBA", (1, 1), (200, 100, 0, 51)))
    grey = save(tmp_path / f"b{suffix}", Image.new("LA", (1, 1), (100, 51)))
    deep = write(tmp_path / f"c{suffix}", np.array([[[1000, 2000, 0, 13107]]], np.uint16))
    assert read_image(colour).pixels.tolist() == [[[244, 224, 204]]]
    assert read_image(grey).pixels.tolist() == [[224]]
    assert read_image(deep).pixels.tolist() == [[[52628, 52828, 52428]]]


@pytest.mark.parametrize("suffix", [".png", ".gif"])
def test_a_palette_gives_colours_and_transparency(tmp_path, suffix):
    image = Image.fromarray(np.array([[0, 1]], np.uint8))
    image.putpalette([9, 8, 7, 1, 2, 3])
    assert read_image(save(tmp_path / f"a{suffix}", image)).pixels.tolist() == [[[9, 8, 7], [1, 2, 3]]]
    assert rw.mse(image, np.array([[[9, 8, 7], [1, 2, 3]]], np.uint8)) == 0
    keyed = save(tmp_path / f"b{suffix}", image, transparency=1)
    assert read_image(keyed).pixels.tolist() == [[[9, 8, 7], [255, 255, 255]]]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_transparent_grey_level(tmp_path, dtype):
    path = save_png(tmp_path / "a.png", np.array([[7, 8]], dtype), tRNS=b"\0\7")
    assert read_image(path).pixels.tolist() == [[np.iinfo(dtype).max, 8]]


def test_deep_values_are_kept_as_stored(tmp_path):
    floats = np.random.default_rng(0).random((4, 5, 3), dtype=np.float32)
    assert np.array_equal(read_image(write(tmp_path / "a.tif", floats)).pixels, floats)
    tifffile.imwrite(tmp_path / "big.tif", STORED.astype(">u2") * 1000, bigtiff=True)
    assert np.array_equal(read_image(tmp_path / "big.tif").pixels, STORED * 1000)
    (tmp_path / "a.pgm").write_bytes(b"P5 2 1 1023\n\x01\xf4\x01\xf5")
    assert read_image(tmp_path / "a.pgm").pixels.tolist() == [[500, 501]]


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((3, 2, 5), {"photometric": "rgb", "planarconfig": "separate"}),
        ((2, 5), {"photometric": "miniswhite"}),
        ((2, 5, 4), {"photometric": "rgb", "extrasamples": ["assocalpha"]}),
    ],
)
def test_tiff_layouts_that_would_be_misread_are_refused(tmp_path, shape, layout):
    tifffile.imwrite(tmp_path / "a.tif", np.ones(shape, np.uint16), **layout)
    with pytest.raises(rw.InputError, match=r"a\.tif.*8 bits"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".gif", ".ppm", ".jp2", ".webp", ".avif"])
def test_a_file_cut_short_is_refused_quietly(tmp_path, capfd, suffix):
    path = save(tmp_path / f"a{suffix}", noisy(scene(), 20))
    content = path.read_bytes()
    for length in (len(content) * 3 // 4, 30, 0):
        path.write_bytes(content[:length])
        with pytest.raises(rw.InputError, match="damaged, cut short"):
            read_image(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("side", [None, 16])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_jpeg_cut_short_and_closed_is_not_read_as_partly_grey(tmp_path, mode, side):
    pixels = noisy(scene(96, 96), 20)
    pixels[-32:, -32:] = 128
    path = save(tmp_path / "a.jpg", Image.fromarray(pixels).convert(mode))
    assert np.all(read_image(path, side).pixels[-1, -1] == 128)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3] + b"\xff\xd9")
    with pytest.raises(rw.InputError, match="cut short"):
        read_image(path, side)


def test_damage_inside_a_tiff_is_refused(tmp_path):
    path = save(tmp_path / "a.tif", noisy(scene(), 20), compression="tiff_lzw")
    path.write_bytes(path.read_bytes()[:2000] + bytes(500) + path.read_bytes()[2500:])
    with pytest.raises(rw.InputError, match="damaged"):
        read_image(path)


def test_reading_leaves_standard_error_alone_and_restores_the_libraries_settings(tmp_path, capfd):
    def settings():
        return Image.MAX_IMAGE_PIXELS, cv2.utils.logging.getLogLevel(), list(warnings.filters)

    def read_and_write(path):
        os.write(2, b"ours ")
        return read_image(path).pixels.tolist()

    # OpenCV logs a warning about a tag that it does not know.
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, STORED.astype(np.uint16), extratags=[(65000, "H", 1, 7)])
    before = settings()
    assert list(map_images(read_and_write, [path] * 4, bool, Resources(2, 100), "")) == [STORED.tolist()] * 4
    assert capfd.readouterr().err == "ours " * 4
    assert settings() == before


@pytest.mark.parametrize(
    ("content", "pixels"),
    [
        (b"P5 2 1 100\n\x32\x64", [[50, 100]]),
        (b"P2 2 1 255\n50 100\n", [[50, 100]]),
        (b"P1 2 1\n0 1\n", [[255, 0]]),
        (b"P6 1 1 65535\n\x01\x02\x03\x04\x05\x06", [[[258, 772, 1286]]]),
    ],
)
def test_pnm_values_are_not_rescaled(tmp_path, content, pixels):
    (tmp_path / "a.pnm").write_bytes(content)
    assert read_image(tmp_path / "a.pnm").pixels.tolist() == pixels


def test_deep_jpeg_2000_keeps_its_depth(tmp_path):
    deep = scene(64, 64).astype(np.uint16) * 250
    cv2.imwrite(tmp_path / "a.jp2", deep[..., ::-1], [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000])
    assert np.array_equal(read_image(tmp_path / "a.jp2").pixels, deep)


def test_the_pixel_limit_is_read_from_the_header(tmp_path):
    paths = [
        save_png(tmp_path / f"{dtype}.png", STORED.astype(dtype), size=(20_000, 10_001))
        for dtype in ("u1", "u2")
    ]
    paths.append(write(tmp_path / "a.tif", STORED.astype(np.uint16)))
    with tifffile.TiffFile(paths[-1], mode="r+") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(100_000_001)
    for path in paths:
        with pytest.raises(rw.InputError, match="past the limit of 200,000,000 pixels"):
            read_image(path)


def test_listing_skips_hidden_files_and_loops(tmp_path):
    for name in ("b/2.JPG", "a.png", ".cache/x.png", "b/._2.png", "__MACOSX/a.png", os.fsdecode(b"\xe9.png")):
        save(tmp_path / "photos" / name, scene(4, 4))
    save(tmp_path / "elsewhere" / "3.png", scene(4, 4))
    (tmp_path / "photos" / "notes.txt").write_text("not an image")
    (tmp_path / "photos" / "b" / "loop").symlink_to(tmp_path / "photos")
    (tmp_path / "photos" / "linked").symlink_to(tmp_path / "elsewhere")
    assert list(list_images(tmp_path / "photos")) == ["\\xe9.png", "a.png", "b/2.JPG", "linked/3.png"]


def test_without_the_extra_ordinary_images_work_and_deep_colour_names_it(tmp_path):
    script = """if True:
        import sys
        sys.modules["cv2"] = sys.modules["skimage"] = None
        import rankwise as rw
        folder, deep = sys.argv[1:]
        print(rw.quality(folder + "/a.png", folder).scores["mse"].round().tolist())
        print(len(rw.survey(folder).names))
        try:
            rw.psnr(deep, deep)
        except rw.InputError as error:
            print(error)
    """
    for suffix in (".bmp", ".gif", ".jp2", ".pgm", ".png", ".tif", ".webp"):
        save(tmp_path / "plain" / f"a{suffix}", scene()[..., 0], lossless=True)
    deep = save_png(tmp_path / "deep.png", scene().astype(np.uint16))
    command = [sys.executable, "-c", script, tmp_path / "plain", deep]
    errors, count, refusal = subprocess.check_output(command, text=True).splitlines()
    assert (errors, count) == (str([0.0] * 7), "7")
    assert "deep.png" in refusal
    assert "rankwise[images]" in refusal
