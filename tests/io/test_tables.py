import csv

import numpy as np

from napari_hws.io.writers.tables import write_csv


def test_names_stay_text_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", " @SUM(A1)", "-2+3", 'Zellen ä, "細胞"\n[1]']
    rows = [{"name": name, "=score": np.float32(-0.5), "n": np.int64(3)} for name in names]
    write_csv(tmp_path / "t.csv", [*rows, {"name": "last", "=score": float("nan")}])
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *read = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert header == ["name", "'=score", "n"]
    assert [row[0] for row in read] == ["'=1+1", "' @SUM(A1)", "'-2+3", names[3], "last"]
    assert read[0][1:] == [-0.5, 3]
    assert read[-1][1:] == ["", ""]
