"""`import images`, `import npz` and `import libsvm`."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

PICTURES = np.random.default_rng(0).integers(256, size=(8, 8, 6, 3), dtype=np.uint8)
CHANNELS_FIRST = PICTURES.transpose(0, 3, 1, 2)


def png(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "png")
    return buffer.getvalue()


def test_a_folder_for_each_class(importer):
    for n, picture in enumerate(PICTURES):
        importer.file(
            png(picture), f"{('train', 'Test')[n // 4]}/{('round', 'square')[n // 2 % 2]}/{n}.PNG"
        )
    importer.file("junk", "train/round/._0.png")
    importer.file("junk", "train/round/Thumbs.db")
    data = importer.read("images", importer.folder)
    assert np.array_equal(data["train/features"], CHANNELS_FIRST[:4])
    assert np.array_equal(data["test/features"], CHANNELS_FIRST[4:])
    assert (data["class_names"], data["test/labels"].tolist()) == (
        ["round", "square"],
        [0, 0, 1, 1],
    )
    assert "Thumbs.db" in importer.printed
    importer.file("junk", "train/round/9.png")
    assert "9.png" in importer.refusal("images", importer.folder)


def test_images_of_several_sizes_and_depths(importer):
    importer.file(png(np.full((4, 4), 257 * 9, np.uint16)), "2/deep.png")
    importer.file(png(np.full((9, 5, 4), (1, 2, 3, 255), np.uint8)), "10/clear.png")
    assert "give --size" in importer.refusal("images", importer.folder)
    data = importer.read("images", importer.folder, "--size=2x3", "--test-share=0")
    assert data["train/features"].shape == (2, 3, 2, 3)
    assert data["class_names"] == ["2", "10"]
    colours = dict(
        zip(data["train/labels"], data["train/features"][:, :, 1, 1].tolist(), strict=True)
    )
    assert colours == {0: [9, 9, 9], 1: [1, 2, 3]}


def test_hugging_face_parquet(importer):
    described = {"info": {"features": {"label": {"names": ["cat", "dog"]}}}}
    for name, rows in (("train", range(6)), ("test", range(6, 8))):
        columns = {
            "img": [{"bytes": png(PICTURES[n]), "path": None} for n in rows],
            "label": [n % 2 for n in rows],
            "writer": [f"w{n // 3}" for n in rows],
        }
        table = pa.table(columns, metadata={"huggingface": json.dumps(described)})
        pq.write_table(table, importer.file("", f"data/{name}-00000-of-00001.parquet"))
    data = importer.read("images", importer.folder, "--client=writer")
    assert np.array_equal(data["train/features"], CHANNELS_FIRST[:6])
    assert (data["class_names"], data["test/labels"].tolist()) == (["cat", "dog"], [0, 1])
    assert (data["client_names"], data["test/client"].tolist()) == (["w0", "w1", "w2"], [2, 2])


@pytest.mark.parametrize("key", ["{split}_{long}", "{short}_{split}"])
@pytest.mark.parametrize("is_grey", [True, False])
def test_npz(importer, key, is_grey):
    pictures, labels = PICTURES[..., 0] if is_grey else PICTURES, np.arange(8)[:, None] % 2 + 1
    arrays = {
        key.format(split=split, long=long, short=short): values[rows]
        for split, rows in (("train", slice(6)), ("val", slice(1)), ("test", slice(6, 8)))
        for long, short, values in (("images", "x", pictures), ("labels", "y", labels))
    }
    np.savez(path := importer.folder / "set.npz", **arrays)
    data = importer.read("npz", path)
    assert np.array_equal(data["train/features"], CHANNELS_FIRST[:6, : 1 if is_grey else 3])
    assert (data["class_names"], data["test/labels"].tolist()) == (["1", "2"], [0, 1])
    assert "left out" in importer.printed


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"arr_0": np.ones((2, 2))}, "needs keys such as x_train"),
        ({"x": np.ones((2, 2)), "y": np.ones((2, 3))}, "3 labels each"),
        ({"x": np.ones((2, 2)), "y": [0, 1, 1]}, "2 rows, but 3 labels"),
        ({"x": np.ones((2, 2)), "y": [0, 0.5]}, "--regression"),
        ({"x": np.array([None, None]), "y": [0, 1]}, "set.npz"),
    ],
)
def test_bad_npz(importer, arrays, cause):
    np.savez(path := importer.folder / "set.npz", **arrays)
    assert cause in importer.refusal("npz", path)


def test_libsvm(importer):
    train, test = importer.file("+1 1:0.5 3:2\n-1 2:4\n", "a"), importer.file("-1 1:7\n", "a.t")
    data = importer.read("libsvm", train, "--test", test)
    assert data["train/features"].tolist() == [[0.5, 0, 2], [0, 4, 0]]
    assert data["test/features"].tolist() == [[7, 0, 0]]
    assert (data["class_names"], data["train/labels"].tolist()) == (["-1", "1"], [1, 0])
    assert "line 2" in importer.refusal("libsvm", importer.file("1 1:2\n0 2=3\n", "bad"))
