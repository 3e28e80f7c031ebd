"""The pages, in a real browser."""

import re
from io import StringIO

import av
import pandas as pd
import pytest
import rgbd
from PIL import Image
from playwright.sync_api import expect
from portraits import portrait, scene, stranger, write_clip
from tables import interview, write_table

from askance.viewer.camera_pages import camera_routes
from askance.viewer.table_pages import table_routes

TWO = scene((portrait(), 0), (stranger(), 270))
NAME = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=30_000)


def film(path, codec, count, container=None):
    with av.open(str(path), "w", format=container) as out:
        stream = out.add_stream(codec, 10, width=400, height=160, pix_fmt="yuv420p")
        for _ in range(count):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(TWO, "rgb24")))
        out.mux(stream.encode())
    return path


@pytest.mark.parametrize(("name", "codec"), [("talk.mp4", "libx264"), ("talk.avi", "mpeg4")])
def test_a_recording_plays_and_seeks_whether_or_not_the_browser_knows_it(
    served, browse, tmp_path, name, codec
):
    film(tmp_path / name, codec, 100)
    page = browse(
        served("table.html", table_routes(write_table(tmp_path / "a.csv", interview(name)), None))
    )
    expect(page.locator("#readings .card")).to_have_count(2)
    page.keyboard.press("n")
    expect(page.locator("#clock")).to_contain_text("0:02.00 / 0:10.00 · frame 20")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#clock")).to_contain_text("frame 21")
    expect(page.locator("video:visible")).to_have_js_property("videoWidth", 400)
    page.select_option("#speed", "2")
    page.click("#play")
    expect(page.locator("#clock")).to_contain_text(re.compile(r"^0:(0[7-9]|10)"))


def test_tracks_are_corrected_by_keyboard_and_stay_so(served, browse, command, tmp_path):
    table = write_table(tmp_path / "a.csv", interview())
    original = table.read_bytes()
    page = browse(served("table.html", table_routes(table, None)))
    expect(page.locator("#notice")).to_contain_text("talk.mp4 is not where it was")

    def press(*keys, then):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#status")).to_contain_text(then)

    press("ArrowUp", "2", then="cannot be one person")
    press("1", then="Joined track 2 to Person 0")
    page.keyboard.press("r")
    page.keyboard.type(NAME)
    press("Enter", then=f"Named {NAME}")
    press("Shift+ArrowLeft", "ArrowDown", "s", then="Split track 1")
    press("Delete", then="Dropped track 3")
    press("Control+z", then="Took back")
    people = pd.read_csv(StringIO(command("summarize", table).out))
    assert people[["person", "frames"]].to_numpy().tolist() == [[NAME, 80], ["1", 20], ["2", 80]]

    again = browse(served("table.html", table_routes(table, None)))
    expect(again.locator("#readings h2").first).to_contain_text(NAME)
    expect(again.locator("#undo")).to_be_enabled()
    assert again.locator("#readings img").count() == 0 and table.read_bytes() == original


def test_a_click_on_the_timeline_seeks_and_selects(served, browse, tmp_path):
    write_clip(tmp_path / "talk.mp4", [TWO] * 100)
    page = browse(
        served("table.html", table_routes(write_table(tmp_path / "a.csv", interview()), None))
    )
    expect(page.locator("#readings .card")).to_have_count(2)
    expect(page.locator("#plot")).to_have_attribute("style", re.compile("width"))
    width = page.locator("#plot").bounding_box()["width"]
    page.click("#plot", position={"x": 116 + 0.305 * (width - 116), "y": 10})
    expect(page.locator("#clock")).to_contain_text("frame 30")
    expect(page.locator("#track-title")).to_contain_text("Track 0")
    expect(page.locator("#readings h2").first).to_contain_text("happiness 0.90")


def test_photos_and_depth_are_a_gallery_that_can_be_filtered(served, browse, command, tmp_path):
    Image.fromarray(TWO).save(tmp_path / "two.png")
    Image.fromarray(rgbd.depth("surprise")).save(tmp_path / "frame.png")
    command(
        "predict", tmp_path, "--intrinsics", "575.8,575.8,319.5,239.5", "-o", tmp_path / "a.csv"
    )
    page = browse(served("table.html", table_routes(tmp_path / "a.csv", None)))
    expect(page.locator("#count")).to_have_text("3 of 3 faces")
    for picture in page.locator("#faces img").all():
        expect(picture).to_have_js_property("naturalWidth", 240)
    page.select_option("#label-filter", label="surprise")
    expect(page.locator("#faces li")).to_have_text([re.compile("frame.png")])
    page.click("#faces button")
    expect(page.locator("#count")).to_have_text("0 of 2 faces")


def test_the_camera_is_read_live_and_its_rows_are_saved(served, browse, tmp_path):
    fake = film(tmp_path / "camera.y4m", "wrapped_avframe", 3, "yuv4mpegpipe")
    flags = "--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"
    page = browse(
        served("camera.html", camera_routes(None)),
        *flags,
        f"--use-file-for-fake-video-capture={fake}",
    )
    expect(page.locator("#readings h2")).to_have_text(
        [re.compile("Person 0"), re.compile("Person 1")]
    )
    page.click("#rest")
    expect(page.locator("#status")).to_contain_text("resting face")
    with page.expect_download() as saved:
        page.click("#save")
    rows = pd.read_csv(saved.value.path())
    assert (
        set(rows.track) == {0, 1}
        and rows.time_s.is_monotonic_increasing
        and rows.au12.notna().all()
    )


def test_a_refused_camera_gets_a_plain_message(served, browse):
    flags = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream=deny"
    page = browse(served("camera.html", camera_routes(None)), *flags)
    expect(page.locator("#notice")).to_contain_text("not allowed to use the camera")
    expect(page.locator("#retry")).to_be_visible()
