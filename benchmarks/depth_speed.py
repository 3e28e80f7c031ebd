"""The locator and the shipped `depth` model on one thread."""

from dataclasses import replace

import numpy as np
from depth_scenes import frame, person
from timing import seconds, yardstick

from askance import DepthFrame, HeadPose, analyze, load_model
from askance.analysis.demonstration import simulated_colour, simulated_frame
from askance.datasets.demo_head import demo_head
from askance.geometry.sensor import KINECT
from askance.geometry.views import FaceMesh
from askance.locator.locate import Locator

N_FRAMES = 90


def main() -> None:
    scan, eyes = demo_head("happiness")
    head, model = (
        FaceMesh.from_scan(scan.points, scan.triangles, eyes, HeadPose()),
        load_model("depth"),
    )
    turns = np.linspace(-90, 90, N_FRAMES)
    depths = [
        frame(person(head, HeadPose(yaw), np.array([0, 0, -0.8])), np.random.default_rng(0))
        for yaw in turns
    ]
    frames = [
        DepthFrame((1000 * depth).round().astype(np.uint16), KINECT, k / 30)
        for k, depth in enumerate(depths)
    ]
    poses = [HeadPose(yaw) for yaw in turns]
    pairs = [
        replace(
            simulated_frame("happiness", pose),
            time_s=k / 30,
            color=simulated_colour(scan, eyes, pose),
        )
        for k, pose in enumerate(poses)
    ]
    cloud = head.view(HeadPose(), 0.0132)
    assert {row.status for row in analyze(frames)} == {"ok"}
    timings = {
        f"`depth` on {len(cloud.points):,} points": seconds(
            lambda: model.predict_proba([cloud]), 200
        ),
        "locating from nothing": seconds(
            lambda: [Locator().detect(DepthFrame(d, KINECT)) for d in depths[::9]], 3
        )
        / 10,
        "tracked frame, array to row": seconds(lambda: list(analyze(frames, model=model)), 3)
        / N_FRAMES,
        "tracked frame with colour": seconds(lambda: list(analyze(pairs)), 3) / N_FRAMES,
        "scan, arrays to row": seconds(lambda: list(analyze(scan, model=model)), 5),
    }
    unit = yardstick()
    print(f"yardstick: {1e3 * unit:.1f} ms")
    for name, taken in timings.items():
        print(f"{name}: {1e3 * taken:.2f} ms = {taken / unit:.2f} yardsticks")


if __name__ == "__main__":
    main()
