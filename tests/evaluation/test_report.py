import re
import tomllib
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import f1_score
from toy_scans import write_manifest

from askance.errors import UsageError
from askance.evaluation.protocols import PROTOCOLS
from askance.evaluation.statistics import calibration_error, rate
from askance.io.outputs import write_set


def test_the_page_needs_no_other_file_and_users_text_stays_text(evaluate, scans, tmp_path):
    names = {"happiness": "<script>", "surprise": "=1+1", "neutral": r"$\broken{$"}
    rows = [
        row | {"expression": names[row["expression"]], "<b>": row["sex"], "fold": row["sex"]}
        for row in scans.rows
    ]
    manifest = write_manifest(tmp_path / "faces.csv", rows)
    run = evaluate("multiview", manifest, "--quick", "--method=patch-forest", page=True)
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^"]*)', run.page)} == {"data:"}
    assert run.page.count("<img") > 6
    assert not re.search("<script>|<b>", run.page)
    assert "&lt;script&gt;" in run.page
    assert {row["expression"] for row in run.rows} == {"<script>", "'=1+1", r"$\broken{$"}
    assert {row["dataset_fold"] for row in run.rows} == {"F", "M"}
    for shown in ("quick run", "n_trees", "scikit-learn", "Patch-weight map"):
        assert shown in run.page

    assert "<script>" not in (run.folder / "tables/confusion-matrix.tex").read_text()
    assert r"\$\textbackslash{}broken\{\$" in (run.folder / "tables/class-by-view.tex").read_text()
    assert "'=1+1" in (run.folder / "tables/precision-recall-and-f1.csv").read_text()
    n_poses = len({(row["yaw_deg"], row["pitch_deg"]) for row in run.rows})
    assert f"One classifier for {n_poses} poses up to 45° of yaw" in run.page


def test_kfold_gives_a_paper_its_figures_beside_the_shipped_model(
    command, evaluate, scans, tmp_path
):
    rows = [row | {"expression": "surprise"} if n == 0 else row for n, row in enumerate(scans.rows)]
    manifest = write_manifest(tmp_path / "faces.csv", rows)
    run = evaluate("kfold", manifest, "--method=patch-forest", "--errors=3", page=True)
    assert len(run.rows) == len(rows) and "The shipped model reads" in run.out
    for fold in run.results["folds"]:
        assert {*fold["train_subjects"]}.isdisjoint(fold["test_subjects"])
    truth, predicted = ([row[name] for row in run.rows] for name in ("expression", "predicted"))
    f1 = pd.read_csv(run.folder / "tables/precision-recall-and-f1.csv", index_col=0)["F1"]
    assert f1["mean"] == pytest.approx(100 * f1_score(truth, predicted, average="macro"), abs=0.05)
    beside = pd.read_csv(run.folder / "tables/beside-the-shipped-model.csv")
    assert beside["all"][0] == pytest.approx(100 * run.accuracy, abs=0.05)
    assert beside["model"].str.split().str[0].tolist() == ["trained", "shipped"]
    worst = pd.read_csv(run.folder / "tables/worst-errors.csv")
    wrong = [row for row in run.rows if row["expression"] != row["predicted"]]
    surest = max(wrong, key=lambda row: float(row[f"p_{row['predicted']}"]))
    assert worst["file"][0] == surest["path"]
    for name in ("confusion-matrix", "reliability-diagram", "worst-errors"):
        assert (run.folder / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert Image.open(run.folder / f"figures/{name}.png").width > 600


def test_a_set_of_files_replaces_the_last_but_never_an_edited_one(tmp_path):
    write_set(tmp_path, {"a/old.tex": b"1", "a/kept.tex": b"2", "same.csv": b"3"})
    (tmp_path / "a/kept.tex").write_bytes(b"mine")
    write_set(tmp_path, {"same.csv": b"4"})
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["kept.tex"]
    with pytest.raises(UsageError, match="kept"):
        write_set(tmp_path, {"a/kept.tex": b"2", "same.csv": b"5"})
    assert (tmp_path / "same.csv").read_bytes() == b"4"


def test_each_published_table_has_its_place_in_its_protocols():
    text = files("askance.evaluation").joinpath("published.toml").read_text("utf-8")
    for table in tomllib.loads(text)["table"]:
        assert {len(row) for row in table["rows"]} == {len(table["head"])}
        for name in table["protocols"]:
            assert table["beside"] in [wanted.title for wanted in PROTOCOLS[name].breakdowns]


@pytest.mark.parametrize("by_class", [False, True])
def test_intervals_hold_the_truth_95_times_in_100_though_subjects_differ(by_class):
    rng, subjects = np.random.default_rng(0), np.arange(30).repeat(40)
    classes = np.tile(np.arange(40) < 4, 30)
    truth, held = 0.7 * (0.75 if by_class else 0.95), []
    for _ in range(600):
        right = rng.random(len(subjects)) < rng.beta(3.5, 1.5, 30)[subjects] / (1 + classes)
        low, high = rate(right, subjects, classes if by_class else None)["interval"]
        held.append(low < truth < high)
    assert np.mean(held) == pytest.approx(0.95, abs=0.025)


def test_more_views_of_the_same_faces_do_not_narrow_an_interval():
    right, subjects = np.arange(20) < 14, np.arange(20)
    once, often = (rate(right.repeat(n), subjects.repeat(n))["interval"] for n in (1, 925))
    assert often == pytest.approx(once)


def test_a_few_subjects_all_right_leave_doubt():
    low, high = rate(np.ones(500, bool), np.arange(500) % 5)["interval"]
    assert (low < 0.6, high) == (True, pytest.approx(1))


def test_calibration_error_weighs_each_bin_by_its_rows():
    confidence = np.array([0.9, 0.9, 0.9, 0.9, 0.5, np.nan])
    right = np.array([True, True, False, False, True, False])
    assert calibration_error(right, confidence) == pytest.approx((4 * 0.4 + 0.5) / 5)
