"""Mapping a simulated megapixel of 186 bands, beside scikit-learn and a plain torch network.

    python benchmarks/classifier_speed.py [svm | cnn]

The peers' times are measured on a tenth of the pixels and multiplied by ten.
"""

import sys
import time

import numpy as np
import torch
from common import best_time, heading, line, tiled
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import nn

import napari_heritage as nh
from napari_heritage.learning import torch_loop
from napari_heritage.learning.holdout import validation_rows
from napari_heritage.learning.method import Examples, Monitor

sample = nh.samples.relief()
library = nh.Library.from_regions(sample.cube, sample.regions)
cube = nh.Cube(tiled(np.asarray(sample.cube), 1000, 1000), library.wavelengths)
tenth = cube[:, ::10].reshape(-1, 186)
truth, pixels = sample.labels.ravel(), np.asarray(sample.cube).reshape(-1, 186)
rows = np.random.default_rng(0).choice(np.flatnonzero(truth), 3000, replace=False)
everywhere = nh.Library(pixels[rows], truth[rows], library.wavelengths).in_order(
    [str(n) for n in range(1, 12)]
)


def svm(library, title):
    heading(
        f"SVM, {title}",
        "Kernel",
        "Support vectors",
        "`SVC.predict`, s",
        "Ours, s",
        "Times faster",
        "Same label",
    )
    times = {}
    for kernel in ("rbf", "linear", "poly", "sigmoid"):
        peer = make_pipeline(StandardScaler(), SVC(kernel=kernel, C=100))
        peer.fit(library.spectra.astype(float), library.targets)
        start = time.perf_counter()
        expected = peer.predict(tenth.astype(float))
        times[kernel] = 10 * (time.perf_counter() - start)
        model = nh.train(library, nh.SVM(kernel))
        ours = best_time(lambda model=model: nh.classify(cube, model).labels, 3)
        same = np.mean(nh.classify(cube, model).labels[:, ::10].ravel() == expected + 1)
        line(
            kernel,
            len(peer[1].support_),
            f"{times[kernel]:.1f}",
            f"{ours:.2f}",
            f"{times[kernel] / ours:.0f}",
            f"{same:.3%}",
        )
    return times["rbf"]


def plain_network(spectra, targets):
    """Two convolutions with pooling, as in the paper, trained by the same loop as ours."""
    network = nn.Sequential(
        nn.Unflatten(1, (1, 186)),
        *(nn.Conv1d(1, 32, 3), nn.ReLU(), nn.MaxPool1d(2)),
        *(nn.Conv1d(32, 64, 3), nn.ReLU(), nn.MaxPool1d(2)),
        *(nn.Flatten(), nn.Linear(64 * 45, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, 11)),
    )
    scaler = StandardScaler().fit(spectra)
    held = validation_rows(
        Examples(spectra, targets, library.classes, None, np.zeros(len(targets)))
    )
    parts = [(scaler.transform(spectra[rows]), targets[rows]) for rows in (~held, held)]

    def objective(batch, wanted):
        loss = nn.functional.cross_entropy(network(batch), wanted)
        return loss, loss.detach()

    torch_loop.fit_network(
        network, objective, *parts, torch_loop.Schedule(1e-3, 64, 100, 10), Monitor()
    )

    def predict(pixels):
        with torch.inference_mode():
            batches = torch.tensor(scaler.transform(pixels)).split(512)
            return torch.cat([network.cpu()(batch).argmax(1) for batch in batches]).numpy()

    return predict


def cnn():
    heading(
        "CNN, mean of 3 seeds",
        "Network",
        "Mapping, s",
        "Right, trained on flat paint",
        "Right, trained all over",
    )
    tested = np.setdiff1d(np.flatnonzero(truth), rows)[::5]
    right = np.zeros((2, 2, 3))
    for column, source in enumerate((library, everywhere)):
        for seed in range(3):
            torch.manual_seed(seed)
            predict, model = (
                plain_network(source.spectra, source.targets),
                nh.train(source, nh.CNN(random_state=seed)),
            )
            found = (
                predict(pixels[tested]) + 1,
                nh.classify(sample.cube, model).labels.ravel()[tested],
            )
            right[:, column, seed] = [np.mean(each == truth[tested]) for each in found]
    times = (
        10 * best_time(lambda: predict(tenth), 2),
        best_time(lambda: nh.classify(cube, model).labels, 3),
    )
    for name, seconds, shares in zip(
        ("plain `Conv1d`, 32 and 64 filters", "ours"), times, right, strict=True
    ):
        line(name, f"{seconds:.2f}", *(f"{share:.1%}" for share in shares.mean(axis=1)))


if "cnn" not in sys.argv:
    rbf_seconds = svm(library, "trained on flat paint")
    svm(everywhere, "trained all over")
    heading("Recommended", "Job", "s", "Share of `SVC.predict` with RBF")
    seconds = best_time(lambda: nh.classify(cube, nh.train(library)).labels, 3)
    line("train and map, on flat paint", f"{seconds:.2f}", f"{seconds / rbf_seconds:.0%}")
if "svm" not in sys.argv:
    cnn()
