"""What a mural's pixels are clustered by: principal components, or a sparse autoencoder's code."""

from collections.abc import Callable

import numpy as np

from napari_heritage.core.progress import Progress
from napari_heritage.core.typing import Floats
from napari_heritage.learning.method import Monitor
from napari_heritage.spectra.components import components

_SIGNAL_AXES = 10


def band_noise(spectra: Floats) -> Floats:
    """Return each band's noise: what the main components of the scaled bands leave of it."""
    scale = spectra.std(axis=0, dtype=float) + 1e-30
    pca = components(spectra / scale.astype(np.float32))
    kept = min(_SIGNAL_AXES, len(scale) // 2)
    left = np.square(pca.axes[:, kept:]) @ pca.variances[kept:]
    # A band that is all noise makes a component of its own, which this undoes.
    share = np.sqrt(left) / np.square(pca.axes[:, kept:]).sum(axis=1).clip(1e-9)
    return np.asarray(scale * share.clip(0, 1))


def sparse_encoder(
    spectra: Floats, units: int, sparsity: float, random_state: int, progress: Progress
) -> Callable[[Floats], Floats]:
    """Train one sigmoid layer to reconstruct spectra while it is mostly silent."""
    import torch
    from scipy.special import expit
    from torch import Tensor, nn

    from napari_heritage.learning import torch_loop

    mean = spectra.mean(axis=0)
    gain = np.float32(1 / (np.linalg.norm(spectra - mean) / np.sqrt(len(spectra)) + 1e-20))
    scaled = ((spectra - mean) * gain).astype(np.float32)
    with torch_loop.seeded(random_state), torch_loop.single_threaded_torch():
        encoder, decoder = nn.Linear(len(mean), units), nn.Linear(units, len(mean))
        nn.init.constant_(encoder.bias, float(np.log(sparsity / (1 - sparsity))))

        def objective(batch: Tensor) -> tuple[Tensor, Tensor]:
            code = encoder(batch).sigmoid()
            error, active = (
                (decoder(code) - batch).square().sum(1).mean(),
                code.mean(0).clamp(1e-6, 1 - 1e-6),
            )
            divergence = sparsity * torch.log(sparsity / active) + (1 - sparsity) * torch.log(
                (1 - sparsity) / (1 - active)
            )
            return error + divergence.sum(), 1 - error.detach()

        schedule = torch_loop.Schedule(0.03, 256, 30, 30, annealed=True)
        torch_loop.fit_network(
            nn.ModuleList([encoder, decoder]),
            objective,
            [scaled],
            [scaled[::10]],
            schedule,
            Monitor(progress),
        )
    weights = torch_loop.weights_of(encoder)
    return lambda block: expit((block - mean) * gain @ weights["weight"].T + weights["bias"])
