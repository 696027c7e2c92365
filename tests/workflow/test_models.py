"""What holds for every method: training, meeting another cube, and its file."""

import json

import numpy as np
import pytest
from helpers import NAMES, WAVELENGTHS, curves, stripe_regions, stripes
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

import napari_heritage as nh

METHODS = {
    "recommended": nh.Recommended(),
    "svm": nh.SVM(augmentation=nh.Augmentation()),
    "cnn": nh.CNN(epochs=8),
    "forest": RandomForestClassifier(20),
    "pipeline": make_pipeline(StandardScaler(), LinearSVC()),
    "sid": nh.Matcher("sid", np.inf),
}
LIBRARY = nh.Library.from_regions(stripes()[0], stripe_regions())
each_method = pytest.mark.parametrize("name", METHODS)


@pytest.fixture(scope="module")
def models():
    return {name: nh.train(LIBRARY, method) for name, method in METHODS.items()}


@pytest.fixture
def saved(models, tmp_path):
    nh.write_model(models["svm"], tmp_path / "a.nhm")
    return tmp_path / "a.nhm"


def rewrite(path, change):
    arrays = dict(np.load(path))
    document = json.loads(arrays["document"].tobytes())
    change(arrays, document)
    arrays["document"] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    with path.open("wb") as file:
        np.savez(file, **arrays)


@each_method
def test_a_saved_model_gives_the_same_map(models, name, tmp_path):
    cube, labels = stripes(seed=1)
    nh.write_model(models[name], tmp_path / "a.nhm")
    loaded = nh.read_model(tmp_path / "a.nhm")
    before, after = nh.classify(cube, models[name]), nh.classify(cube, loaded)
    np.testing.assert_array_equal(after.labels, labels)
    np.testing.assert_array_equal(after.score, before.score)
    np.testing.assert_array_equal(loaded.wavelengths, WAVELENGTHS)
    assert (after.names, after.colours) == (NAMES, before.colours)
    assert after.matches(3, 15)[0].name == "vermilion"


@each_method
def test_a_cube_from_another_camera(models, name):
    cube, labels = stripes(np.linspace(380, 1020, 130))
    np.testing.assert_array_equal(nh.classify(cube, models[name]).labels, labels)


@pytest.mark.parametrize("name", ["recommended", "svm", "cnn", "forest"])
def test_missing_wavelengths_and_one_class_are_named(models, name):
    with pytest.raises(nh.InputError, match="lacks 20 of the model's wavelengths"):
        nh.classify(stripes(np.linspace(400, 700, 30))[0], models[name])
    with pytest.raises(nh.InputError, match="only one class, 'ochre'"):
        nh.train(LIBRARY.named("ochre"), METHODS[name])


@pytest.mark.parametrize("name", ["recommended", "svm", "cnn"])
def test_one_spectrum_per_class_is_enough(name):
    cube, labels = stripes()
    model = nh.train(nh.Library(curves(), NAMES, WAVELENGTHS), METHODS[name])
    np.testing.assert_array_equal(nh.classify(cube, model).labels, labels)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-200], lambda data: data[:900] + b"x" * 9 + data[909:]],
)
def test_a_damaged_file_is_named(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(nh.InputError, match=r"'a\.nhm' is damaged"):
        nh.read_model(saved)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda arrays, document: document.update(version=99), "version 99"),
        (lambda arrays, document: document["method"].update({"class": "os.system"}), "damaged"),
        (lambda arrays, document: arrays.update(spectra=np.array([print])), "damaged"),
        (lambda arrays, document: arrays.update({"state.mean": np.ones(3)}), "damaged"),
    ],
)
def test_a_file_holds_only_what_this_release_knows(saved, change, cause):
    rewrite(saved, change)
    with pytest.raises(nh.InputError, match=cause):
        nh.read_model(saved)


def test_a_model_that_holds_code_is_not_saved_and_the_old_file_stays(saved):
    before = saved.read_bytes()
    model = nh.train(LIBRARY, make_pipeline(FunctionTransformer(np.abs), LinearSVC()))
    with pytest.raises(nh.InputError, match="without pickle"):
        nh.write_model(model, saved)
    assert saved.read_bytes() == before
