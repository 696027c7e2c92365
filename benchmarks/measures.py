"""The eight measures beside Spectral Python, from memory and from files. Simulated data."""

import tempfile
from pathlib import Path

import numpy as np
import spectral
from common import AXES, best_time, heading, line, tiled, write_header

import napari_heritage as nh

sample = nh.samples.relief()
wavelengths = sample.cube.wavelengths
library = nh.Library.from_regions(sample.cube, sample.regions)
means = library.means().spectra
values = tiled(np.asarray(sample.cube), 1000, 1000)


def ours(make_cube, measure):
    model = nh.train(library, nh.Matcher(measure))
    return best_time(lambda: nh.classify(make_cube(), model).labels, 9)


heading("1000 x 1000 x 186, 11 classes, in memory", "Job", "ms", "Times faster than the peer")
peer = best_time(lambda: spectral.spectral_angles(values, means).argmin(axis=2))
line("`spectral.spectral_angles` and argmin", f"{peer * 1e3:.0f}", 1)
one_pass = best_time(values.max)
line("one plain pass, `values.max()`", f"{one_pass * 1e3:.0f}", f"{peer / one_pass:.1f}")
in_memory = {}
for measure in nh.MEASURES:
    in_memory[measure] = ours(lambda: nh.Cube(values, wavelengths), measure)
    line(measure.upper(), f"{in_memory[measure] * 1e3:.0f}", f"{peer / in_memory[measure]:.1f}")

heading("Opened, calibrated and mapped from uint16", "File", "SAM, ms", "SAM", "Worst of the eight")
counts = tiled(sample.raw.stored, 1000, 1000)
dark = np.full((1, 1000, 186), 110.0)
white = dark + (sample.raw[:, -28] - 110).mean(axis=0) / 0.99
with tempfile.TemporaryDirectory() as folder:
    for interleave, axes in AXES.items():
        path = Path(folder) / f"{interleave}.raw"
        np.ascontiguousarray(counts.transpose(axes)).tofile(path)
        write_header(path, counts.shape, interleave, wavelengths)
        times = {
            measure: ours(lambda path=path: nh.calibrate(nh.read_cube(path), white, dark), measure)
            for measure in nh.MEASURES
        }
        ratios = [times[measure] / in_memory[measure] for measure in ("sam", *nh.MEASURES)]
        line(
            interleave.upper(),
            f"{times['sam'] * 1e3:.0f}",
            f"{ratios[0]:.2f} x memory",
            f"{max(ratios):.2f} x memory",
        )
