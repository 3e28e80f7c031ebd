"""ROS 1 and ROS 2 bags, which RealSense's recordings are too."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from askance.errors import InputError
from askance.geometry.camera import Calibration, ColorCamera, rigid_motion
from askance.io.guard import parsing
from askance.io.intrinsics import from_entries, to_calibration
from askance.io.pairing import Image, moments
from askance.io.ros_images import decode_image, is_depth_image
from askance.io.sources import Camera, DepthFrame, Photo, Selection

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_NOT_COLOUR = ("infra", "/ir/", "/ir_", "confidence", "fisheye")
_REALSENSE_EXTRA_BYTES = 4  # its Image ends with a depth unit that its definition leaves out
_MOST_TRANSFORMS = 200  # messages of /tf that are searched for the cameras' places


def read_bag(
    path: Path, selection: Selection, intrinsics: Camera | None
) -> Iterator[tuple[int, Photo | DepthFrame]]:
    """The number and content of each wanted moment, timed from the first image."""
    with (
        parsing(path, "a ROS bag", streamed=True),
        AnyReader([path], default_typestore=get_typestore(Stores.LATEST)) as reader,
    ):
        bag = _Bag(reader)

        @cache
        def calibration() -> Calibration:
            return bag.calibration(None if intrinsics is None else to_calibration(intrinsics))

        yield from moments(bag.images(), selection, lambda depth: DepthFrame(depth, calibration()))


class _Bag:
    """The depth and colour topics of one camera. Depth that is aligned to colour is preferred."""

    def __init__(self, reader: AnyReader) -> None:
        self._reader = reader
        topics = [
            t for t, about in reader.topics.items() if about.msgtype in _IMAGES and about.msgcount
        ]
        self._first = {topic: next(self._messages(topic)) for topic in topics}
        lit = [
            t
            for t in topics
            if "depth" in t.lower() or not any(w in t.lower() for w in _NOT_COLOUR)
        ]
        depths = [topic for topic in lit if is_depth_image(self._first[topic])]
        colours = [
            t for t in lit if t not in depths and "depth" not in t.lower().rsplit("/", 3)[-2]
        ]
        self._depth = min(
            depths, key=lambda t: (not _is_registered(t), "rect" not in t, t), default=None
        )
        self._colour = _nearest(
            self._depth or "", colours or [t for t in topics if t not in depths and not depths]
        )
        if not (self._depth or self._colour):
            raise InputError("the bag holds no image topic")

    def images(self) -> Iterator[Image]:
        """Both streams, by the stamps in their headers; by the recorder's clock if those are 0."""
        chosen = [c for c in self._reader.connections if c.topic in (self._depth, self._colour)]
        stamps = [_stamp(self._first[connection.topic]) for connection in chosen]
        # A camera's two sensors may each have a clock of their own.
        is_stamped = min(stamps) > 0 and max(stamps) - min(stamps) < 5e9
        start = min(stamps) if is_stamped else None
        for connection, recorded, data in self._reader.messages(chosen):
            message = self._parse(connection, data)
            start = recorded if start is None else start
            time_s = ((_stamp(message) if is_stamped else recorded) - start) / 1e9
            yield Image(time_s, connection.topic == self._depth, partial(decode_image, message))

    def calibration(self, given: Calibration | None) -> Calibration:
        """The depth camera's intrinsics and unit, and the place of the colour camera."""
        assert self._depth is not None
        own = given or self._camera_info(self._depth)
        if own is None:
            raise InputError(f"the bag has no camera_info for {self._depth}: give --intrinsics")
        units = [
            t for t in self._reader.topics if t.replace(" ", "_").endswith("/Depth_Units/value")
        ]
        if (unit := _nearest(self._depth, units)) and not own.depth_scale:
            own = replace(own, depth_scale=round(1 / float(next(self._messages(unit)).data), 2))
        colour = (
            self._colour and not _is_registered(self._depth) and self._camera_info(self._colour)
        )
        if not (colour and self._colour):
            return own
        return replace(
            own, color=ColorCamera(colour.intrinsics, self._motion(self._depth, self._colour))
        )

    def _camera_info(self, image: str) -> Calibration | None:
        infos = [
            topic
            for topic, about in self._reader.topics.items()
            if about.msgtype == "sensor_msgs/msg/CameraInfo" and about.msgcount
        ]
        topic = _nearest(image, infos)
        # That of another stream lies in another folder.
        if topic is None or not image.startswith(
            topic.removesuffix("camera_info").removesuffix("info/")
        ):
            return None
        info = {name.lower(): value for name, value in vars(next(self._messages(topic))).items()}
        if "rect" in image and info["p"][0]:
            info |= {"k": info["p"], "d": ()}
        if info["distortion_model"] not in ("plumb_bob", "rational_polynomial", "Brown Conrady"):
            info["d"] = ()
        return from_entries({name: info[name] for name in ("width", "height", "k", "d")})

    def _motion(self, depth: str, colour: str) -> np.ndarray:
        """From the depth camera's frame to the colour camera's; none if the bag does not say."""
        topics = self._reader.topics
        own = [t for t in topics if topics[t].msgtype == "geometry_msgs/msg/Transform"]
        if own:  # RealSense gives the motion from a shared frame to each stream's
            to_depth, to_colour = (
                _matrix(next(self._messages(_nearest(t, own)))) for t in (depth, colour)
            )
            return to_colour @ np.linalg.inv(to_depth)
        parents: dict[str, tuple[str, np.ndarray]] = {}
        for topic in {"/tf_static", "/tf"} & topics.keys():
            for _, message in zip(range(_MOST_TRANSFORMS), self._messages(topic), strict=False):
                for link in message.transforms:
                    parent = link.header.frame_id.lstrip("/"), _matrix(link.transform)
                    parents.setdefault(link.child_frame_id.lstrip("/"), parent)

        def to_root(topic: str) -> tuple[str, np.ndarray]:
            frame, matrix = self._first[topic].header.frame_id.lstrip("/"), np.eye(4)
            for _ in parents:
                frame, step = parents.get(frame, (frame, np.eye(4)))
                matrix = step @ matrix
            return frame, matrix

        (root, from_depth), (other_root, from_colour) = to_root(depth), to_root(colour)
        return np.linalg.inv(from_colour) @ from_depth if root == other_root else np.eye(4)

    def _messages(self, topic: str | None) -> Iterator[Any]:
        chosen = [
            connection for connection in self._reader.connections if connection.topic == topic
        ]
        return (
            self._parse(connection, data) for connection, _, data in self._reader.messages(chosen)
        )

    def _parse(self, connection: Any, data: bytes) -> Any:
        try:
            return self._reader.deserialize(data, connection.msgtype)
        except AnyReaderError:
            return self._reader.deserialize(data[:-_REALSENSE_EXTRA_BYTES], connection.msgtype)


def _nearest(topic: str, others: list[str]) -> str | None:
    """The topic whose name begins most like another's."""
    return max(
        sorted(others),
        key=lambda other: len(list(takewhile(bool, map(eq, topic, other)))),
        default=None,
    )


def _is_registered(topic: str) -> bool:
    return any(word in topic for word in ("aligned_depth_to_color", "registered", "depth_to_rgb"))


def _stamp(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def _matrix(transform: Any) -> np.ndarray:
    turn, shift = transform.rotation, transform.translation
    rotation = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
    return rigid_motion(rotation, (shift.x, shift.y, shift.z))
