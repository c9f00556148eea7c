"""Every gradient, against central differences of the loss."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import expit

from mda.base.context import Rows
from mda_baselines import DANN, SBDA, SDA, SDADSS, BilingualAE, CompositeDA, FineTunedSAE
from mda_baselines.sgd.corruption import Gaussian, Masking
from mda_baselines.sgd.losses import sigmoid_cross_entropy, softmax_cross_entropy, squared_error
from mda_baselines.sgd.optimizers import Adam, Momentum, Parameter, joined

BATCH = np.array([7, 0, 3, 9, 4, 11, 6, 1])


@pytest.fixture(params=[np.asarray, sp.csr_matrix], ids=["dense", "sparse"])
def rows(request):
    """Seven source rows in three classes, one of them unlabelled, and five target rows."""
    X = (np.random.default_rng(0).random((12, 5)) < 0.6).astype(float)
    y = np.r_[0, 1, 2, 0, 1, 2, [-1] * 6]
    return Rows.from_encoded(request.param(X), np.arange(12) >= 7, y)


def loss(model, learn=False):
    return model.loss(BATCH, np.random.default_rng(1), learn)


def learn(model):
    """Fill the gradients, at a point where no bias is zero and so no rectifier is at its kink."""
    for seed, parameter in enumerate(model.parameters):
        parameter.value += np.random.default_rng(seed).normal(0, 0.3, parameter.value.shape)
    loss(model, learn=True)


def assert_gradient(parameter, objective, step=1e-6):
    expected = np.zeros_like(parameter.value)
    for index in np.ndindex(expected.shape):
        middle = parameter.value[index]
        for sign in (1, -1):
            parameter.value[index] = middle + sign * step
            expected[index] += sign * objective() / (2 * step)
        parameter.value[index] = middle
    assert abs(expected).max() > 1e-3
    assert_allclose(parameter.gradient, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "depth", "scale", "n_heads"),
    [
        (SDA(noise=0.3), 0, 1, 1),
        (SDA(noise=0.3, width=0.6), 0, -2, 1),
        (SDA(n_layers=2), 1, 1, 1),
        (SDADSS(noise=0.3, supervision="domain", strength=2), 0, 1, 2),
        (SDADSS(noise=0.3, supervision="sentiment", strength=2), 0, 1, 2),
        (SDADSS(noise=0.3, n_layers=2), 0, 1, 1),
        (SDADSS(n_layers=2, strength=2), 1, 1, 3),
        (SDA(noise=0, sparsity=0.4), 0, 1, 1),
        (CompositeDA(noise=0.5, lowest_noise=0.1, n_levels=3, width=1, sparsity=0.2), 0, 1, 1),
        (SBDA(noise=0.3, ridge=0.1, variance=0.5, width=1), 0, 1, 1),
        (SBDA(noise=0.3, ridge=0.1, variance=0.5, width=1), 0, -2, 1),
    ],
    ids=str,
)
def test_autoencoders_descend_their_loss(rows, estimator, depth, scale, n_heads):
    rows.depth = depth
    model = estimator.autoencoder(rows.input * scale, rows)
    learn(model)
    assert len(model.heads) == n_heads
    for parameter in model.parameters:
        assert_gradient(parameter, lambda: loss(model))


def test_fine_tuning_descends_the_label_loss_through_every_layer(rows):
    rows = Rows.from_encoded(rows.input, rows.target, np.arange(12) % 3)
    model = FineTunedSAE(pretrain=False, n_layers=3, width=1).network(rows.input, rows)
    learn(model)
    assert len(model.parameters) == 8
    for parameter in model.parameters:
        assert_gradient(parameter, lambda: loss(model))


def test_the_bilingual_autoencoder_descends_both_languages_loss(rows):
    estimator, X = BilingualAE(noise=0.2, width=2, dtype="float64"), rows.input
    model = estimator.autoencoder(X[:, :2], X[:, 2:], rows.random)
    learn(model)
    for parameter in model.parameters:
        assert_gradient(parameter, lambda: loss(model))


def test_danns_encoder_ascends_the_loss_that_its_adversary_descends(rows):
    model = DANN(n_hidden=3, strength=0.7, domain_decay=0.2).network(rows.input, rows)
    learn(model)
    labels, adversary = model.heads
    domains = replace(model, heads=[replace(adversary, adversary=False)])

    def decay():
        return 0.7 * 0.2 * np.square(adversary.layer.matrix).sum() / 2

    for layer, objective in [
        (model.encoder, lambda: loss(model) - loss(domains)),
        (labels.layer, lambda: loss(model)),
        (adversary.layer, lambda: loss(domains) + decay()),
    ]:
        assert_gradient(layer.weights, objective)
        assert_gradient(layer.bias, objective)


def test_heads_average_over_labelled_rows_and_weigh_the_domains_equally(rows):
    labels, domains = DANN(strength=3).network(rows.input, rows).heads
    assert_allclose(labels.row_weights / 12, [1 / 6] * 6 + [0] * 6)
    assert_allclose(domains.row_weights / 12, [1.5 / 7] * 7 + [1.5 / 5] * 5)


def test_losses_are_exact_at_extreme_outputs():
    outputs = np.array([[-500, 0.3, 500], [90, -2, -90]], np.float32)
    targets = np.array([[1, 0, 0], [1, 0, 0]], np.float32)
    losses, delta = sigmoid_cross_entropy(outputs.copy(), targets)
    assert_allclose(losses, (np.logaddexp(0, outputs) - targets * outputs).sum(1), rtol=1e-5)
    assert_allclose(delta, expit(outputs) - targets, atol=1e-6)
    assert_allclose(softmax_cross_entropy(outputs.copy(), targets)[0], [1000, 0], atol=1e-6)
    assert_allclose(squared_error(targets + 2, targets)[0], [6, 6])


def test_update_rules_are_the_textbook_ones():
    gradients = np.random.default_rng(0).normal(size=(6, 4, 3))
    adam, momentum = Parameter(np.zeros((4, 3))), Parameter(np.zeros((4, 3)))
    rules = Adam(adam, 0.1), Momentum(momentum, 0.1)
    first = second = velocity = by_adam = by_momentum = 0
    for t, gradient in enumerate(gradients, 1):
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        by_adam -= 0.1 * first / (1 - 0.9**t) / (np.sqrt(second / (1 - 0.999**t)) + 1e-8)
        velocity = 0.9 * velocity + gradient
        by_momentum -= 0.1 * velocity
        for parameter, rule in zip((adam, momentum), rules, strict=True):
            parameter.gradient += gradient
            rule.step()
    assert_allclose(adam.value, by_adam)
    assert_allclose(momentum.value, by_momentum)


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_matrix])
def test_corruption_keeps_the_mean_and_leaves_its_input_alone(kind):
    X, generator = kind(np.ones((200, 100), np.float32)), np.random.default_rng(0)
    masked, shaken = Masking(0.8)(X, generator), Gaussian(0.5)(X, generator)
    assert (masked != 0).sum() == pytest.approx(4000, rel=0.05)
    assert [masked.mean(), shaken.mean(), shaken.std()] == pytest.approx([1, 1, 0.5], rel=0.05)
    assert X.min() == X.max() == 1


def test_one_update_of_the_joined_parameters_equals_one_for_each(rows):
    models = [DANN(dtype="float64").network(rows.input, replace(rows)) for _ in range(2)]
    apart = [Adam(parameter, 0.1) for parameter in models[0].parameters]
    for model, optimizers in zip(
        models, (apart, [Adam(joined(models[1].parameters), 0.1)]), strict=True
    ):
        for _ in range(3):
            loss(model, learn=True)
            for optimizer in optimizers:
                optimizer.step()
    for a, b in zip(*(model.parameters for model in models), strict=True):
        assert_allclose(a.value, b.value)
