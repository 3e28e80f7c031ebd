from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from toy_databases import write_bosphorus, write_bu3dfe
from toy_scans import write_manifest, write_scans

from askance import FaceCloud, HeadPose, PatchForest
from askance.datasets.faces3d import load_mesh
from askance.datasets.load import load_dataset
from askance.errors import NoFace
from askance.evaluation import inputs, scoring
from askance.evaluation.experiment import new_experiment
from askance.evaluation.plan import make_plan
from askance.evaluation.protocols import PROTOCOLS
from askance.models.registry import load_model

CLASSES = ("neutral", "happiness", "surprise")


def probabilities(rows):
    return np.array([[float(row[f"p_{name}"]) for name in CLASSES] for row in rows])


def having(rows, **cells):
    return [row for row in rows if cells.items() <= row.items()]


def test_the_protocols_have_the_papers_views_and_are_named_in_the_help(command):
    told = "".join(command("evaluate", "--help").out.split())
    assert all(name in told for name in PROTOCOLS)
    assert [len(PROTOCOLS[name].views) for name in ("set1", "set2", "multiview")] == [247, 925, 35]


def test_frontal_takes_the_two_strongest_levels_and_mirrors_the_neutrals(evaluate, scans):
    run = evaluate("frontal", scans.folder)
    rows = having(run.rows, weighting="performance")
    assert Counter((row["intensity"], row["mirrored"]) for row in rows) == {
        ("0", "false"): 6,
        ("0", "true"): 6,
        ("3", "false"): 12,
        ("4", "false"): 12,
    }
    assert run.accuracy == np.mean([row["predicted"] == row["expression"] for row in rows]) > 0.9
    assert [cell["where"] for cell in run.breakdowns["By sex"]["cells"]] == [
        {"sex": "F"},
        {"sex": "M"},
    ]
    assert f"{100 * run.accuracy:.1f}% of 36" in run.out


def test_shared_votes_give_what_a_forest_with_equal_weights_gives(evaluate, scans):
    both = evaluate("frontal", scans.folder).rows
    equal = probabilities(evaluate("frontal", scans.folder, "--set", "weighting=equal").rows)
    np.testing.assert_array_equal(probabilities(having(both, weighting="equal")), equal)
    assert (probabilities(having(both, weighting="performance")) != equal).any()


def test_each_row_is_its_folds_reading_of_that_view(evaluate, scans):
    run = evaluate("set2", scans.folder, "--quick")
    samples = {sample.path.name: sample for sample in load_dataset(scans.folder).samples}
    for row in run.rows[::37]:
        variant = 1 + ["pooled", "level 3", "level 4"].index(row["trained_on"])
        (file,) = run.folder.glob(f"checkpoints/*/fold-{row['fold']}-variant-{variant}.model")
        model, mesh = load_model(file), load_mesh(samples[row["path"]])
        mesh = mesh.mirrored() if row["mirrored"] == "true" else mesh
        view = mesh.view(HeadPose(float(row["yaw_deg"]), float(row["pitch_deg"])))
        written = [float(row[f"p_{name}"]) for name in model.classes_]
        np.testing.assert_allclose(written, model.predict_proba([view])[0], atol=1e-4)
    assert {row["intensity"] for row in having(run.rows, trained_on="level 3")} == {"0", "3"}

    pooled = having(run.rows, trained_on="pooled")
    corner = [r for r in pooled if float(r["yaw_deg"]) >= 75 and float(r["pitch_deg"]) >= 45]
    blocks = run.breakdowns["Yaw × pitch, in blocks of 15°"]["cells"]
    assert (blocks[-1]["where"], blocks[-1]["n"]) == (
        {"yaw_block": 75, "pitch_block": 45},
        len(corner),
    )
    assert blocks[-1]["accuracy"]["value"] == pytest.approx(
        np.mean([row["predicted"] == row["expression"] for row in corner])
    )
    frontal, turned = sorted(
        cell["n"] for cell in run.breakdowns["Frontal and turned views"]["cells"][:2]
    )
    assert (frontal, turned) == (36, 36 * 15)


def test_a_model_that_learns_how_to_map_reads_its_own_maps():
    def model(offset):
        return SimpleNamespace(
            face_map=lambda cloud: np.full((150, 120), cloud + offset),
            score_map=lambda heights: heights[0, :1],
        )

    read = scoring._read_clouds(iter([1, 2]), [[model(10)], [model(20)]])
    assert [rows.ravel().tolist() for rows, _ in read] == [[11, 12], [21, 22]]


