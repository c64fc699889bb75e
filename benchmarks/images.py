"""SSIM on 1080p beside scikit-image, and a folder of photographs beside a plain OpenCV loop.

python -m benchmarks.images [--photographs 5000]
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np

import rankwise as rw
from benchmarks.common import report, timed
from rankwise.dataset.readers.images.folder import read_image_folder
from rankwise.encoders.image_features import FEATURES

PHOTOGRAPH = (4000, 3000)
DISTINCT = 10
PEER_SAMPLE = 100


def photograph(size, seed):
    """One of scikit-learn's two photographs, enlarged, with the grain that makes real files large."""
    from sklearn.datasets import load_sample_image

    pixels = cv2.resize(load_sample_image(("china.jpg", "flower.jpg")[seed % 2]), size)
    return cv2.add(pixels, np.random.default_rng(seed).integers(12, size=pixels.shape, dtype=np.uint8))


def ssim_beside_scikit_image():
    from skimage.metrics import structural_similarity
    from threadpoolctl import threadpool_limits

    a, b = (photograph((1920, 1080), seed)[..., 1].copy() for seed in (0, 2))
    with threadpool_limits(1):
        ours, value = timed(lambda: rw.ssim(a, b), repeats=5)
        same, expected = timed(
            lambda: structural_similarity(a, b, gaussian_weights=True, use_sample_covariance=False), repeats=5
        )
        default, _ = timed(lambda: structural_similarity(a, b), repeats=5)
    print(f"SSIM on 1080p, one core: {ours:.3f} s; scikit-image {same:.3f} s, or {default:.3f} s by default")
    report("  difference in value", abs(value - expected), at_most=1e-9)
    report("  times as fast as scikit-image with the same window", same / ours, at_least=1)
    report("  times as fast as scikit-image with its default window", default / ours, at_least=1)


def write_photographs(folder, count):
    """Hard links to a few files: each is decoded afresh, and the disk need not hold gigabytes."""
    for number in range(count):
        path = folder / f"{number}.jpg"
        if number < DISTINCT:
            cv2.imwrite(str(path), photograph(PHOTOGRAPH, number), [cv2.IMWRITE_JPEG_QUALITY, 90])
        else:
            os.link(folder / f"{number % DISTINCT}.jpg", path)


def read_folder(folder, features):
    seconds, collection = timed(lambda: read_image_folder(folder, features))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, collection.rows.n, peak


def plain_loop(paths):
    return [cv2.calcHist([cv2.imread(str(path))], [0, 1, 2], None, [8] * 3, [0, 256] * 3) for path in paths]


def in_new_process(work, *arguments):
    """So that the peak of memory is this work's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def folder_beside_opencv(count, features):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        in_new_process(write_photographs, folder, count)
        sample = sorted(folder.iterdir())[:PEER_SAMPLE]
        megabytes = np.mean([path.stat().st_size for path in sample]) / 1e6
        seconds, n_read, peak = in_new_process(read_folder, folder, features)
        peer, _ = timed(lambda: plain_loop(sample))
    print(
        f"{n_read:,} JPEG files of {PHOTOGRAPH[0]} × {PHOTOGRAPH[1]} ({megabytes:.1f} MB) as {features}: "
        f"{seconds:.1f} s, {n_read / seconds:.1f} a second; a plain OpenCV loop for colour histograms "
        f"{len(sample) / peer:.1f} a second"
    )
    report("  peak memory, GB", peak / 1e9, at_most=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photographs", type=int, default=5000)
    parser.add_argument("--features", choices=FEATURES, default="color")
    arguments = parser.parse_args()
    # First, while this process is small: on Linux a child's peak of memory starts from its parent's.
    folder_beside_opencv(arguments.photographs, arguments.features)
    ssim_beside_scikit_image()


if __name__ == "__main__":
    main()
