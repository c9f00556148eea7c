"""DANN as Ganin et al.'s Algorithm 1 has it: one dense source row and one target row a step."""

import numpy as np
from scipy.special import expit, softmax


class PerExampleDANN:
    def __init__(self, n_features, n_hidden=50, strength=1.0, rate=1e-3, seed=0):
        self.strength, self.rate, self.random = strength, rate, np.random.default_rng(seed)
        self.W, self.V = self.uniform(n_hidden, n_features), self.uniform(2, n_hidden)
        self.b, self.c, self.u, self.d = np.zeros(n_hidden), np.zeros(2), np.zeros(n_hidden), 0.0

    def uniform(self, n_outputs, n_inputs):
        limit = (6 / (n_inputs + n_outputs)) ** 0.5
        return self.random.uniform(-limit, limit, (n_outputs, n_inputs))

    def epoch(self, source, y, target):
        for x, label in zip(source, y, strict=True):
            other = target[self.random.integers(len(target))]
            h, h_other = expit(self.W @ x + self.b), expit(self.W @ other + self.b)
            error = softmax(self.V @ h + self.c) - np.eye(2)[label]
            miss = self.strength * (expit(self.u @ h + self.d) - 1)
            miss_other = self.strength * expit(self.u @ h_other + self.d)
            delta = (error @ self.V - miss * self.u) * h * (1 - h)
            delta_other = -miss_other * self.u * h_other * (1 - h_other)

            self.W -= np.outer(self.rate * delta, x) + np.outer(self.rate * delta_other, other)
            self.b -= self.rate * (delta + delta_other)
            self.V -= self.rate * np.outer(error, h)
            self.c -= self.rate * error
            self.u -= self.rate * (miss * h + miss_other * h_other)
            self.d -= self.rate * (miss + miss_other)

    def predict(self, X):
        return (expit(X @ self.W.T + self.b) @ self.V.T + self.c).argmax(1)