def test_training_classes_are_balanced_and_no_test_face_is_dropped(scans, tmp_path):
    rows = [row for row in scans.rows if (row["expression"], row["intensity"]) != ("surprise", 3)]
    plan = make_plan(new_experiment("frontal", write_manifest(tmp_path / "uneven.csv", rows)))
    assert (len(plan.tested), "60% of all" in plan.notes[0]) == (30, True)
    for fit in plan.fits:
        n_subjects = sum(fold != fit.fold for fold in plan.folds.values())
        counts = Counter(face.sample.expression for face in fit.faces)
        assert counts == dict.fromkeys(CLASSES, n_subjects)


def test_eye_noise_is_uniform_in_a_cube_and_leaves_the_pose_alone():
    cloud = FaceCloud(np.zeros((1, 3)), [[-0.5, 0, 0], [0.5, 0, 0]], HeadPose(30))
    moved = list(scoring._with_eye_noise([cloud] * 500, (0, 0.12), seed=3))
    assert all(face is cloud for face in moved[::2])
    assert {face.pose for face in moved} == {cloud.pose}
    shifts = np.array([face.eyes - cloud.eyes for face in moved[1::2]]).reshape(-1, 6)
    assert np.abs(shifts).max() <= 0.12
    np.testing.assert_allclose(np.cov(shifts.T) / (0.12**2 / 3), np.eye(6), atol=0.2)


def test_eye_noise_gives_the_papers_table(evaluate, scans, monkeypatch):
    monkeypatch.setitem(PROTOCOLS, "eye-noise", replace(PROTOCOLS["eye-noise"], quick_views=2))
    run = evaluate("eye-noise", scans.folder, "--quick")
    assert len(run.breakdowns["Eye noise"]["cells"]) == 2 * 2 * 4
    exact, noisy = (probabilities(having(run.rows, eye_noise=noise)) for noise in ("0.0", "0.12"))
    assert noisy.max(axis=1).mean() < exact.max(axis=1).mean()


def test_patch_grid_varies_the_settings_that_were_not_given(evaluate, scans):
    run = evaluate("patch-grid", scans.folder)
    sizes = [cell["where"] for cell in run.breakdowns["Patch size and stride"]["cells"]]
    assert sizes == [{"patch_size": size} for size in (20, 30, 40, 50, 60)]
    models = [load_model(file) for file in run.folder.glob("checkpoints/*/fold-1-*.model")]
    assert {(m.patch_size, m.stride) for m in models} == {(size, 20) for size in range(20, 61, 10)}


def test_cross_trains_once_on_all_of_another_dataset(evaluate, scans, tmp_path):
    write_scans(tmp_path / "others", [10, 11])
    run = evaluate("cross", scans.folder, "--test", tmp_path / "others", "--quick")
    (fold,) = run.results["folds"]
    assert (len(fold["train_subjects"]), fold["test_subjects"]) == (6, ["s10", "s11"])
    assert run.accuracy > 0.8


def test_multiview_reads_35_shaded_views_without_neutrals(evaluate, scans):
    run = evaluate("multiview", scans.folder, small="sparse-pyramid")
    assert Counter(row["trained_on"] for row in run.rows) == {"pooled": 36 * 35, "level 4": 12 * 35}
    assert run.results["classes"] == ["happiness", "surprise"]
    assert [cell["n"] for cell in run.breakdowns["Pan × tilt"]["cells"]] == [36] * 35
    assert len(run.breakdowns["Tilt, for each intensity"]["cells"]) == 5 * (3 + 1)
    assert run.accuracy > 0.8


def test_photos_are_used_at_their_own_views(evaluate, command, scans, tmp_path):
    views = ("--yaw=-60,0,30", "--pitch=0", "--size=24", "--jobs=1")
    assert command("render", scans.folder, "-o", tmp_path / "photos", *views).status == 0
    run = evaluate("set1", tmp_path / "photos", "--method=sparse-pyramid", small="sparse-pyramid")
    assert {row["yaw_deg"] for row in having(run.rows, mirrored="false")} == {"0", "30"}
    assert {row["yaw_deg"] for row in having(run.rows, mirrored="true")} == {"0", "-30"}
    assert "Photos cannot be turned" in run.err


