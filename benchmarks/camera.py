"""Camera profiles beside colour-science's: mean CIE76, and the time for a photo.

python benchmarks/camera.py [accuracy] [speed]
"""

import json
import sys

import numpy as np
import pandas as pd
from common import best_time, data_folder, heading, line, private_memory
from scenes import kremer
from scipy.optimize import minimize_scalar

import napari_heritage as nh
from napari_heritage.camera.charts import named_positions
from napari_heritage.spectra.colorimetry import encoded, srgb_matrix, to_lab, weights
from napari_heritage.spectra.rendering import import_colour

colour, FOLDER = import_colour(), data_folder().parent / "colour"
TABLE = pd.read_csv(FOLDER / "coolpi/tables/ND_ODS.csv", sep=";")
WHITES = {
    **{
        "JN-D65": (0.9649, 1.1377),
        "JN-A": (1.1210, 0.3053),
        "JN-F": (0.9970, 0.5642),
        "JN-D50": (0.9913, 0.8752),
    },
    **{"IN-29": (1.0668, 0.3875), "IN-30": (0.9360, 0.7696), "OUT-38": (0.9641, 0.9472)},
}
MODELS = ("recommended", "gp", "polynomial", "linear")


def block(chart, light, positions=True):
    """Return one real photograph of a chart, by Molada-Tebar."""
    rows = TABLE[(TABLE.ColourChecker == chart) & (TABLE.illuminant == light)]
    places = named_positions(list(rows.patch_id))[1] if positions else None
    return nh.Patches.of(
        rows[list("RGB")],
        rows[list("XYZ")],
        np.insert(WHITES[light], 1, 1),
        places,
        list(rows.patch_id),
    )


def error(found, xyz, white):
    return np.linalg.norm(to_lab(found, white) - to_lab(xyz, white), axis=-1)


def fitted(patches, model):
    if model != "Cheung":
        return nh.characterize(patches, model=model).to_xyz
    return lambda rgb: colour.colour_correction(
        rgb, patches.rgb, patches.xyz, method="Cheung 2004", terms=17
    )


def left_out(patches, model):
    if model != "Cheung":
        return nh.characterize(patches, model=model).leave_one_out().delta_e.mean()
    found = [
        fitted(patches[kept], model)(patches.rgb[~kept])
        for kept in ~np.eye(len(patches), dtype=bool)
    ]
    return error(np.vstack(found), patches.xyz, patches.white).mean()


def at_best_gain(predict, rgb, xyz, white):
    search = minimize_scalar(
        lambda log: error(predict(rgb * np.exp(log)), xyz, white).mean(), bounds=(-1.2, 1.2)
    )
    return search.fun


def across(model, chart="CCC"):
    tests = [(block("CCDSG", light), block(chart, light)) for light in WHITES if light != "IN-29"]
    return np.mean(
        [at_best_gain(fitted(sg, model), test.rgb, test.xyz, test.white) for sg, test in tests]
    )


def through_cameras(model, spectra, wavelengths, cameras):
    """Fit to a simulated Classic under D65 that falls off by a tenth across the chart."""
    nm, errors = np.arange(410.0, 721, 5), []
    curves = colour.SDS_COLOURCHECKERS["BabelColor Average"].values()
    chart = np.array([np.interp(nm, each.wavelengths, each.values) for each in curves])
    paints = np.array([np.interp(nm, wavelengths, each) for each in spectra])
    light, observer = colour.SDS_ILLUMINANTS["D65"][nm][:, None], weights(nm, "D65", 2)
    places = np.column_stack(np.divmod(np.arange(24), 6))
    for seed, path in enumerate(cameras):
        data = json.loads(path.read_text())["spectral_data"]["data"]["main"]
        sensor, random = (
            np.array([data[str(int(each))] for each in nm]) * light,
            np.random.default_rng(seed),
        )
        sensor /= 1.5 * sensor.sum(axis=0).max()
        turn = random.uniform(0, 2 * np.pi)
        uneven = 1 + 0.05 * (places / (1.5, 2.5) - 1) @ (np.sin(turn), np.cos(turn))
        rgb = chart @ sensor * uneven[:, None] * random.normal(1, 0.002, (24, 3))
        patches = nh.Patches.of(rgb, chart @ observer, observer.sum(axis=0), places)
        errors.append(
            error(fitted(patches, model)(paints @ sensor), paints @ observer, patches.white).mean()
        )
    return np.mean(errors)


