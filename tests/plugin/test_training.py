import numpy as np
import pytest
from helpers import stripe_regions, stripes

import napari_heritage as nh


@pytest.fixture(autouse=True)
def scene(viewer):
    nh.show(stripes()[0], viewer)
    nh.show(stripe_regions(), viewer)


def pasted(dock, viewer):
    console = {"viewer": viewer}
    exec(dock.status.code.toPlainText(), console)
    return console


def type_into(form, name, text):
    form.fields[name].setText(text)
    form.fields[name].editingFinished.emit()


@pytest.mark.parametrize(
    ("name", "title"), [("PigmentsDock", "Recommended"), ("SVMDock", "SVM"), ("CNNDock", "CNN")]
)
def test_each_dock_maps_on_the_first_click(viewer, open_dock, press, name, title):
    dock = open_dock(name)
    press(dock.map, "Classify")
    np.testing.assert_array_equal(viewer.layers[f"cube: {title}"].data, stripes()[1])
    score = viewer.layers[f"cube: {title} confidence"].data
    np.testing.assert_array_equal(pasted(dock, viewer)["result"].score, score)
    assert (len(dock.map.curves.epochs) > 5) == (title == "CNN")


def test_augmentation_previews_live_and_reaches_every_dock(viewer, open_dock, press):
    dock, other = open_dock("AugmentationDock"), open_dock("SVMDock")
    press(dock.augment, "Preview")

    def spread():
        return np.ptp([curve.yData.mean() for curve in dock.augment.plot.listDataItems()])

    narrow = spread()
    type_into(dock.augment.form, "shade", "0,9")
    assert spread() > 3 * narrow
    press(other.map, "Classify")
    assert pasted(other, viewer)["model"].method.augmentation == nh.Augmentation(shade=0.9)
    other.map.augment.click()
    assert not dock.augment.use.isChecked()
    type_into(dock.augment.form, "shade", "7")
    assert "from 0 to 0.99" in dock.status.message.text()


def test_a_saved_model_maps_another_cube_and_a_damaged_one_loses_nothing(
    viewer, dock, press, tmp_path
):
    press(dock.map, "Classify")
    assert "Saved" in press(dock.map, "Save model…", tmp_path / "a.nhm")
    viewer.layers.clear()
    other, labels = stripes(lines=9, seed=3)
    nh.show(other, viewer)
    press(dock.map, "Apply a saved model…", tmp_path / "a.nhm")
    np.testing.assert_array_equal(pasted(dock, viewer)["result"].labels, labels)
    (tmp_path / "a.nhm").write_bytes(b"PK")
    assert "damaged" in press(dock.map, "Apply a saved model…", tmp_path / "a.nhm")
    np.testing.assert_array_equal(viewer.layers["cube: Recommended"].data, labels)


def test_compare_runs_the_ticked_methods_with_their_settings(viewer, open_dock, press):
    dock = open_dock("SVMDock")
    svm = dock.map.method.currentText()
    type_into(dock.map.forms[svm], "C", "7")
    dock.accuracy.methods.check(["Recommended", svm])
    press(dock.accuracy, "Compare")
    assert list(dock.accuracy.table.frame.index) == ["Recommended", "SVM"]
    assert pasted(dock, viewer)["comparison"].trials[1].model.method.C == 7
