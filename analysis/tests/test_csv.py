"""What each column becomes, and how rows are split."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedtrial.tables.convert import hold_out

ALL = ["--label", "y", "--test-share", "0"]


def table(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def test_statistics_and_categories_come_from_the_training_rows(importer):
    train = importer.file("x,k,site,y\n1,a,p,no\n3,b,q,yes\n")
    test = importer.file("Y;SITE;K;X\nYES;q;c;4,5\nno;new;a;\n", "test.csv")
    data = importer.read("csv", train, "--label", "y", "--client", "site", "--test", test)
    assert data["train/features"].tolist() == [[-1, 1, 0], [1, 0, 1]]
    assert data["test/features"].tolist() == [[2.5, 0, 0], [0, 1, 0]]
    assert data["test/labels"].tolist() == [1, 0]
    assert data["test/client"].tolist() == [1, 2]
    assert data["client_names"] == ["p", "q", "new"]
    assert "number, mean 2, deviation 1" in importer.printed
    assert "2 categories ('a', 'b')" in importer.printed


def test_a_test_table_may_lack_the_client_but_not_add_a_class(importer):
    arguments = ["csv", importer.file("x,c,y\n1,p,no\n3,q,yes\n"), "--label=y", "--client=c"]
    data = importer.read(*arguments, "--test", importer.file("x,y\n1,no\n", "test.csv"))
    assert "test/client" not in data
    message = importer.refusal(*arguments, "--test", importer.file("x,y\n1,odd\n", "test.csv"))
    assert "test.csv: line 2, column 'y': 'odd' is not a class" in message


def test_held_out_rows_are_seeded_aligned_and_not_in_the_statistics(importer):
    x = np.arange(100.0) ** 2
    path = importer.file(table(x=x, y=x, site=np.arange(100) % 4, g=np.arange(100) % 2))
    arguments = ["csv", path, "--label=y", "--regression", "--client=site", "--group=g", "--drop=g"]
    data = importer.read(*arguments)
    train, test = data["train/targets"], data["test/targets"]
    assert sorted([*train, *test]) == x.tolist()
    assert np.bincount(data["test/client"]).tolist() == [5] * 4
    assert (data["test/client"] == np.sqrt(test) % 4).all()
    assert (data["test/groups/g"] == np.sqrt(test) % 2).all()
    expected = (test[:, None] - train.mean()) / train.std()
    np.testing.assert_allclose(data["test/features"], expected, atol=1e-5)
    assert importer.read(*arguments)["test/targets"].tolist() == test.tolist()
    assert importer.read(*arguments, "--seed=1")["test/targets"].tolist() != test.tolist()


@pytest.mark.parametrize("seed", range(20))
def test_each_stratum_gives_its_share_and_keeps_a_row(seed):
    random = np.random.default_rng(seed)
    strata, share = random.integers(random.integers(1, 200), size=300), random.uniform(0, 0.99)
    sizes, held = np.bincount(strata), np.bincount(strata, hold_out(strata, share, seed))
    assert (np.abs(held - share * sizes) <= 1).all()
    assert (held < sizes)[sizes > 0].all()


def test_missing_cells(importer):
    path = importer.file("x,k,void,flat,y\n1,NA,,7,0\n?,,,7,1\n3,b,,7,0\n5,b,,7,n/a\n")
    data = importer.read("csv", path, *ALL)
    assert data["feature_names"] == ["x", "x is missing", "k=(empty)", "k=b", "k=NA", "flat"]
    assert data["train/features"].tolist() == [
        [-1, 0, 0, 0, 1, 0],
        [0, 1, 1, 0, 0, 0],
        [1, 0, 0, 1, 0, 0],
    ]
    assert "1 rows without a label" in importer.printed


def test_numeric_names_sort_by_value_and_long_ids_stay_apart(importer):
    big = 2**63
    path = importer.file(f"x;c;y\n1;{big + 1};10,0\n2;{big};2\n3;9.0;-1\n4;9;2,0\n")
    data = importer.read("csv", path, *ALL, "--client", "c")
    assert data["class_names"] == ["-1", "2", "10"]
    assert data["train/labels"].tolist() == [2, 1, 0, 1]
    assert data["client_names"] == ["9", str(big), str(big + 1)]


def test_categorical_takes_values_as_written(importer):
    path = importer.file("zip,y\n01,a\n1,A\n1,NA\n")
    data = importer.read("csv", path, *ALL, "--categorical=zip", "--categorical=y")
    assert data["feature_names"] == ["zip=01", "zip=1"]
    assert data["class_names"] == ["A", "NA", "a"]


def test_merged_spellings_are_reported(importer):
    importer.read("csv", importer.file("x,y\n1,a\n2,a\n3,A\n4,b\n"), *ALL)
    assert "'A' read as 'a'" in importer.printed


def test_bands_and_codes_are_categories(importer):
    data = importer.read("csv", importer.file("age,code,y\n20-29,A11,<=5K\n<20,A12,>5K\n"), *ALL)
    assert data["feature_names"] == ["age=20-29", "age=<20", "code=A11", "code=A12"]
    assert data["class_names"] == ["<=5K", ">5K"]


def test_numbers_among_many_different_words_are_not_categories(importer):
    path = importer.file(table(x=[1] * 5 + ["refused", "unsure", "absent"], y=[0, 1] * 4))
    assert "line 7, column 'x': 'refused'" in importer.refusal("csv", path, *ALL)


@pytest.mark.parametrize(("rows", "distinct"), [(30, 30), (3000, 300)])
def test_an_id_column_does_not_explode(importer, rows, distinct):
    ids = [f"p{row % distinct}" for row in range(rows)]
    path = importer.file(table(id=ids, x=np.arange(rows), y=np.arange(rows) % 2))
    assert f"'id' has {distinct} different values" in importer.refusal("csv", path, *ALL)
    assert importer.read("csv", path, *ALL, "--drop", "ID")["feature_names"] == ["x"]
    assert "--drop it if it is an id" in importer.printed


@pytest.mark.parametrize("step", [0.5, 1])
def test_a_real_target_is_not_taken_for_classes(importer, step):
    path = importer.file(table(x=np.arange(30), y=np.arange(30) * step))
    assert "--regression" in importer.refusal("csv", path, *ALL)


def test_repeated_columns_can_be_dropped(importer):
    path = importer.file("n,x,n,y\na,1,b,0\nc,3,d,1\n")
    assert importer.read("csv", path, *ALL, "--drop=n")["train/features"].tolist() == [[-1], [1]]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--drop=z", "no column 'z' among 'x', 'y'"),
        ("--text=y", "both --label and --text"),
        ("--drop=x", "no column is left"),
        ("--encoding=nonesuch", "not a known text encoding"),
    ],
)
def test_bad_options(importer, option, cause):
    assert cause in importer.refusal("csv", importer.file("x,y\n1,0\n2,1\n"), *ALL, option)


def test_out_never_replaces_a_file_of_another_kind(importer):
    importer.out = importer.file("x,y\n1,0\n2,1\n")
    other = importer.folder / "other.csv"
    other.write_bytes(importer.out.read_bytes())
    assert "not an HDF5 file" in importer.refusal("csv", other, *ALL)


def test_separate_processes_write_the_same_bytes_in_any_locale(importer):
    path = importer.file("t,y\ngood día,sí\nbad day,no\n")
    options = ["csv", path, *ALL, "--text=t"]
    importer.read(*options)
    other = importer.folder / "other.h5"
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run(
        [sys.executable, "-m", "fedtrial", "import", *options, "--out", other],
        env=os.environ | ascii_only,
        cwd=Path(__file__).parents[1],
        check=True,
    )
    assert other.read_bytes() == importer.out.read_bytes()
