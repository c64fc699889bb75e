from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import curve_fit

import rankwise as rw
from rankwise.perception.model import fit_curve, fit_opinion_model, load_opinion_model
from rankwise.storage import save_model

FIRST_FORMAT = Path(__file__).with_name("measure_format_1.npz")


def logistic(x, start, end, centre, width):
    return start + (end - start) / (1 + np.exp((centre - x) / width))


@pytest.mark.parametrize("seed", range(10))
def test_the_curve_is_as_close_as_scipy_gets_from_the_true_parameters(seed):
    random = np.random.default_rng(seed)
    true = (*random.permutation([1, 5]), random.uniform(25, 40), random.uniform(1, 6))
    x = random.integers(20, 46, 60).astype(float)
    y = logistic(x, *true) + random.normal(0, 0.2, 60)
    best = np.square(logistic(x, *curve_fit(logistic, x, y, true)[0]) - y).sum()
    for unit in (1, 1e-6, -1e9):
        assert np.square(fit_curve(x * unit, y).at(x * unit) - y).sum() <= best * 1.001


def test_a_straight_line_and_a_constant():
    x = np.arange(10.0)
    assert fit_curve(x, 2 * x).at(x) == pytest.approx(2 * x, abs=0.01)
    assert fit_curve(np.ones(10), x).at(x) == pytest.approx(4.5)
    assert fit_curve(np.full(10, np.inf), x).at(x) == pytest.approx(4.5)


def test_a_better_score_never_lowers_the_prediction():
    random = np.random.default_rng(0)
    psnr, mse = random.uniform(20, 45, 40), random.uniform(0, 500, 40)
    opinions = psnr / 10 - mse / 300 + random.normal(0, 0.3, 40)
    model = fit_opinion_model({"psnr": psnr, "mse": mse}, opinions)
    grid = np.meshgrid([-np.inf, *range(0, 90, 5), np.inf], [1e300, *range(900, -1, -50)])
    predicted = model.predict({"psnr": grid[0], "mse": grid[1]})
    assert min(np.diff(predicted, axis=0).min(), np.diff(predicted, axis=1).min()) >= 0
    assert opinions.min() <= predicted.min() < predicted.max() <= opinions.max()


def test_a_file_of_the_first_format_always_opens():
    model = load_opinion_model(FIRST_FORMAT)
    predicted = model.predict({"psnr": [25, 35, np.inf, 30], "ssim": [0.7, 0.9, 1, None]})
    assert predicted == pytest.approx([1.512275, 4.275733, 4.879218, np.nan], abs=1e-6, nan_ok=True)
    with pytest.raises(rw.InputError, match="needs ssim"):
        model.predict({"psnr": [25]})


@pytest.mark.parametrize(
    "damage",
    [{"weights": [1.0]}, {"columns": [1, 2]}, {"curves": np.zeros((3, 6))}, {"weights": [np.nan, 1]}],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    with np.load(FIRST_FORMAT) as archive:
        save_model(tmp_path / "measure.npz", "perceive", {**archive, **damage})
    with pytest.raises(rw.InputError, match="damaged"):
        load_opinion_model(tmp_path / "measure.npz")
