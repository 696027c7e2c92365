import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, OPTICS, cluster_optics_dbscan
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

import napari_heritage as nh


@st.composite
def clouds(draw):
    """Blobs of different density; on a lattice, they are full of duplicates and ties."""
    random = np.random.default_rng(draw(st.integers(0, 9999)))
    count, features = draw(st.integers(12, 300)), draw(st.sampled_from([1, 2, 3, 9]))
    blob = random.integers(4, size=count)
    points = (
        random.normal(0, 6, (4, features))[blob]
        + random.normal(size=(count, features)) * blob[:, None]
    )
    return (points.round() if draw(st.booleans()) else points), draw(st.integers(2, 12))


@given(clouds())
def test_each_step_takes_the_cheapest_point(cloud):
    points, min_samples = cloud
    order, apart = nh.optics(points, min_samples), cdist(points, points)
    np.testing.assert_allclose(order.core_distances, np.sort(apart)[:, min_samples - 1], atol=1e-12)
    reach, waiting = np.full(len(points), np.inf), np.ones(len(points), bool)
    for point in order.ordering:
        assert order.reachability[point] == pytest.approx(reach[point]) == reach[waiting].min()
        waiting[point] = False
        reach = np.minimum(reach, np.maximum(apart[point], order.core_distances[point]))
    assert not waiting.any()


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
@given(clouds())
def test_cuts_agree_with_scikit_learns_on_all_core_points(cloud):
    points, min_samples = cloud
    ours, theirs = nh.optics(points, min_samples), OPTICS(min_samples=min_samples).fit(points)
    np.testing.assert_allclose(ours.core_distances, theirs.core_distances_, atol=1e-12)
    for eps in (0.5, 1, 2, 3.3, 10):
        expected = cluster_optics_dbscan(
            reachability=theirs.reachability_,
            core_distances=theirs.core_distances_,
            ordering=theirs.ordering_,
            eps=eps,
        )
        core = ours.core_distances <= eps
        assert adjusted_rand_score(ours.cut(eps)[core], expected[core]) == 1
        assert (ours.cut(eps)[core] >= 0).all()


@pytest.mark.parametrize("features", [3, 25])
@pytest.mark.parametrize("scene", ["salinas", "pines"])
def test_real_cubes_agree_with_scikit_learns_dbscan(data, salinas, scene, features):
    cube = (
        salinas[0]
        if scene == "salinas"
        else np.load(data / "indian-pines/Indian_pines_corrected.npy")
    )
    points = PCA(features, random_state=0).fit_transform(
        cube.reshape(-1, cube.shape[2]).astype(float)
    )
    order, expected = (
        nh.optics(points),
        NearestNeighbors(n_neighbors=20).fit(points).kneighbors(points)[0][:, -1],
    )
    np.testing.assert_allclose(order.core_distances, expected, rtol=1e-8)
    for eps in np.quantile(expected, [0.1, 0.5, 0.9]) * 1.000001:
        peer = DBSCAN(eps, min_samples=20).fit(points)
        core = peer.core_sample_indices_
        assert adjusted_rand_score(order.cut(eps)[core], peer.labels_[core]) == 1


def test_noise_joins_the_cluster_before_it_or_else_the_first():
    order = nh.optics([[-50], [0], [0.1], [0.2], [3], [10], [10.1], [10.2]], 3)
    assert order.cut(0.5).tolist() == [-1, 0, 0, 0, -1, 1, 1, 1]
    assert order.cut(0.5, keep_noise=False).tolist() == [0, 0, 0, 0, 0, 1, 1, 1]
    assert set(order.cut(0.01, keep_noise=False)) == {-1}
    assert set(order.cut(np.inf)) == {0}


@pytest.mark.parametrize("spread", [0, 1e-9])
def test_a_large_blob_of_identical_points_among_outliers(random, spread):
    points = np.vstack([spread * random.random((200_000, 3)), random.normal(size=(2000, 3))])
    assert set(nh.optics(points).cut(1e-6)[:200_000]) == {0}


@pytest.mark.parametrize(
    ("points", "cause"), [([[0], [np.nan]], "finite"), ([[0], [1]], "from 2 to 2")]
)
def test_bad_points_are_named(points, cause):
    with pytest.raises(nh.InputError, match=cause):
        nh.optics(points)
