import warnings

import numpy as np
import pytest

import rankwise as rw

IMAGE = np.random.default_rng(0).random((16, 16))


@pytest.mark.parametrize(
    ("scales", "peak", "code", "warning"),
    [
        ((1, 0.9), 255, "peak_too_high", "peak=255 does not fit"),
        ((255, 250), 1, "peak_exceeded", "peak=1 does not fit"),
        ((1, 255), 1, "scales_differ", "different scales"),
        ((255, 1), 255, "scales_differ", "different scales"),
    ],
)
def test_a_peak_or_a_scale_that_does_not_fit(scales, peak, code, warning):
    pair = [IMAGE * scale for scale in scales]
    assert code in [note.code for note in rw.quality(*pair, peak=peak).notes]
    for score in (rw.psnr, rw.ssim):
        with pytest.warns(UserWarning, match=warning) as caught:
            score(*pair, peak=peak)
        assert caught[0].filename == __file__


@pytest.mark.parametrize(("scales", "peak"), [((1, 1.2), 1), ((255, 0), 255), ((20, 18), 255)])
def test_overshoot_black_and_dark_images_pass(scales, peak):
    pair = [IMAGE * scale for scale in scales]
    assert [note.code for note in rw.quality(*pair, peak=peak).notes] == ["too_small_for_ms_ssim"]
    with warnings.catch_warnings(action="error"):
        rw.psnr(*pair, peak=peak)
