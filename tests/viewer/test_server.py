import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from portraits import portrait, scene, write_clip
from tables import interview, write_table

from askance.viewer.server import listen
from askance.viewer.table_pages import table_routes


@pytest.fixture
def ask(served, tmp_path):
    write_clip(tmp_path / "talk.mp4", [scene((portrait(), 0))] * 5)
    (tmp_path / "secret.mp4").write_text("not a recording")
    table = write_table(tmp_path / "a.csv", [*interview(), *interview("secret.mp4")])
    address = urlsplit(served("table.html", table_routes(table, None)))

    def request(path, body=None, **headers):
        connection = HTTPConnection(address.netloc)
        connection.request(
            "POST" if body else "GET",
            path if path[0] == "/" else address.path + path,
            body,
            headers,
        )
        response = connection.getresponse()
        return response.status, response.read()

    return request


def test_only_the_page_itself_is_answered(ask):
    assert ask("api/table")[0] == 200
    assert ask("/")[0] == ask("/api/table")[0] == ask("/wrong/api/table")[0] == 403
    assert ask("api/table", Host="example.test")[0] == 403
    assert ask("api/undo", "{}", Origin="http://example.test")[0] == 403


def test_only_the_tables_own_recordings_are_served(ask, tmp_path):
    assert ask("api/recordings/0/original", Range="bytes=4-7") == (206, b"ftyp")
    for path in ("api/recordings/1/original", "api/recordings/2/original", "static/..%2Fserver.py"):
        status, body = ask(path)
        assert status in (400, 404) and b"not a recording" not in body


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("x" * 5000, 413),
        ("[", 400),
        ({"action": "drop", "recording": 7, "track": 0}, 400),
        ({"action": "split", "recording": 0, "track": 0}, 400),
        ({"action": "name", "recording": 0, "track": 0, "name": " "}, 400),
    ],
)
def test_a_wrong_correction_is_refused_and_saves_nothing(ask, tmp_path, body, status):
    assert ask("api/edits", body if isinstance(body, str) else json.dumps(body))[0] == status
    assert not (tmp_path / "a.csv.corrections.json").exists()


def test_a_busy_port_gets_a_plain_message(command):
    with listen(0) as taken:
        run = command("view", "--camera", "--no-browser", "--port", taken.getsockname()[1])
    assert run.status == 2 and "is in use" in run.err
