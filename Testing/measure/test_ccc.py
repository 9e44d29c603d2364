import numpy as np
import pytest

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import concordance


def test_bland_and_altmans_peak_flows_give_what_r_gives():
    x = [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427]
    y = [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451]
    result = concordance(x, y)
    assert (result.ccc, result.low, result.high) == pytest.approx(
        (0.94274243, 0.85049187, 0.97872628), abs=1e-8
    )


def test_the_interval_covers_the_true_value_95_times_in_100_despite_a_shift():
    shared, first, second = np.random.default_rng(0).normal(size=(3, 100, 4000))
    result = concordance(shared + 0.5 * first, shared + 0.5 * second + 0.7)
    true = 2 / (2.5 + 0.7**2)
    assert np.mean((result.low < true) & (true < result.high)) == pytest.approx(0.95, abs=0.015)


def test_it_is_symmetric_and_free_of_units():
    x, y = np.random.default_rng(1).lognormal(size=(2, 9, 200))
    there, back = concordance(x, y), concordance(1e9 * y - 4, 1e9 * x - 4)
    assert np.allclose([there.ccc, there.low, there.high], [back.ccc, back.low, back.high])
    assert np.all((there.low >= -1) & (there.low < there.ccc) & (there.ccc < there.high) & (there.high <= 1))


@pytest.mark.filterwarnings("error")
def test_equal_constant_and_too_few_values():
    ramp, flat = np.arange(7.0), np.full(7, 0.1)
    result = concordance(np.c_[ramp, flat, flat], np.c_[ramp, ramp, flat])
    assert np.allclose([result.ccc, result.low, result.high], [1, 0, np.nan], equal_nan=True)
    assert result.reproducible == 1
    with pytest.raises(InputError, match="three or more"):
        concordance([1, 2], [1, 2])
