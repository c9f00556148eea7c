"""The topic paper's analysis: why would reconstruction errors separate the classes?

    python -m benchmarks.reports.topic_analysis

It draws topic polarity, the errors beside PCA and t-SNE, d′ on its simulation, and accuracy against
the number of topics. Folds 0 to 2 of each corpus are held out, and the rest are fitted on.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from benchmarks.reports.topic_common import GROUP, OUT, count, folds_of, publish
from mda import registry
from mda.methods.configuration import apply_settings, build_estimator
from mda.report.style import COLOURS, FAINT, INK, plot, save
from mda_baselines.topics import Opinions, Terms, Topics

CORPORA = ("kitchen", "sms-spam")
#: The two on which the paper shows topic polarity.
POLAR_CORPORA = ("umich", "sentence-polarity")
N_ROWS, N_TOPICS = 2000, (10, 30, 100, 300)


@dataclass(frozen=True)
class Data:
    texts: np.ndarray
    y: np.ndarray
    classes: np.ndarray
    train: np.ndarray

    @classmethod
    @cache
    def of(cls, name):
        folds = folds_of(name, N_ROWS)
        classes, y = np.unique(folds.rows.labels, return_inverse=True)
        return cls(folds.rows.documents, y, classes, folds.numbers >= 3)

    def fit(self, method, **settings):
        """The fitted pipeline, and the counts of all rows."""
        X, model = count(self.texts, self.train), build_estimator(registry.methods[method])
        return apply_settings(model, settings).fit(X[self.train], self.y[self.train]), X


def topic_polarity(model, terms, opinions):
    """For each topic, the probability that a word drawn from it is positive, and negative."""
    known = dict(zip(opinions.words_, opinions.polarities_, strict=True))
    weights = model.components_ / model.components_.sum(axis=1, keepdims=True)
    return weights @ np.array([known.get(term, (False, False)) for term in terms])


def d_prime(values, y):
    """The distance between two classes' means, over the root mean square of their deviations."""
    first, second = values[y == 0], values[y == 1]
    return abs(first.mean(0) - second.mean(0)) / np.sqrt((first.var(0) + second.var(0)) / 2)


def simulated_accuracy(d_primes, n_samples=1000, n_repeats=100):
    """Fisher's accuracy on new samples of two Gaussian classes with independent features.

    The discriminant is blind to each feature's scale, so a variance of 1 stands for all others.
    """
    shape = 2, 2, n_repeats, n_samples // 2, len(d_primes)
    train, test = np.random.default_rng(0).standard_normal(shape)
    train[1] += d_primes
    test[1] += d_primes
    means = train.mean(axis=2, keepdims=True)
    scatter = ((train - means).mT @ (train - means)).sum(axis=0)
    scores = (test - means.mean(axis=0)) @ np.linalg.solve(scatter, (means[1] - means[0]).mT)
    return ((scores[0] < 0).mean() + (scores[1] > 0).mean()) / 2


def panels(axes, n, gap=0.3):
    """Split the axes into n, side by side."""
    axes.set_axis_off()
    width = 1 / (n + gap * (n - 1))
    return [axes.inset_axes((k * width * (1 + gap), 0, width, 1)) for k in range(n)]


def draw_polarity():
    opinions = Opinions().fit()
    with plot(5.6, 2.3) as axes:
        for panel, name in zip(panels(axes, 2), POLAR_CORPORA, strict=True):
            data, words = Data.of(name), Terms(pairs=False)
            topics = Topics(n_topics=30).fit(words.fit_transform(data.texts), data.y)
            for model, label in zip(topics.models_, ("negative", "positive"), strict=True):
                shares = 100 * topic_polarity(model, words.terms_, opinions)
                panel.plot(*shares.T, "o", markersize=3.5, label=f"{label} class")
            panel.set(title=name, xlabel="Positive words, %", ylabel="Negative words, %")
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0)
        save(axes, OUT / "polarity.svg")


