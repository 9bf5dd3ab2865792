"""Each published layout, on small files made to its description."""

import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from fedtrial.text import hash_texts

PIXELS = np.random.default_rng(0).integers(256, size=(5, 784), dtype=np.uint8)


def test_adult(importer):
    row = "{}, {}, 7, 11th, 7, Divorced, Sales, Wife, {}, {}, 0, 0, 40, Cuba, {}\n".format
    train = row(20, "?", "White", "Male", "<=50K") + row(40, "Private", "Black", "Female", ">50K")
    importer.file(train + "\n", "adult.data")
    importer.file("|1x3 Cross validator\n" + row(50, "?", "Black", "Male", ">50K."), "adult.test")
    data = importer.read("adult", importer.folder)
    assert data["class_names"] == ["<=50K", ">50K"]
    assert data["test/labels"].tolist() == [1]
    assert data["feature_names"][:3] == ["age", "workclass=?", "workclass=Private"]
    assert data["test/features"][0, :3].tolist() == [2, 1, 0]
    assert data["group_names/sex"] == ["Female", "Male"]
    assert data["group_names/race"] == ["Black", "White"]
    assert data["train/groups/sex"].tolist() == [1, 0]
    assert data["test/groups/race"].tolist() == [0]


def leaf(**users):
    return json.dumps(
        {
            "users": list(users),
            "num_samples": [len(x) for x, _ in users.values()],
            "user_data": {user: {"x": x, "y": y} for user, (x, y) in users.items()},
        }
    )


def test_femnist(importer):
    x = (PIXELS / 255).tolist()
    importer.file(leaf(b=(x[:2], [61, 0]), idle=([], [])), "train/0.json")
    importer.file(leaf(a=(x[2:3], [10])), "train/1.json")
    importer.file(leaf(stranger=(x[3:4], [1]), a=(x[4:], [2])), "test/0.json")
    data = importer.read("leaf", importer.folder)
    assert data["train/features"].dtype == np.uint8
    assert np.array_equal(data["train/features"], PIXELS[:3].reshape(3, 1, 28, 28))
    assert [data["class_names"][label] for label in data["train/labels"]] == ["z", "0", "A"]
    assert data["client_names"] == ["b", "a", "stranger"]
    assert data["train/client"].tolist() == [0, 0, 1]
    assert data["test/client"].tolist() == [2, 1]


def test_sent140(importer):
    x = [["1", "date", "NO_QUERY", "u", text, "training"] for text in ("so good", "so bad")]
    importer.file(leaf(u=(x, [1, 0])), "train/all.json")
    data = importer.read("leaf", importer.folder, "--text-features", 64)
    assert np.array_equal(data["train/features"], hash_texts(["so good", "so bad"], 64).toarray())
    assert data["class_names"] == ["negative", "positive"]
    assert "test/features" not in data


def spelt(data, tokens):
    return [data["vocabulary"][token] for token in tokens]


def test_shakespeare_predicts_the_character_after_each_text(importer):
    importer.file(leaf(LEAR=(["to b", "o be"], ["e", ","])), "data/train/all.json")
    importer.file(leaf(LEAR=(["to z"], ["o"])), "data/test/all.json")
    data = importer.read("leaf", importer.folder)
    assert ["".join(spelt(data, row)) for row in data["train/tokens"]] == ["to b", "o be"]
    assert [data["class_names"][label] for label in data["train/labels"]] == ["e", ","]
    assert spelt(data, data["test/tokens"][0]) == ["t", "o", " ", "<unknown>"]


def test_reddit_has_a_label_at_each_position_but_the_padding(importer):
    x = [[["<BOS>", "hi", "you"], ["all", "<PAD>", "<PAD>"]]]
    y = [{"target_tokens": [["hi", "you", "all"], ["<EOS>", "<PAD>", "<PAD>"]]}]
    importer.file(leaf(u=(x, y)), "train/0.json")
    data = importer.read("leaf", importer.folder)
    assert spelt(data, data["train/tokens"][1]) == ["all", "<padding>", "<padding>"]
    assert spelt(data, data["train/labels"][0]) == ["hi", "you", "all"]
    assert spelt(data, data["train/labels"][1, :1]) == ["<EOS>"]
    assert data["train/labels"][1, 1:].tolist() == [-1, -1]


def test_celeba_reads_the_images_that_it_names(importer):
    importer.file(leaf(u=(["1.png", "2.png"], [1, 0])), "train/0.json")
    (images := importer.folder / "raw" / "img_align_celeba").mkdir(parents=True)
    for name in (1, 2):
        Image.new("RGB", (178, 218), (name, 20, 30)).save(images / f"{name}.png")
    features = importer.read("leaf", importer.folder)["train/features"]
    assert features.shape == (2, 3, 84, 84)
    assert features[:, :, 5, 7].tolist() == [[1, 20, 30], [2, 20, 30]]


@pytest.mark.parametrize(("width", "shape"), [(60, (60,)), (784, (1, 28, 28))])
@pytest.mark.parametrize("folder", ["train", "data/train", "all_data"])
def test_fedprox_has_real_features_and_labels_written_as_floats(importer, width, shape, folder):
    x = np.random.default_rng(0).normal(size=(2, width))
    importer.file(leaf(f_00000=(x.tolist(), [9.0, 0.0])), f"{folder}/mytrain.json")
    data = importer.read("leaf", importer.folder)
    assert np.array_equal(data["train/features"], x.astype(np.float32).reshape(2, *shape))
    assert data["train/labels"].tolist() == [9, 0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"users": [', "not a LEAF file"),
        ("[]", "not a LEAF file"),
        ('{"users": []}', "'num_samples' is missing"),
        (leaf(u=(["to be"], [0])), "img_align_celeba is missing"),
        (leaf(u=([[255] * 784], [0])), "outside [0, 1]"),
        (leaf(u=([[0] * 784], [0, 1])), "y of user 'u' has 2 labels for 1 samples"),
    ],
    ids=range(6),
)
def test_bad_leaf(importer, content, cause):
    importer.file(content, "train/bad.json")
    message = importer.refusal("leaf", importer.folder)
    assert "bad.json" in message
    assert cause in message


