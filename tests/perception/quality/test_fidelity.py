import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from skimage.metrics import structural_similarity

import rankwise as rw
from rankwise.perception.quality.fidelity import single_and_multiscale
from tests.dataset.readers.images.samples import noisy, scene


def slow_grey(pixels):
    if pixels.ndim == 2:
        return pixels.astype(float)
    grey = 0.298936 * pixels[..., 0] + 0.587043 * pixels[..., 1] + 0.114021 * pixels[..., 2]
    return grey if pixels.dtype.kind == "f" else np.floor(grey + 0.5)


def slow_terms(a, b, peak):
    """The paper's formulas, with a two-dimensional window."""
    window = np.exp(-np.add.outer(np.arange(-5, 6) ** 2, np.arange(-5, 6) ** 2) / (2 * 1.5**2))
    x, y = sliding_window_view(a, (11, 11)), sliding_window_view(b, (11, 11))

    def mean(values):
        return (values * window).sum(axis=(2, 3), keepdims=True) / window.sum()

    mx, my, c1, c2 = mean(x), mean(y), (0.01 * peak) ** 2, (0.03 * peak) ** 2
    contrast = (2 * mean((x - mx) * (y - my)) + c2) / (mean((x - mx) ** 2) + mean((y - my) ** 2) + c2)
    return ((2 * mx * my + c1) / (mx**2 + my**2 + c1) * contrast).mean(), contrast.mean()


def slow_halved(grey):
    rows, columns = (np.minimum(np.arange(length + length % 2), length - 1) for length in grey.shape)
    return grey[np.ix_(rows, columns)].reshape(len(rows) // 2, 2, len(columns) // 2, 2).mean(axis=(1, 3))


def test_eight_bit_differences_do_not_wrap():
    a, b = np.array([10, 10], np.uint8), np.array([26, 42], np.uint8)
    assert rw.mse(a, b) == rw.mse(b, a) == 640
    assert rw.psnr(a, b) == pytest.approx(20.069004, abs=1e-6)
    assert rw.snr(a, b) == pytest.approx(10 * math.log10(100 / 640))
    assert rw.psnr(a, a) == rw.snr(a, a) == math.inf
    assert rw.snr(0 * a, b) == -math.inf


def test_the_peak_comes_from_the_depth_or_the_user_never_from_the_values():
    a, b = np.array([500, 500], np.uint16), np.array([501, 499], np.uint16)
    assert rw.psnr(a, b, peak=1023) == pytest.approx(60.1975, abs=1e-4)
    assert rw.psnr(a, b) == pytest.approx(20 * math.log10(65535))
    for dtype in (np.float32, np.int16, np.int64, np.uint32):
        with pytest.raises(rw.InputError, match="peak="):
            rw.psnr(a.astype(dtype), b.astype(dtype))
        assert rw.psnr(a, b.astype(dtype), peak=1023) == pytest.approx(60.1975, abs=1e-4)


def test_ssim_of_one_window():
    a = np.full((11, 11), 100, np.uint8)
    b = a.copy()
    b[5, 5] = 200
    assert rw.ssim(a, b) == pytest.approx(0.0815365341, abs=1e-10)


def test_colour_hidden_by_alpha_does_not_count():
    assert rw.mse(np.array([[[255, 0, 0, 0]]], np.uint8), np.array([[[0, 0, 255, 0]]], np.uint8)) == 0


@given(
    st.integers(11, 150),
    st.integers(11, 16),
    st.sampled_from([(), (3,)]),
    st.sampled_from([(np.uint8, 255), (np.uint16, 65535), (np.float64, 1)]),
    st.sampled_from([2, 200]),
)
def test_scores_match_the_formulas(height, width, channels, depth, levels):
    dtype, peak = depth
    drawn = np.random.default_rng(height).integers(levels, size=(2, height, width, *channels))
    a, b = (drawn / (levels - 1) * peak).astype(dtype)
    assert rw.mse(a, b) == pytest.approx(np.mean((a.astype(float) - b) ** 2))
    assert rw.ssim(a, b, peak) == pytest.approx(slow_terms(slow_grey(a), slow_grey(b), peak)[0], abs=1e-10)
    assert rw.ssim(a, a, peak) == 1


def test_ssim_matches_scikit_image_with_the_same_window():
    a = scene(100, 140)[..., 0]
    b = noisy(a, 12)
    theirs = structural_similarity(a, b, gaussian_weights=True, use_sample_covariance=False)
    assert rw.ssim(a, b) == pytest.approx(theirs, abs=1e-10)


@pytest.mark.parametrize("size", [(176, 176), (177, 183)])
def test_ms_ssim_matches_the_formula(size):
    a = scene(*size)
    b = noisy(a, 25) // 2
    x, y, expected = slow_grey(a), slow_grey(b), 1
    for scale, weight in enumerate([0.0448, 0.2856, 0.3001, 0.2363, 0.1333]):
        expected *= slow_terms(x, y, 255)[0 if scale == 4 else 1] ** weight
        x, y = slow_halved(x), slow_halved(y)
    assert single_and_multiscale(a, b, 255) == pytest.approx((rw.ssim(a, b), expected), abs=1e-10)
    assert single_and_multiscale(a, a, 255) == (1, 1)
    assert single_and_multiscale(a, 255 - a, 255)[1] == 0


GREY = np.zeros((11, 11), np.uint8)


@pytest.mark.parametrize(
    ("a", "b", "peak", "message"),
    [
        (GREY, GREY[:1], None, "shapes differ"),
        (GREY, GREY.astype(np.uint16), 255, "8-bit.*16-bit"),
        (GREY[1:], GREY[1:], None, "11 pixels.*11 × 10"),
        (GREY, GREY + np.nan, 1, "row 0, column 0"),
        (GREY, GREY, 0, "peak must be"),
        (GREY[:0], GREY[:0], None, "no pixels"),
        (np.zeros((3, 11, 11)), np.zeros((3, 11, 11)), 1, r"\(height, width, channels\)"),
        (np.full((11, 11, 4), 255.0), GREY, 255, "alpha"),
        ("absent.png", GREY, None, "absent.png: no such image file"),
    ],
)
def test_bad_input_is_named(a, b, peak, message):
    with pytest.raises(rw.InputError, match=message):
        rw.ssim(a, b, peak)
