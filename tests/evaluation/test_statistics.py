import numpy as np
import pytest
from scipy import stats

from mda.evaluation import statistics

pytestmark = pytest.mark.filterwarnings("error")


def test_the_wilson_interval_matches_its_formula():
    p, n, z = 0.81, 100, stats.norm.ppf(0.975)
    half = z * np.sqrt(p * (1 - p) / n + z**2 / (4 * n**2))
    ends = (p + z**2 / (2 * n) + np.array([-half, half])) / (1 + z**2 / n)
    assert statistics.wilson_interval(81, 100) == pytest.approx(ends)


def test_the_wilson_interval_stays_between_zero_and_one():
    assert statistics.wilson_interval(0, 5)[0] == 0
    assert statistics.wilson_interval(5, 5)[1] == 1
    assert statistics.wilson_interval(0, 0) == (0, 1)


def test_mcnemar_is_the_binomial_test_on_disagreements():
    counts = [9, 2, 50, 30]
    a = np.repeat([True, False, True, False], counts)
    b = np.repeat([False, True, True, False], counts)
    assert statistics.mcnemar(a, b) == pytest.approx(stats.binomtest(2, 11).pvalue)
    assert statistics.mcnemar(b, a) == statistics.mcnemar(a, b)
    assert statistics.mcnemar(a, a) == 1


def test_the_transfer_ratio_is_a_mean_of_quotients():
    assert statistics.transfer_ratio([0.8, 0.7], [0.9, 0.7]) == pytest.approx(1.5)


@pytest.mark.parametrize("ceiling", [[1.0, 0.9], [np.nan, 0.9], []])
def test_the_transfer_ratio_is_undefined_without_an_in_domain_error(ceiling):
    assert np.isnan(statistics.transfer_ratio([0.8] * len(ceiling), ceiling))


def test_rounding_noise_does_not_break_a_tie():
    assert list(statistics.ranks(np.array([0.1 + 0.2, 0.3, 0.9]))) == [2.5, 2.5, 1]
    assert statistics.wilcoxon(np.full(12, 0.1 + 0.2 - 0.3)) == 1


def test_friedman_matches_its_formula_when_every_pair_agrees():
    scores = np.tile([0.7, 0.8, 0.9], (6, 1))
    assert statistics.friedman(scores) == pytest.approx(stats.chi2.sf(6 * 2, df=2))


def test_friedman_survives_ties_and_too_little_data():
    assert statistics.friedman(np.ones((5, 3))) == 1
    for shape in [(0, 0), (1, 3), (5, 1), (5, 2)]:
        assert np.isnan(statistics.friedman(np.ones(shape)))


def test_wilcoxon_is_exact_and_drops_zeros():
    assert statistics.wilcoxon(np.arange(8.0)) == pytest.approx(2 / 2**7)
    assert statistics.wilcoxon(np.ones(7)) == pytest.approx(2 / 2**7)
    assert np.isnan(statistics.wilcoxon(np.ones(1)))


def test_holm_steps_down_and_does_not_count_missing_tests():
    corrected = statistics.holm([0.04, np.nan, 0.01, 0.03, 0.6])
    np.testing.assert_allclose(corrected, [0.09, np.nan, 0.04, 0.09, 0.6])
    assert statistics.holm([]).size == 0


def test_runs_join_only_methods_that_no_test_separates():
    base = np.linspace(0.7, 0.8, 12)
    wobble = 0.001 * np.arange(1, 13) * (-1) ** np.arange(12)
    scores = np.column_stack([base + 0.1, base + wobble, base, base - 0.1])
    p_values = statistics.pairwise_wilcoxon(scores)
    assert p_values[0, 3] == p_values[3, 0] == pytest.approx(6 * 2 / 2**12)
    assert statistics.indistinct_runs(p_values) == [(1, 2)]


def test_runs_may_overlap_but_none_lies_inside_another():
    far_apart = np.abs(np.subtract.outer(range(4), range(4))) > 2
    assert statistics.indistinct_runs(np.where(far_apart, 0.0, 1.0)) == [(0, 2), (1, 3)]
    assert statistics.indistinct_runs(statistics.pairwise_wilcoxon(np.ones((3, 1)))) == []


@pytest.mark.parametrize(("n_pairs", "n_methods"), [(5, 2), (6, 2), (12, 14), (12, 15)])
def test_can_separate_foretells_whether_a_clean_sweep_is_significant(n_pairs, n_methods):
    scores = np.outer(np.arange(1.0, n_pairs + 1), np.arange(n_methods))
    significant = (statistics.pairwise_wilcoxon(scores) < statistics.ALPHA).any()
    assert statistics.can_separate(n_pairs, n_methods) == significant
