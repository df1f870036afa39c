"""The default blend of numbers gains where members stray, and does no harm on unlike rows."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import evalkit
from evalkit.steps.blends import robust_mean


def recipe_for(truth, members, metric="mae", **options):
    return evalkit.tune(y_true=truth, y_pred=members, metrics=metric, folds=0, **options).recipe


def noisy(truth, generator, names="abcd", noise=1.0):
    return {name: truth + generator.normal(0, noise, len(truth)) for name in names}


def mae(predicted, truth):
    return np.abs(predicted - truth).mean()


@pytest.mark.parametrize("absolute", [True, False])
def test_the_robust_means_slopes_are_those_of_its_loss(absolute):
    errors, shares = np.random.default_rng(0).standard_t(3, (3, 50)), np.full(50, 0.02)
    point = np.array([0.2, 0.3, 0.5, -0.4])

    def loss(at):
        return robust_mean._log_of_error(errors, shares, at[:-1], at[-1], absolute)

    expected = approx_fprime(point, lambda at: loss(at)[0])
    assert np.append(*loss(point)[1:]) == pytest.approx(expected, abs=1e-5)


def test_members_that_are_now_and_then_far_off_are_outvoted():
    generator = np.random.default_rng(0)
    truth = generator.normal(0, 3, 2000)
    members = {
        name: scores + (generator.random(2000) < 0.1) * generator.normal(0, 5, 2000)
        for name, scores in noisy(truth, generator, "abcde", 0.1).items()
    }
    recipe = recipe_for(truth[:1000], {name: each[:1000] for name, each in members.items()})
    mean = np.mean(list(members.values()), axis=0)
    assert mae(recipe.predict(members)[1000:], truth[1000:]) < mae(mean, truth) / 3


def test_a_signed_fit_that_is_far_ahead_still_wins():
    truth, error = np.random.default_rng(0).normal(size=(2, 400))
    members = {"a": truth + error, "b": truth + 2 * error}
    assert mae(recipe_for(truth, members).predict(members), truth) < 0.01


def test_a_bias_at_rare_levels_is_not_applied_when_they_become_usual():
    generator = np.random.default_rng(0)
    old, new = generator.gamma(20, 1.35, 4000), generator.gamma(20, 2.3, 4000)
    truth = old + generator.normal(size=4000) + (old > 42) * generator.exponential(6, 4000)
    recipe, members = recipe_for(truth, noisy(old, generator)), noisy(new, generator)
    later = new + generator.normal(size=4000)
    mean = np.mean(list(members.values()), axis=0)
    assert mae(recipe.predict(members), later) < 1.1 * mae(mean, later)


def test_rows_in_order_of_time_do_not_reward_a_fit_for_recalling_its_neighbours():
    generator = np.random.default_rng(0)

    def days():
        """Each day has its own level and errors, which its 50 rows share."""
        level, *errors = generator.normal(size=(5, 40)).repeat(50, axis=1)
        members = {name: 3 * level + error for name, error in zip("abc", errors, strict=False)}
        return 3 * level + errors[-1] + generator.normal(0, 0.1, 2000), members

    recipe, (truth, members) = recipe_for(*days()), days()
    mean = np.mean(list(members.values()), axis=0)
    assert mae(recipe.predict(members), truth) < 1.15 * mae(mean, truth)


def test_between_repeated_rows_the_correction_is_no_larger_than_at_them():
    generator = np.random.default_rng(0)
    level, *errors = generator.normal(size=(5, 40))[:, generator.integers(0, 40, 2000)]
    members = {name: 3 * level + error for name, error in zip("abc", errors, strict=False)}
    truth = 3 * level + errors[-1] + generator.normal(0, 0.1, 2000)
    usual = generator.normal(0, 2, 500)
    said = recipe_for(truth, members).predict(noisy(usual, generator, "abc"))
    assert np.abs(said - usual).max() < 6


@pytest.mark.parametrize("blend", [None, "linear"])
def test_the_blend_follows_all_members_far_away_but_not_one(blend):
    generator = np.random.default_rng(0)
    truth = generator.normal(50, 10, 500)
    recipe = recipe_for(truth, noisy(truth, generator), blend=blend)
    rows = {name: [5000.0, 50.0, 50.0] for name in "abc"} | {"d": [5000.0, 1e9, -1e300]}
    moved, *broken = recipe.predict(rows)
    assert moved == pytest.approx(5000, rel=0.02)
    assert broken == pytest.approx([50, 50], abs=35)


@pytest.mark.parametrize("blend", [None, "linear"])
def test_a_member_that_hardly_varies_is_left_out(blend):
    generator = np.random.default_rng(0)
    truth = generator.normal(50, 10, 300)
    members = noisy(truth, generator, "ab", 3)
    members["flat"] = 1 + 3e-8 * generator.normal(size=300) + 1e-8 * (truth - members["a"])
    assert recipe_for(truth, members, blend=blend).to_dict()["inputs"] == ["a", "b"]


@pytest.mark.parametrize(
    ("limits", "expected"),
    [((0, 9), (0, 9)), ((-50, 50), (None, None)), ((-2, 50), (-2, None)), ((-50, 0), (None, 0))],
)
@pytest.mark.parametrize("blend", [None, "linear"])
def test_the_output_stays_within_the_limits_of_the_truth(limits, expected, blend):
    generator = np.random.default_rng(0)
    truth = generator.normal(3, 6, 300).clip(*limits)
    recipe = recipe_for(truth, noisy(truth, generator), blend=blend)
    ends = recipe.predict({name: [-1000.0, 1000.0] for name in "abcd"})
    assert tuple(None if abs(end) > 100 else end for end in ends) == expected


@pytest.mark.parametrize("sign", [1, -1])
def test_a_truth_that_kept_clear_of_zero_crosses_it_only_with_most_members(sign):
    generator = np.random.default_rng(0)
    summer = sign * generator.normal(22, 2, 400)
    recipe = recipe_for(summer, noisy(summer + sign, generator, noise=0.3))
    winter, thaw = recipe.predict({name: sign * np.array([-8, 0.1]) for name in "abcd"})
    assert sign * winter == pytest.approx(-9, abs=1)
    assert thaw == 0


def test_an_amount_that_comes_near_zero_never_crosses_it():
    generator = np.random.default_rng(0)
    amounts = generator.gamma(2, 5, 400)
    recipe = recipe_for(amounts, noisy(amounts, generator))
    assert recipe.predict({name: [-8.0] for name in "abcd"})[0] == 0


def test_the_scale_of_the_weights_changes_nothing():
    generator = np.random.default_rng(0)
    truth, weights = generator.normal(size=300), generator.uniform(0.5, 2, 300)
    members = noisy(truth, generator)
    small, large = (recipe_for(truth, members, weight=weights * by) for by in (1e-4, 1e4))
    assert small.predict(members) == pytest.approx(large.predict(members), abs=1e-6)


def test_a_wide_pool_is_narrowed_to_its_better_members():
    generator = np.random.default_rng(0)
    truth = generator.normal(0, 5, 100)
    good = noisy(truth, generator, [f"good{at}" for at in range(60)])
    poor = noisy(truth, generator, [f"poor{at}" for at in range(60)], 4)
    inputs = recipe_for(truth, poor | good, "rmse").to_dict()["inputs"]
    assert len(inputs) == 40
    assert sum(name in good for name in inputs) >= 36


@pytest.mark.parametrize("absolute", [False, True])
def test_the_robust_means_loss_is_the_same_in_blocks(absolute, monkeypatch):
    generator = np.random.default_rng(0)
    problem = generator.normal(size=(4, 100)), np.full(100, 0.01), np.full(4, 0.25), 0.3, absolute
    whole = np.hstack(robust_mean._log_of_error(*problem))
    monkeypatch.setattr(robust_mean, "_BLOCK_CELLS", 28)
    assert np.hstack(robust_mean._log_of_error(*problem)) == pytest.approx(whole)