def test_a_missed_face_counts_as_wrong(evaluate, scans, monkeypatch):
    def miss_s0(sample):
        if sample.subject == "s0":
            raise NoFace
        return load_mesh(sample)

    monkeypatch.setattr(inputs, "load_mesh", miss_s0)
    run = evaluate("frontal", scans.folder)
    assert {
        (r["status"], r["predicted"], r["p_neutral"]) for r in having(run.rows, subject="s0")
    } == {("no_face", "", "")}
    assert run.results["overall"]["n_missed"] == 6
    assert 0.7 < run.accuracy <= 30 / 36
    assert "no face was found in 6 of 36" in run.err


def test_model_scores_what_predict_reads_and_counts_a_miss_as_wrong(evaluate, scans, tmp_path):
    dataset = load_dataset(scans.folder)
    faces = [load_mesh(sample).surface() for sample in dataset.samples]
    model = PatchForest(3, stride=20, min_samples=2).fit(faces, dataset.labels)
    model.save(tmp_path / "toy.safetensors")
    faceless = scans.rows[0] | {"right_eye_z": 900, "left_eye_z": 900}
    manifest = write_manifest(tmp_path / "test.csv", [faceless, *scans.rows[1:7]])
    run = evaluate("model", manifest, "--model", tmp_path / "toy.safetensors", small=None)
    written = [[float(row[f"p_{name}"]) for name in model.classes_] for row in run.rows[1:]]
    np.testing.assert_allclose(written, model.predict_proba(faces[1:7]), atol=1e-4)
    assert run.accuracy == pytest.approx(6 / 7)
    sides = run.breakdowns["Reliable readings, and the others"]["cells"]
    assert [(side["n"], side["accuracy"]["value"]) for side in sides] == [(6, 1), (1, 0)]
    gap = 1 - np.max(written, axis=1).mean()
    assert run.results["overall"]["calibration_error"] == pytest.approx(gap, abs=1e-3)


def test_published_figures_stand_only_beside_their_own_database(evaluate, scans, tmp_path):
    bu3dfe, bosphorus = write_bu3dfe(tmp_path / "a", 3), write_bosphorus(tmp_path / "b", 3)
    runs = [evaluate("frontal", data, page=True) for data in (bu3dfe, bosphorus, scans.folder)]
    assert [{table["database"] for table in run.results["published"]} for run in runs] == [
        {"BU-3DFE"},
        {"Bosphorus"},
        set(),
    ]
    assert ["Published for BU-3DFE" in run.page for run in runs] == [True, False, False]
    assert ["Vretos" in run.page for run in runs] == [False, True, False]
    assert min(run.accuracy for run in runs) > 0.7
    assert ">40.7<" in evaluate("cross", bosphorus, "--test", bu3dfe, "--quick", page=True).page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sideways"], "one of frontal, set1"),
        (["cross"], "needs --test"),
        (["model"], "needs --model"),
        (["frontal", "--model=depth"], "no other takes it"),
        (["model", "--model=depth", "--set=n_trees=2"], "trains nothing"),
        (["model", "--model=photo"], "the model reads photos"),
        (["patch-grid", "--method=sparse-pyramid"], "varies patch_size"),
        (["eye-noise", "--method=network"], "moves the eyes"),
        (["frontal", "--set=n_trees=0"], "n_trees must be"),
        (["multiview", "--set=crop_size=big"], "crop_size must be"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(command, scans, tmp_path, arguments, message):
    done = command("evaluate", *arguments, scans.folder, "-o", tmp_path)
    assert (done.status, message in done.err) == (2, True), done.err


def test_broken_files_are_all_listed_before_any_work(command, scans, tmp_path):
    (tmp_path / "empty.ply").touch()
    (tmp_path / "short.ply").write_bytes(scans.rows[0]["path"].read_bytes()[:2000])
    broken = [scans.rows[0] | {"path": name} for name in ("empty.ply", "short.ply")]
    manifest = write_manifest(tmp_path / "broken.csv", scans.rows + broken)
    done = command("evaluate", "set2", manifest, "-o", tmp_path / "run")
    assert done.status == 1
    assert "empty.ply: the file is empty" in done.err
    assert "short.ply: " in done.err
    assert not list(tmp_path.glob("run/*/*"))


def test_one_subject_is_too_few(command, scans, tmp_path):
    manifest = write_manifest(tmp_path / "one.csv", scans.rows[:7])
    done = command("evaluate", "frontal", manifest, "-o", tmp_path / "run")
    assert (done.status, "from other subjects" in done.err) == (1, True)