def draw_errors(name, n_points=300):
    data = Data.of(name)
    model, X = data.fit("tm-sda-fisher")
    topics = model[0].transform(X)
    errors, held_out = model[-1].errors(topics), ~data.train
    views = {
        "Errors, fitted rows": (errors[data.train], data.y[data.train]),
        "Errors, held out": (errors[held_out], data.y[held_out]),
        "PCA, held out": (PCA(2, random_state=0).fit_transform(topics[held_out]), data.y[held_out]),
        "t-SNE, held out": (TSNE(random_state=0).fit_transform(topics[held_out]), data.y[held_out]),
    }
    with plot(6.4, 1.45) as axes:
        for panel, (title, (points, y)) in zip(panels(axes, 4, 0.15), views.items(), strict=True):
            colours = np.take(COLOURS, y[:n_points])
            panel.scatter(*points[:n_points].T, s=4, c=colours, linewidths=0, antialiased=False)
            panel.set(title=title, xticks=[], yticks=[])
            if title.startswith("Errors"):
                panel.set(xlabel="First class's SDA", ylabel="Second's")
        save(axes, OUT / f"errors-{name}.png")


def discriminability(name):
    """d′ of each SDA's error, of each LDA's first principal component, and of Fisher's score."""
    data = Data.of(name)
    model, X = data.fit("tm-sda-fisher")
    topics = model[0].transform(X)
    components = [
        PCA(1, random_state=0).fit(block[data.train]).transform(block)
        for block in np.hsplit(topics, 2)
    ]
    values = np.c_[*components, model[-1].errors(topics), model[-1].decision_function(topics)]
    names = ["LDA 1", "LDA 2", "SDA 1", "SDA 2", "Fisher's score"]
    sides = {"fitted": data.train, "held out": ~data.train}
    found = {side: d_prime(values[rows], data.y[rows]) for side, rows in sides.items()}
    return pd.DataFrame(found, names).T


def draw_discriminability():
    table = pd.concat({name: discriminability(name) for name in CORPORA}, names=["corpus", "rows"])
    publish("d-prime", table.map("{:.2f}".format))
    steps = np.linspace(0, max(2, table.iloc[:, :4].max(axis=None) + 0.2), 11)
    accuracy = [[100 * simulated_accuracy([a, b]) for a in steps] for b in steps]
    with plot(3.2, 3.2) as axes:
        lines = axes.contour(steps, steps, accuracy, range(55, 100, 5), colors=FAINT)
        axes.clabel(lines, fmt="%d%%", colors=INK, fontsize=8)
        for colour, name in zip(COLOURS, CORPORA, strict=False):
            for kind, face in (("SDA", colour), ("LDA", "white")):
                point = table.loc[(name, "held out"), [f"{kind} 1", f"{kind} 2"]]
                style = {"color": colour, "markerfacecolor": face, "clip_on": False}
                axes.plot(*point, "o", label=f"{name}, {kind}", **style)
        axes.set(title="Simulated accuracy, and held-out d′")
        axes.set(xlabel="d′ under the first class's model", ylabel="d′ under the second's")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        save(axes, OUT / "d-prime.svg")


def accuracy_by_topics(name):
    data, found = Data.of(name), {}
    for n_topics in N_TOPICS:
        for method in (m for m in GROUP if "text" not in registry.methods[m].needs):
            model, X = data.fit(method, n_topics=n_topics)
            found[method, n_topics] = 100 * model.score(X[~data.train], data.y[~data.train])
    return pd.Series(found).unstack(sort=False)


def draw_accuracy():
    with plot(5.6, 2.4) as axes:
        for panel, name in zip(panels(axes, 2, 0.2), CORPORA, strict=True):
            table = accuracy_by_topics(name)
            print(name, table.round(1), sep="\n")
            for k, (method, row) in enumerate(table.iterrows()):
                line = "-" if "sda" in method else "--" if method.startswith("tm") else ":"
                colour = [*COLOURS, "#999999", INK][k]
                panel.plot(list(map(str, N_TOPICS)), row, line, color=colour, label=method)
            panel.set(title=f"{name}: accuracy, %", xlabel="Topics in each LDA")
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1))
        save(axes, OUT / "topics.svg")


if __name__ == "__main__":
    draw_polarity()
    for corpus in CORPORA:
        draw_errors(corpus)
    draw_discriminability()
    draw_accuracy()