def accuracy():
    models = (*MODELS, "Cheung")
    heading("Mean CIE76", "Test", *models)
    for title, positions in (("SG, leave-one-out", True), ("the same without positions", False)):
        charts = [block("CCDSG", light, positions) for light in WHITES]
        chosen = models if positions else models[:1]
        line(
            title,
            *(f"{np.mean([left_out(chart, each) for chart in charts]):.2f}" for each in chosen),
        )
    line("fitted on the SG, tested on the Classic", *(f"{across(each):.2f}" for each in models))
    spectra, wavelengths = kremer("averages")
    cameras = sorted((FOLDER / "rawtoaces/camera").glob("*.json"))[::4]
    figures = [
        through_cameras(each, spectra.reshape(-1, 186), wavelengths, cameras) for each in models
    ]
    line(
        f"24 patches, tested on Kremer's, {len(cameras)} cameras",
        *(f"{each:.2f}" for each in figures),
    )


def speed():
    patches, random = block("CCDSG", "OUT-38"), np.random.default_rng(0)
    sample = nh.samples.rock_art().photo
    photo = np.tile(np.asarray(sample) * np.float32(0.7), (5, 5, 1))
    # From the darkest tones up, and well beyond the chart's colours.
    probes = patches.rgb[random.integers(96, size=300_000)] * np.exp(
        random.normal(0, 0.3, (300_000, 3))
    )
    probes = (probes * 10 ** random.uniform(-2.5, 0.2, (300_000, 1))).astype(np.float32)
    matrix = srgb_matrix(patches.white)

    def peer():
        xyz = colour.colour_correction(
            photo, patches.rgb, patches.xyz, method="Cheung 2004", terms=10
        )
        return encoded(xyz @ matrix)

    theirs = best_time(peer, 1)
    heading(
        "12 megapixels to sRGB",
        "Model",
        "Fit and leave-one-out, s",
        "First photo, s",
        "Later ones",
        "Times faster",
        "Mean and worst CIE76 of the table",
    )
    line("colour-science's polynomial", "", f"{theirs:.2f}", "", "", "")
    for model in MODELS:
        fit = best_time(
            lambda model=model: nh.characterize(patches, model=model).leave_one_out(), 2
        )
        nh.characterize(patches, model="linear").to_srgb(probes)
        profile = nh.characterize(patches, model=model)
        first, later = (
            best_time(lambda profile=profile: profile.to_srgb(photo), n) for n in (1, 3)
        )
        errors = error(
            profile.to_xyz(probes)[:50_000],
            profile.model.predict(probes[:50_000].astype(float)),
            patches.white,
        )
        line(
            model,
            f"{fit:.2f}",
            f"{first:.2f}",
            f"{later:.2f}",
            f"{theirs / first:.0f}; {theirs / later:.0f}",
            f"{errors.mean():.3f}; {errors.max():.2f}",
        )
    large = nh.Photo(np.tile(sample.stored, (15, 14, 1)), sample.full_scale)
    with private_memory() as before:
        best_time(lambda: large.stored.max(), 1)
    with private_memory() as peak:
        size = nh.characterize(patches).to_srgb(large).nbytes / 1e9
    line(
        "100 megapixels: GB beyond input and output",
        f"{peak[0] - before[0] - size:.2f}",
        "",
        "",
        "",
        "",
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ("accuracy", "speed"):
        {"accuracy": accuracy, "speed": speed}[name]()
