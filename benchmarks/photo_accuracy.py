"""How well expressions are read from photos of people whom the model never saw.

    python benchmarks/photo_accuracy.py DATA WORK [--model NAME|FILE]

DATA holds `london`, `pointing04` and `fairface`. WORK is the folder of training/photo's steps.
A missed face counts as wrong.
"""

import argparse
from pathlib import Path

import held_out
import numpy as np
import pandas as pd
from PIL import Image, ImageOps

import askance
from askance.evaluation.statistics import calibration_error, rate
from askance.labels import ACTION_UNITS, EXPRESSIONS


def share(right, subjects, classes=None):
    """The share that is right, or its mean over classes, with a 95% interval by subject."""
    result = rate(np.asarray(right), np.unique_inverse(subjects)[1], classes)
    return "{:.1%} ({:.1%} to {:.1%})".format(result["value"], *result["interval"])


def by_group(right, groups):
    return ", ".join(f"{name} {right[groups == name].mean():.0%}" for name in np.unique(groups))


def report_london(samples, model):
    rows = held_out.read_each((sample.path for sample in samples), model=model)
    labels, subjects = (
        np.array([getattr(s, n) for s in samples]) for n in ("expression", "subject")
    )
    yaws, right = (
        np.array([s.pose.yaw_deg for s in samples]),
        (rows.expression == labels).to_numpy(),
    )
    for view in (0, 45, 90):
        at = abs(yaws) == view
        print(
            f"London at {view}°: {share(right[at], subjects[at])} of {at.sum()}; "
            f"{by_group(right[at], labels[at])}; "
            f"median |yaw| {rows.yaw_deg[at].abs().median():.0f}°"
        )
    error = calibration_error(right, rows.confidence.to_numpy())
    print(f"  mean confidence {rows.confidence.mean():.1%}; calibration error {error:.3f}")
    print(f"  yaw's sign right: {np.mean((rows.yaw_deg * yaws > 0)[yaws != 0]):.1%}")
    mirrored = held_out.read_each(
        (ImageOps.mirror(Image.open(s.path)) for s in samples), model=model
    )
    print(f"  same expression in a mirror: {np.mean(mirrored.expression == rows.expression):.1%}")
    if rows.au12.notna().any():
        au12 = pd.Series(rows.au12.to_numpy(), [yaws, labels, subjects]).sort_index()
        for name, own in (("smiles", au12.xs("happiness", level=1)), ("all photos", au12)):
            pairs = pd.concat([own[-90], own[90]]), pd.concat([own[0], own[0]])
            print(f"  au12 of {name}, frontal and profile: r = {np.corrcoef(pairs)[0, 1]:.2f}")
        report_resting_units(rows[labels == "neutral"])


def report_resting_units(rows):
    units = rows[list(ACTION_UNITS)]
    highest = units.mean().idxmax()
    print(
        f"  at rest: all units are under 0.2 in {(units.max(axis=1) < 0.2).mean():.0%} of photos; "
        f"the highest mean is {units[highest].mean():.2f} ({highest})"
    )


def report_pointing(samples, model):
    rows = held_out.read_each((sample.path for sample in samples), model=model)
    yaws, pitches = np.array([(s.pose.yaw_deg, s.pose.pitch_deg) for s in samples]).T
    neutral = (rows.expression == "neutral").to_numpy()
    print(f"Pointing'04: {neutral.mean():.1%} of {len(rows)} resting faces are read as neutral")
    print(f"  by pitch: {by_group(neutral, pitches)}")
    errors = (rows.yaw_deg - yaws).abs().median(), (rows.pitch_deg - pitches).abs().median()
    print("  median difference from the nominal yaw {:.0f}°, and pitch {:.0f}°".format(*errors))
    if rows.au12.notna().any():
        report_resting_units(rows)


def report_fairface(data, model):
    pictures, groups = zip(*held_out.fairface(data), strict=True)
    rows = held_out.read_each(pictures, model=model).join(pd.DataFrame(groups))
    other = ~rows.expression.isin(["neutral", "happiness"])
    print(f"FairFace: {rows.expression.notna().mean():.1%} of {len(rows)} are found, and ", end="")
    print(f"{rows.reliable.eq(True).mean():.1%} are reliable")
    for name, at in (("under 15°", rows.yaw_deg.abs() < 15), ("over 45°", rows.yaw_deg.abs() > 45)):
        print(
            f"  turned {name}: {other[at].mean():.1%} of {at.sum()} are neither neutral nor happy"
        )
    for column in ("age", "gender", "race"):
        shares = pd.crosstab(rows[column], rows.expression.fillna("missed"), normalize="index")
        shares = (100 * shares.reindex(columns=[*EXPRESSIONS, "missed"], fill_value=0)).round(1)
        print(shares.assign(faces=rows[column].value_counts()).to_csv())


def report_ferplus(model, work):
    faces, views = (dict(np.load(work / f"{name}.npz")) for name in ("faces", "views_test"))
    labels = np.array(EXPRESSIONS)[faces["votes"].argmax(axis=1)]
    clear = (faces["votes"].max(axis=1) > 5) & (faces["subject"] < 0)
    rows = np.flatnonzero(clear & (faces["split"] == "PrivateTest"))
    prior = [np.sum(labels[clear & (faces["split"] == "train")] == name) for name in model.classes_]
    chances, truth = model.predict_proba(faces["crops"][rows]), labels[rows]
    for name, weights in (("weighted by its class shares", prior), ("by default", 1)):
        scores = chances * weights
        right = model.classes_[scores.argmax(axis=1)] == truth
        error = calibration_error(right, scores.max(axis=1) / scores.sum(axis=1))
        print(f"FER+ {name}: {share(right, rows)} of {len(rows)}; calibration error {error:.3f}")
    print(f"  mean recall {share(right, rows, truth)}; {by_group(right, truth)}")
    truth, yaws = labels[views["face"]], abs(views["places"][:, 0])
    right = (model.predict(views["crops"]) == truth) & views["found"]
    at = clear[views["face"]] & (views["face"] >= 0) & (yaws >= 60)
    recall = share(right[at], views["face"][at], truth[at])
    print(
        f"Rendered at 60° to 90°: mean recall {recall} of {at.sum()}; "
        f"{by_group(right[at], truth[at])}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default="photo")
    args = parser.parse_args()
    report_london(held_out.london(args.data), args.model)
    report_pointing(held_out.pointing(args.data), args.model)
    report_fairface(args.data, args.model)
    report_ferplus(askance.load_model(args.model), args.work)


if __name__ == "__main__":
    main()
