"""`adapt` and `predict` on raw reviews, as commands and in Python."""

import subprocess

import numpy as np
import pandas as pd
import pytest

import mda


def reviews(domain, n, path):
    """n distinct reviews: each joins halves of two real ones that have the same label."""
    texts = np.r_[domain.train.documents, domain.test.documents]
    labels = np.r_[domain.train.labels, domain.test.labels]
    random = np.random.default_rng(0)
    first = np.resize(random.permutation(len(texts)), n)
    second = first.copy()
    for label in np.unique(labels) if n > len(texts) else ():
        same = labels[first] == label
        second[same] = random.permutation(first[same])
    joined = [
        a[: len(a) // 2] + b[len(b) // 2 :]
        for a, b in zip(texts[first], texts[second], strict=True)
    ]
    pd.DataFrame({"text": joined, "label": labels[first]}).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def model(texts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    mda.adapt(*task(texts, folder), save=folder / "model")
    return folder / "model"


def task(texts, folder, n_source=2000, n_target=2000):
    sizes = {"books": n_source, "kitchen": n_target}
    return [reviews(texts[name], n, folder / f"{name}.csv") for name, n in sizes.items()]


@pytest.mark.parametrize("version", ["release", "checkout"])
@pytest.mark.parametrize("method", ["msda-st", "msda"])
@pytest.mark.parametrize("n", [4000, 20_000])
def test_adapt(command, python, texts, tmp_path, n, method, version):
    files, out = task(texts, tmp_path, n // 2, n // 2), tmp_path / "out.csv"
    args = "-m", "mda", "adapt", *files, "--method", method, "--out", out
    command(f"adapt with {method}, {n:,} rows", *args, python=python, rounds=1 + (n < 5000))


@pytest.mark.parametrize(
    "option", ["", "--shares 50,50", "--ask 50", "--use-labels", "--explain", "--compact"]
)
@pytest.mark.parametrize("n", [2000, 50_000])
def test_adapt_options(command, texts, tmp_path, n, option):
    source, target = task(texts, tmp_path, n_target=n)
    table = pd.read_csv(target)
    table.assign(label=table.label[:50]).to_csv(target, index=False)
    files = source, target, "--out", tmp_path / "out.csv", "--save", tmp_path / "model"
    command(f"adapt's options, {n:,} target rows", "-m", "mda", "adapt", *files, *option.split())


@pytest.mark.parametrize(
    ("version", "n"), [("release", 180_000), ("checkout", 180_000), ("checkout", 1_000_000)]
)
def test_adapt_at_scale(command, python, notes, texts, tmp_path, version, n):
    out = tmp_path / "out.csv"
    args = "-m", "mda", "adapt", *task(texts, tmp_path, 20_000, n), "--out", out
    command("adapt, with 20,000 labelled rows", *args, python=python)
    labels = pd.read_csv(out, usecols=["label", "prediction"])
    notes["accuracy"] = f"{100 * np.mean(labels.label == labels.prediction):.2f}"


@pytest.mark.parametrize("version", ["release", "checkout"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_adapt_on_numbers(command, python, tmp_path, suffix, version):
    """A table as wide as a small encoder's, whose reading and writing outweigh the fit."""
    random, files = np.random.default_rng(0), []
    for n, shift in ((5000, 0.0), (20_000, 0.1)):
        y = random.integers(0, 4, n)
        X = (random.normal(shift, size=(n, 384)) + 2 * np.eye(384)[y]).astype(np.float32)
        files.append(tmp_path / f"{n}.{suffix}")
        table = pd.DataFrame(X).add_prefix("d").assign(label=y)
        getattr(table, f"to_{suffix}")(files[-1], index=False)
    args = "-m", "mda", "adapt", *files, "--out", tmp_path / f"out.{suffix}"
    command(f"adapt on 25,000 rows of 384 numbers, as {suffix}", *args, python=python)


def test_adapt_in_python(timed, texts, tmp_path):
    files = task(texts, tmp_path)
    timed("adapt in Python", lambda: mda.adapt(*files, out=tmp_path / "out.csv"))


@pytest.mark.parametrize("version", ["release", "checkout"])
@pytest.mark.parametrize("n", [1, 10_000, 50_000])
def test_predict(command, python, texts, tmp_path, n, version):
    """Each version saves a model of its own."""
    model, out = tmp_path / "model", tmp_path / "out.csv"
    fit = "-m", "mda", "adapt", *task(texts, tmp_path), "--out", out, "--save", model
    subprocess.run([*python, *fit], check=True, capture_output=True, cwd=tmp_path)
    args = "-m", "mda", "predict", model, reviews(texts["kitchen"], n, tmp_path / "new.csv")
    command(f"predict, {n:,} rows", *args, "--out", out, python=python, rounds=1 + 2 * (n < 50_000))


@pytest.mark.parametrize("n", [1, 10_000])
def test_predict_in_python(timed, texts, model, tmp_path, n):
    loaded, file = mda.load_model(model), reviews(texts["kitchen"], n, tmp_path / "new.csv")
    rounds = 20 if n == 1 else 2
    timed("predict, once loaded", lambda: mda.predict(loaded, file, tmp_path / "out.csv"), rounds)