@pytest.mark.parametrize("kind", ["adult", "leaf", "pfllib", "svhn"])
def test_a_folder_without_the_files(importer, kind):
    assert str(importer.folder) in importer.refusal(kind, importer.folder)


def pfllib_archive(**data):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, data=data)
    return buffer.getvalue()


def archive_from_numpy(module, **data):
    """The archive as it is written by the NumPy whose core has this name."""
    buffer, wrapped = io.BytesIO(), np.array(data)
    with zipfile.ZipFile(buffer, "w") as archive, archive.open("data.npy", "w") as file:
        header = np.lib.format.header_data_from_array_1_0(wrapped)
        np.lib.format.write_array_header_1_0(file, header)
        pickled = pickle.dumps(wrapped, protocol=3).replace(b"numpy._core", b"numpy.core")
        file.write(pickled.replace(b"numpy.core", module))
    return buffer.getvalue()


@pytest.fixture
def pfllib(importer):
    """Eleven clients, so that sorting their files as text would show."""
    importer.file('{"num_clients": 11, "num_classes": 12}', "config.json")
    for name in ("train", "test"):
        for client in range(11):
            x = np.arange(8, dtype=np.float32).reshape(2, 1, 2, 2) - client
            importer.file(pfllib_archive(x=x, y=np.array([client, 0])), f"{name}/{client}.npz")
    return importer


@pytest.mark.parametrize("module", [b"numpy.core", b"numpy._core"])
def test_pfllib(pfllib, module):
    x = np.asfortranarray(np.arange(8, dtype=np.float32).reshape(2, 1, 2, 2))
    pfllib.file(archive_from_numpy(module, x=x, y=np.array([11, 3], ">i8")), "train/0.npz")
    pfllib.file(pfllib_archive(x=np.array([]), y=np.array([])), "test/0.npz")
    data = pfllib.read("pfllib", pfllib.folder)
    assert np.array_equal(data["train/features"], np.concatenate([x - i for i in range(11)]))
    assert data["train/labels"][:4].tolist() == [11, 3, 1, 0]
    assert data["test/client"].tolist() == np.repeat(range(1, 11), 2).tolist()
    assert len(data["class_names"]) == 12


@pytest.mark.parametrize("between", ["/", ""])
def test_pfllib_without_a_count_of_classes(importer, between):
    importer.file('{"num_clients": 2}', "config.json")
    for name in ("train", "test"):
        for client in range(2):
            archive = pfllib_archive(x=np.ones((4, 1, 2, 2), "f"), y=np.arange(4) % (client + 2))
            importer.file(archive, f"{name}{between}{client}.npz")
    data = importer.read("pfllib", importer.folder)
    assert len(data["train/labels"]) == len(data["test/labels"]) == 8
    assert (data["class_names"], data["client_names"]) == (["0", "1", "2"], ["0", "1"])


def test_pfllib_news_pairs_each_text_with_its_length(importer):
    importer.file('{"num_clients": 1, "num_classes": 4}', "config.json")
    x = np.array([([5, 9, 0], 2), ([7, 0, 0], 1)], dtype=object)
    for name in ("train", "test"):
        importer.file(pfllib_archive(x=x, y=np.array([3, 0])), f"{name}/0.npz")
    data = importer.read("pfllib", importer.folder)
    assert data["train/tokens"].tolist() == [[5, 9, 0], [7, 0, 0]]


def test_pfllib_shakespeare_has_no_configuration_and_no_padding(importer):
    for name in ("train", "test"):
        importer.file(pfllib_archive(x=[[0, -1, 79]], y=[0]), f"{name}/0.npz")
    data = importer.read("pfllib", importer.folder)
    assert (data["train/tokens"].tolist(), data["train/labels"].tolist()) == ([[2, 1, 81]], [2])


def test_pfllib_pickles_run_nothing(pfllib):
    marker = pfllib.folder / "marker"

    class Toucher:
        def __reduce__(self):
            return open, (str(marker), "w")

    pfllib.file(pfllib_archive(x=Toucher(), y=np.array([0])), "train/3.npz")
    assert "only NumPy arrays are allowed" in pfllib.refusal("pfllib", pfllib.folder)
    assert not marker.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"not a zip", "not a PFLlib archive"),
        (pfllib_archive(x=np.array([None]), y=np.array([0])), "'x' is not an array of numbers"),
        (pfllib_archive(x=np.zeros((1, 3)), y=np.array([0])), "shape (3,)"),
    ],
    ids=range(3),
)
def test_bad_pfllib(pfllib, content, cause):
    pfllib.file(content, "test/2.npz")
    message = pfllib.refusal("pfllib", pfllib.folder)
    assert "2.npz" in message
    assert cause in message


def test_svhn(importer):
    images = np.zeros((32, 32, 3, 2), dtype=np.uint8)
    images[4, 7, 2, 1] = 200  # row, column, channel, image
    for name in ("train", "test"):
        savemat(importer.folder / f"{name}_32x32.mat", {"X": images, "y": [[10], [9]]})
    data = importer.read("svhn", importer.folder)
    assert np.argwhere(data["test/features"] == 200).tolist() == [[1, 2, 4, 7]]
    assert data["train/labels"].tolist() == [0, 9]
    importer.file(b"<html>", "test_32x32.mat")
    assert "test_32x32.mat" in importer.refusal("svhn", importer.folder)
