"""Training and unmixing, beside a plain torch loop and SciPy. Simulated mixtures."""

import time
from itertools import pairwise

import numpy as np
import torch
from common import best_time, heading, line
from mixture_data import hapke_mixtures, usgs_palette
from scipy.optimize import nnls
from torch import nn

import napari_heritage as nh
from napari_heritage.spectra.kubelka_munk import into, k_over_s
from napari_heritage.unmixing.twin_network import twin_objective

palette = usgs_palette()
library = hapke_mixtures(palette, 12_000, 0)


def plain_loop():
    """Return the seconds and validation loss of each epoch, with the paper's settings."""
    torch.manual_seed(0)
    inputs = [
        torch.tensor(each) for each in (library.spectra, np.log(k_over_s(library.spectra) + 0.01))
    ]
    inputs = [(each - each.mean(0)) / each.std(0) for each in inputs]
    shares = torch.tensor(library.mixtures().shares[library.targets], dtype=torch.float32)
    order = torch.tensor(np.random.default_rng(0).permutation(12_000))
    validation, training = order[1200:2400], order[2400:]
    sizes = (288, 256, 128, 64, 32)

    def network():
        hidden = [part for a, b in pairwise(sizes) for part in (nn.Linear(a, b), nn.ReLU())]
        return nn.Sequential(*hidden, nn.Linear(32, 11))

    twins = nn.ModuleList([network(), network()])
    optimiser, epochs, start = torch.optim.Adam(twins.parameters(), 1e-3), [], time.perf_counter()

    def loss(rows):
        presence, amounts = (twin(each[rows]) for twin, each in zip(twins, inputs, strict=True))
        return twin_objective(presence, presence.detach().sigmoid() * amounts, shares[rows])[0]

    while len(epochs) < 200 and (
        len(epochs) < 11 or np.argmin(epochs, axis=0)[1] >= len(epochs) - 10
    ):
        for rows in training[torch.randperm(len(training))].split(64):
            optimiser.zero_grad()
            loss(rows).backward()
            optimiser.step()
        with torch.no_grad():
            epochs.append((time.perf_counter() - start, loss(validation).item()))
    return epochs


def training():
    heading(
        "12,000 spectra of 288 bands",
        "Loop",
        "Best validation loss",
        "Seconds to the plain loop's best",
    )
    seconds, target = min(plain_loop(), key=lambda epoch: epoch[1])
    line("plain", f"{target:.4f}", f"{seconds:.1f}")
    epochs, start = [], time.perf_counter()
    nh.train(
        library,
        nh.MixtureNet(simulated=0),
        on_epoch=lambda epoch: epochs.append((time.perf_counter() - start, epoch.validation_loss)),
    )
    reached = next((when for when, loss in epochs if loss <= target), np.nan)
    line("ours, with all preparation", f"{min(loss for _, loss in epochs):.4f}", f"{reached:.1f}")


def mapping():
    heading(
        "240,000 pixels, 11 pigments",
        "Method",
        "SciPy, µs per pixel",
        "Ours",
        "Times faster",
        "Largest difference",
    )
    cube = nh.Cube(np.tile(library.spectra, (20, 1)).reshape(400, 600, -1), palette.wavelengths)
    for domain in ("absorbance", "reflectance", "k/s"):
        members, pixels = (
            into(domain, each.astype(float))
            for each in (palette.spectra, cube[:10].reshape(6000, -1))
        )
        matrix = np.ascontiguousarray(members.T)

        def peer(matrix=matrix, pixels=pixels):
            return np.array([nnls(matrix, pixel)[0] for pixel in pixels])

        model, expected = nh.train(palette, nh.LeastSquares(domain)), peer()
        theirs, ours = (
            best_time(peer, 3) / 6000,
            best_time(lambda model=model: nh.unmix(cube, model)) / 240_000,
        )
        found = nh.unmix(cube, model).fractions[:10].reshape(6000, -1)
        difference = np.abs(found - expected / expected.sum(axis=1, keepdims=True)).max()
        line(
            domain,
            f"{theirs * 1e6:.1f}",
            f"{ours * 1e6:.2f}",
            f"{theirs / ours:.0f}",
            f"{difference:.0e}",
        )
    start = time.perf_counter()
    model = nh.train(palette, nh.MixtureNet())
    trained = time.perf_counter() - start
    line(
        f"network, after {trained:.0f} s of training",
        "",
        f"{best_time(lambda: nh.unmix(cube, model), 2) / 0.24:.2f}",
        "",
        "",
    )


mapping()
training()
