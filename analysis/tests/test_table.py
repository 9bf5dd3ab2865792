"""What `import table` does beyond `import csv`. pandas gives the expected values."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

WHOLE = ["--test-share", "0"]
RAW = [*WHOLE, "--scale", "none"]


def frame(rows=12, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "y": np.arange(rows) % 2,
            "a": rng.normal(size=rows).round(3),
            "b": rng.integers(5, size=rows),
        }
    )


def save(table, path):
    path.parent.mkdir(exist_ok=True)
    writer = {".csv": table.to_csv, ".xlsx": table.to_excel, ".parquet": table.to_parquet}
    writer[path.suffix](path, index=False)
    return path


def same(found, expected):
    return np.array_equal(found, np.asarray(expected, np.float32))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_every_kind_of_file_gives_its_values(importer, suffix):
    path = save(frame(), importer.folder / f"table.{suffix}")
    data = importer.read("table", path, "--label", "y", *RAW)
    assert same(data["train/features"], frame()[["a", "b"]])
    assert data["train/labels"].tolist() == frame().y.tolist()


@pytest.mark.parametrize("command", ["csv", "table"])
def test_a_later_row_of_numbers_is_never_the_header(importer, command):
    path = importer.file("1,2.5,3,4\n1,3.5,4,5\n1,7,8,9\n1,6,0,2\n0,1,2,3\n", "plain.data")
    assert "--no-header" in importer.refusal(command, path, "--label", "0")


def test_a_first_row_of_numbers_is_the_header_only_on_request(importer):
    path = importer.file("0,1,2\n0,5,6\n1,7,8\n")
    assert "--header" in importer.refusal("table", path, "--label", "0")
    assert len(importer.read("table", path, "--label=0", "--header", *RAW)["train/labels"]) == 2
    importer.read("csv", path, "--label=0")
    assert "holds only numbers" in importer.message


@pytest.mark.parametrize("flags", [["--no-header", "--label=0"], ["--columns=y,a,b", "--label=y"]])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_table_without_a_header_loses_no_row(importer, flags, separator):
    path = importer.file(frame(40).to_csv(index=False, header=False, sep=separator))
    data = importer.read("table", path, *flags, *RAW)
    assert same(data["train/features"], frame(40)[["a", "b"]])
    assert "names 2" in importer.refusal("table", path, "--columns=y,a", "--label=y")


def test_spellings_of_a_number_are_one_category(importer):
    rows = [f"{n % 2},north,{n}\n{n % 2},south,{n}.0\n" for n in (1, 2, 3, 4)]
    path = importer.file("ill,site,pain\n" + "".join(rows))
    flags = [path, "--label=ill", "--client=site", "--categorical=pain", *WHOLE]
    assert importer.read("table", *flags)["feature_names"] == [f"pain={n}" for n in (1, 2, 3, 4)]
    assert len(importer.read("csv", *flags)["feature_names"]) == 8
    assert "'1' and '1.0' are kept as two categories" in importer.message


def test_one_message_lists_every_unusable_column(importer):
    table = frame(30).assign(id=[f"p{n}x" for n in range(30)], seen="2024-01-02", dose="5 mg")
    path = save(table, importer.folder / "table.csv")
    assert importer.status("table", path, "--label=y") == 2
    assert all(word in importer.message for word in ("'id'", "'seen'", "'dose'", "--keep"))
    assert not importer.out.exists()
    assert importer.read("table", path, "--label=y", "--keep=b,A")["feature_names"] == ["a", "b"]


@pytest.mark.parametrize("scale", ["all", "client"])
def test_each_file_is_a_client(importer, scale):
    tables = {"north": frame(10, 1), "south": frame(14, 2) * [1, 3, 2]}
    paths = [save(each, importer.folder / f"clean.{name}.csv") for name, each in tables.items()]
    data = importer.read("table", *paths, "--label=y", "--scale", scale, *WHOLE)
    assert data["client_names"] == ["north", "south"]
    assert data["train/client"].tolist() == [0] * 10 + [1] * 14
    parts = [each[["a", "b"]] for each in tables.values()]
    parts = parts if scale == "client" else [pd.concat(parts)]
    expected = pd.concat((each - each.mean()) / each.std(ddof=0) for each in parts)
    np.testing.assert_allclose(data["train/features"], expected, atol=1e-6)


def test_a_column_says_train_or_test(importer):
    text = "x,part,y\n1,Train,a\n3,train,b\n9,val,a\n4,TEST,b\n"
    data = importer.read("table", importer.file(text), "--label=y", "--split=part")
    assert (data["train/features"].tolist(), data["test/features"].tolist()) == ([[-1], [1]], [[2]])
    assert "1 validation rows are left out" in importer.printed
    odd = importer.file(text + "5,tset,a\n")
    assert "line 6" in importer.refusal("table", odd, "--label=y", "--split=part")


def test_labels_are_recoded_or_numbered_afresh(importer):
    flags = ["table", importer.file("x,y\n1,0\n2,3\n3,0.0\n4,-1\n"), "--label=y", *WHOLE]
    data = importer.read(*flags)
    assert (data["class_names"], data["train/labels"].tolist()) == (["-1", "0", "3"], [1, 2, 1, 0])
    data = importer.read(*flags, "--recode=0=well,*=ill")
    assert (data["class_names"], data["train/labels"].tolist()) == (["well", "ill"], [0, 1, 0, 1])
    assert "is not in --recode" in importer.refusal(*flags, "--recode=0=well,3=ill")
    assert "no label '7'" in importer.refusal(*flags, "--recode=7=well,*=ill")


def test_incomplete_rows_count_only_the_kept_columns(importer):
    path = importer.file("a,b,y\n1,?,0\n?,2,1\n3,?,1\n")
    data = importer.read("table", path, "--label=y", "--keep=a", "--drop-incomplete", *RAW)
    assert data["train/features"].tolist() == [[1], [3]]
    assert "set to the mean" not in importer.printed


def test_a_text_alone_is_cut_into_rows_that_predict_each_next_character(importer):
    path = importer.file('role,speech\nLear,"ab\nca, b"\nFool,ba\n')
    data = importer.read("table", path, "--sequence=speech", "--client=role", "--length=4", *WHOLE)

    def spelt(rows):
        return ["".join(data["vocabulary"][t] for t in row if t > 0) for row in rows]

    assert spelt(data["train/tokens"]) == ["ab\nc", "a, ", "b"]
    assert spelt(data["train/labels"]) == ["b\nca", ", b", "a"]
    assert [data["client_names"][c] for c in data["train/client"]] == ["Lear", "Lear", "Fool"]


def test_words_take_their_vocabulary_from_the_training_rows(importer):
    train, test = (
        importer.file("t,y\nso good,1\nSo bad today,0\n"),
        importer.file("t,y\nso odd,1\n", "test.csv"),
    )
    flags = ["--label=y", "--sequence=t", "--tokens=words", "--length=3"]
    data = importer.read("table", train, "--test", test, *flags)
    assert [data["vocabulary"][t] for t in data["test/tokens"][0]] == [
        "so",
        "<unknown>",
        "<padding>",
    ]


def test_a_workbook_with_a_title_notes_and_a_formula(importer):
    book = Workbook()
    book.active.append(["Notes on this study"])
    for name in ("2023", "2024"):
        sheet = book.create_sheet(name)
        for row in (["Patients"], [], ["x", "z", "y"], [1.234, 1, "a"], [int(name), 2, "b"]):
            sheet.append(row)
    book.save(path := importer.folder / "book.xlsx")
    flags = ["table", path, "--label=y", *RAW]
    assert "choose one with --sheet" in importer.refusal(*flags)
    assert same(importer.read(*flags, "--sheet=2024")["train/features"], [[1.234, 1], [2024, 2]])
    sheet["A4"] = "=1+1"
    book.save(path)
    assert "line 4: the formula" in importer.refusal(*flags, "--sheet=2024")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_damaged_file_is_refused_by_name(importer, suffix):
    path = save(frame(), importer.folder / f"table.{suffix}")
    path.write_bytes(path.read_bytes()[:200])
    assert path.name in importer.refusal("table", path, "--label=y")
