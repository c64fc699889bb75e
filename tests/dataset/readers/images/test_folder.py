import numpy as np
import pytest

import rankwise as rw
from rankwise.compute.executor import Resources
from rankwise.dataset.readers.images import files
from rankwise.dataset.readers.images.folder import read_image_folder
from tests.dataset.readers.images.samples import exif, noisy, save, save_png, scene


def plain(colour, height=20, width=30):
    return np.full((height, width, 3), colour, np.uint8)


@pytest.fixture
def photos(tmp_path):
    for size, suffix in enumerate([".png", ".jpg", ".webp", ".bmp"], start=1):
        save(tmp_path / "red" / f"{size}{suffix}", noisy(plain((200, 40, 40), 20 * size), 10, size))
        save(tmp_path / "blue" / f"{size}{suffix}", noisy(plain((40, 40, 200), 20, 30 * size), 10, size))
    return tmp_path


@pytest.mark.parametrize(("features", "dim"), [(None, 512), ("Pixels", 3072), ("hog", 1764)])
def test_mixed_sizes_and_formats_give_one_vector_each(photos, features, dim):
    collection = read_image_folder(photos, features)
    assert (collection.rows.n, collection.rows.dim) == (8, dim)
    assert collection.ids.texts()[:2] == ["blue/1.png", "blue/2.jpg"]
    assert collection.labels.tolist() == ["blue"] * 4 + ["red"] * 4
    assert np.array_equal(
        collection.rows.floats(), read_image_folder(photos, features, threads=1).rows.floats()
    )


@pytest.mark.parametrize("features", ["color", "pixels", "hog"])
def test_one_picture_has_one_vector_however_it_is_stored(tmp_path, features):
    grey = scene()[..., 0]
    save(tmp_path / "grey.png", grey)
    save(tmp_path / "rgb.bmp", np.dstack([grey] * 3))
    save(tmp_path / "turned.png", np.rot90(grey), exif=exif(6))
    save_png(tmp_path / "deep.png", grey.astype(np.uint16) * 257)
    assert len(np.unique(read_image_folder(tmp_path, features).rows.floats(), axis=0)) == 1


def test_a_colour_histogram_holds_shares(tmp_path):
    save(tmp_path / "a.png", np.hstack([plain((255, 0, 0), width=30), plain((0, 32, 255), width=10)]))
    (histogram,) = read_image_folder(tmp_path).rows.floats()
    assert {int(cell): histogram[cell] for cell in np.flatnonzero(histogram)} == {7 * 64: 0.75, 8 + 7: 0.25}


def test_gradient_histograms_see_direction_and_not_brightness(tmp_path):
    stripes = np.tile(np.arange(64) // 4 % 2 * 100, (64, 1)).astype(np.uint8)
    for name, pixels in {"a": stripes, "b": stripes + 100, "c": stripes.T}.items():
        save(tmp_path / f"{name}.png", pixels)
    a, brighter, turned = read_image_folder(tmp_path, "hog").rows.floats()
    assert np.array_equal(a, brighter)
    assert a @ turned == 0 < a @ a


def test_unreadable_images_are_named_counted_and_skipped(photos):
    before = read_image_folder(photos)
    (photos / "blue" / "0.png").write_text("not an image")
    (photos / "red" / "0.heic").write_bytes(b"")
    after = read_image_folder(photos)
    (note,) = after.notes
    assert note.code == "unreadable_images"
    assert "blue/0.png" in note.message and "red/0.heic" in note.message
    assert after.ids.texts() == before.ids.texts()
    assert np.array_equal(after.rows.floats(), before.rows.floats())
    assert np.array_equal(after.thumbnail(7), before.thumbnail(7))


def test_thumbnails_are_read_only_when_asked_for(photos):
    collection = read_image_folder(photos)
    save(photos / "blue" / "1.png", plain(7, 200, 400))
    assert np.array_equal(collection.thumbnail(0), plain(7, 48, 96))


@pytest.mark.parametrize(
    ("names", "labels", "notes"),
    [
        (["a", "b"], None, []),
        (["only/a", "only/b"], None, []),
        (["all/cat/a", "all/catfish/a"], ["cat", "catfish"], []),
        (["a", "x/a", "y/z/a"], [".", "x", "y/z"], ["unlabelled_images"]),
    ],
)
def test_sub_folders_are_labels(tmp_path, names, labels, notes):
    for name in names:
        save(tmp_path / f"{name}.png", plain(0))
    collection = read_image_folder(tmp_path)
    assert (None if collection.labels is None else collection.labels.tolist()) == labels
    assert [note.code for note in collection.notes] == notes


def test_folders_without_a_readable_image_and_unknown_features(tmp_path):
    with pytest.raises(rw.InputError, match="holds no images"):
        read_image_folder(tmp_path)
    (tmp_path / "a.png").touch()
    with pytest.raises(rw.InputError, match=r"no image could be read.*a\.png"):
        read_image_folder(tmp_path)
    with pytest.raises(rw.InputError, match="Did you mean 'color'"):
        read_image_folder(tmp_path, "colour")


@pytest.mark.parametrize(
    ("sizes", "workers"), [([1] * 9, 4), ([40] * 9, 2), ([90, 5, 5, 5], 3), ([500, 1], 1)]
)
def test_no_more_images_are_open_than_memory_holds(monkeypatch, sizes, workers):
    started, threads = [], files.Threads
    monkeypatch.setattr(files, "Threads", lambda given: started.append(given.workers) or threads(given))
    assert list(files.map_images(str, sizes, int, Resources(4, 100), "")) == list(map(str, sizes))
    assert started == [workers]


def test_compare_takes_a_folder_and_shows_its_pictures(photos, cli, tmp_path_factory):
    report = tmp_path_factory.mktemp("out") / "report.html"
    result = cli(
        "compare", photos, "--features", "pixels", "-k", 3, "--metric", "p@3", "--json", "--html", report
    )
    assert result.json["n_items"] == 8
    assert result.json["evaluation"]["metrics"]["p@3"]["mean"] == [1, 1, 1, 1]
    assert "<img" in report.read_text()
