import h5py
import numpy as np
import pandas as pd
import pytest

from fedtrial import hdf5, save_dataset

X = np.arange(8.0).reshape(4, 2)
Y = [0, 1, 2, 1]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.h5"


def test_every_array_has_a_checksum_and_no_timestamp(path, load):
    save_dataset(path, X, Y, clients=Y, groups={"g": Y}, class_names=["a", "é", "c"])
    assert load(path)["class_names"] == ["a", "é", "c"]
    with h5py.File(path) as file:
        assert file.attrs["format_version"] == 2
        assert all(file[name].fletcher32 for name in load(path))
        for name in ["/", "train", "train/groups", *load(path)]:
            assert h5py.h5g.get_objinfo(file[name].id).mtime == 0


def test_names_become_numbers_shared_by_train_and_test(path, load):
    frame = pd.DataFrame({"y": list("baab"), "site": list("qpqp"), "sex": list("mmmm")})
    save_dataset(
        path,
        pd.DataFrame(X),
        frame.y,
        clients=frame.site,
        groups={"sex": frame.sex},
        test_features=X[:2],
        test_labels=["b", "b"],
        test_clients=["new", "q"],
        test_groups={"sex": ["f", "m"]},
    )
    data = load(path)
    assert (data["class_names"], data["client_names"]) == (["a", "b"], ["p", "q", "new"])
    assert data["train/labels"].tolist() == [1, 0, 0, 1]
    assert data["test/labels"].tolist() == [1, 1]
    assert data["test/client"].tolist() == [2, 1]
    assert data["group_names/sex"] == ["f", "m"]
    assert data["train/groups/sex"].tolist() == [1] * 4


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("container", [list, lambda lists: dict(enumerate(lists))])
def test_index_lists_give_each_client_its_rows(path, load, monkeypatch, seed, container):
    monkeypatch.setattr(hdf5, "CHUNK_BYTES", 12)  # many writes, and a short last one
    lists = np.array_split(np.random.default_rng(seed).permutation(200)[:170], 12)
    rows = np.arange(200)
    save_dataset(path, rows[:, None], rows % 3, clients=container(lists))
    data = load(path)
    stored = data["train/features"][:, 0]
    assert len(stored) == 170
    assert (data["train/labels"] == stored % 3).all()
    for client, listed in enumerate(lists):
        assert stored[data["train/client"] == client].tolist() == sorted(listed)


def test_only_uint8_images_stay_bytes(path, load):
    for shape, stored, dtype in [((4, 5, 6), (4, 1, 5, 6), "uint8"), ((4, 5), (4, 5), "float32")]:
        save_dataset(path, np.full(shape, 255, dtype=np.uint8), Y)
        features = load(path)["train/features"]
        assert (features.shape, features.dtype, features.min()) == (stored, dtype, 255)


def test_regression(path, load):
    save_dataset(path, X, X.astype(int), regression=True)
    data = load(path)
    assert set(data) == {"train/features", "train/targets"}
    assert np.array_equal(data["train/targets"], X)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"features": np.where(X == 5, np.nan, X)}, "row 2 holds NaN"),
        ({"features": X * 1e300}, "past float32"),
        ({"features": [["a"]] * 4}, "real numbers"),
        ({"features": np.zeros((4, 8, 8, 3))}, "channels last"),
        ({"labels": [0, 1]}, "there are 4 rows"),
        ({"labels": [0, 1, -1, 1]}, "row 2 is -1"),
        ({"labels": [0, 0.5, 1, 1]}, "row 1 is 0.5"),
        ({"labels": ["a", None, "b", "a"]}, "row 1 is missing"),
        ({"labels": [0, np.inf, 1, 1], "regression": True}, "targets: row 1"),
        ({"class_names": ["a", "b"]}, "only 2 classes"),
        ({"feature_names": ["a"]}, "1 feature names for 2"),
        ({"clients": [[0, 1], [1, 2]]}, "row 1 is listed more than once"),
        ({"clients": [[0], [4]]}, "from 0 to 3"),
        ({"clients": [[], []]}, "empty"),
        ({"groups": {"a/b": Y}}, "cannot name a group"),
        ({"test_features": X}, "go together"),
        ({"test_features": X[:, :1], "test_labels": Y}, "test rows have shape"),
    ],
)
def test_bad_input_leaves_the_old_file(path, change, cause):
    save_dataset(path, X, Y)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=cause):
        save_dataset(path, **({"features": X, "labels": Y} | change))
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_labels_keep_their_numbers_and_an_empty_class_is_noted(path, load):
    with pytest.warns(UserWarning, match="some have no rows: '0'"):
        save_dataset(path, X, [1, 2, 2, 1])
    assert load(path)["train/labels"].tolist() == [1, 2, 2, 1]
