"""The recommended method, with no setting changed, beside its peers.

python benchmarks/classifier_accuracy.py [kremer] [relief] [pines] [unknown] [findings]
"""

import sys

import numpy as np
from common import heading, line
from scenes import indian_pines, kremer_relief, relief_scene, unseen_shades

import napari_heritage as nh

SEEDS = range(10)
SAM = nh.Matcher("sam", np.inf)


def kremer():
    heading("Kremer, unseen shades: share right", "Spectra", "SAM", "Linear SVM", "Recommended")
    for kind in ("averages", "medians"):
        scene = unseen_shades(kind)
        line(kind, *(f"{1 - scene.error(each):.1%}" for each in (SAM, nh.SVM("linear"), None)))


def relief():
    heading("Simulated relief from 11 Kremer spectra, 10 sets", "Method", "Mean error")
    scenes = [relief_scene(kremer_relief(seed)) for seed in SEEDS]
    methods = {measure.upper(): nh.Matcher(measure, np.inf) for measure in nh.MEASURES}
    methods |= {"SVM, tuned": nh.SVM(tune=True), "CNN": nh.CNN()}
    methods |= {"Recommended, no neighbours": nh.Recommended(neighbours=False), "Recommended": None}
    for name, method in methods.items():
        line(name, f"{np.mean([scene.error(method) for scene in scenes]):.2%}")


def pines():
    heading("Indian Pines, 5 draws", "Method", "Mean error")
    scenes = [indian_pines(seed) for seed in range(5)]
    methods = {"SVM, tuned": nh.SVM(tune=True), "Recommended, no neighbours": nh.Recommended(False)}
    for name, method in (methods | {"Recommended": None}).items():
        line(name, f"{np.mean([scene.error(method) for scene in scenes]):.1%}")


def unknown():
    heading(
        "Three of 11 paints left out, in good light",
        "Method",
        "Those unclassified",
        "The others unclassified",
    )
    for name, method in (("SAM", nh.Matcher("sam")), ("Recommended", None)):
        shares = []
        for seed in range(20):
            sample = kremer_relief(seed)
            library = relief_scene(sample).library.named(*map(str, range(8)))
            flat, truth = nh.Cube(sample.cube[:66], library.wavelengths), sample.labels[:66]
            rejected = nh.classify(flat, nh.train(library, method)).labels == 0
            shares.append([rejected[truth > 8].mean(), rejected[(truth > 0) & (truth <= 8)].mean()])
        line(name, *(f"{share:.1%}" for share in np.mean(shares, axis=0)))


def findings():
    """The paper's claims, on our simulated copy of its mock-up."""
    sample = nh.samples.relief()
    lit = nh.Library.from_regions(sample.cube, sample.regions)
    physical = nh.Augmentation(shade=0.9, gloss=0.1, thickness=0.1)
    methods = [nh.Matcher("ed", np.inf), SAM, nh.SVM(), nh.CNN()]
    more = [
        nh.SVM(augmentation=nh.Augmentation()),
        nh.SVM(augmentation=nh.Augmentation(source="mean")),
    ]
    more += [nh.SVM(augmentation=physical), nh.CNN(augmentation=physical), nh.Recommended()]
    names = [
        "ED",
        "SAM",
        "SVM",
        "CNN",
        "SVM, the paper's augmentation",
        "SVM, the same from one mean",
    ]
    names += ["SVM, with shade, gloss and thickness", "CNN, the same", "Recommended"]
    # A band across all stripes, over every elevation and through the shadows.
    everywhere = np.where(np.arange(sample.labels.shape[1]) % 8 == 4, sample.labels, 0)
    everywhere[1::2] = 0
    spread = nh.Library.from_regions(
        sample.cube, nh.Regions.from_labels(everywhere, sample.paints.names)
    )
    heading(
        "The simulated sample: share right",
        "Method",
        "Trained on",
        "All",
        "Flat",
        "10 mm",
        "Shadow",
    )
    for source, library, chosen in (
        ("flat", lit, methods + more),
        ("all elevations", spread, methods),
    ):
        trials = nh.compare(sample.cube, library, sample.truth, chosen).trials
        for name, trial in zip(names, trials, strict=False):
            groups = trial.accuracy.by_group["all"][["flat", "10 mm", "shadow"]]
            line(
                name,
                source,
                *(f"{each:.1%}" for each in (trial.accuracy.overall_accuracy, *groups)),
            )


PARTS = {part.__name__: part for part in (kremer, relief, pines, unknown, findings)}
for name in sys.argv[1:] or PARTS:
    PARTS[name]()
