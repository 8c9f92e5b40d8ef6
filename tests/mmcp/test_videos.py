"""What a video segment puts in a request, and what it refuses before encoding."""

import base64
import json

import pytest

from animatica import AnimaticaError, Shot, generate

from ..support.servers import Scripted


def body_or_error(shot, **limits):
    """The body that reaches a server with these limits, or the error if none is sent."""
    model = {"supported_segments": ["video_reference"], "limits": limits}
    with (
        Scripted(model, lambda handler, _: handler.reply(400, b"")) as server,
        pytest.raises(AnimaticaError) as caught,
    ):
        generate(shot, server=server.url)
    return server.posts[0] if server.posts else str(caught.value)


def test_a_url_is_sent_with_its_trim():
    url = "https://videos.example/a.mp4?signature=1"
    assert json.loads(body_or_error(Shot().video(url, 60, 1.5, 4, 25)))["segments"] == [
        {"type": "video_reference", "duration_frames": 60, "video": {"url": url}}
        | {"start_s": 1.5, "end_s": 4, "fps": 25}
    ]
    assert "at most 2 s of a video" in body_or_error(
        Shot().video(url, 60, 1.5, 4), max_video_seconds=2
    )


def test_a_file_goes_inline_if_it_fits_once_encoded(tmp_path):
    file = tmp_path / "Take 1.MOV"
    file.write_bytes(bytes(range(256)) * 300)
    body = body_or_error(Shot().video(file, 60))
    video = json.loads(body)["segments"][0]["video"]
    assert base64.b64decode(video["data"]) == file.read_bytes()
    assert video["media_type"] == "video/quicktime"
    assert "has room for" in body_or_error(Shot().video(file, 60), max_request_bytes=len(body) - 10)
    assert "has room for" in body_or_error(Shot().video(file, 60), max_video_bytes=76_799)
    assert (
        len(body_or_error(Shot().video(file, 60), max_request_bytes=len(body) + 200))
        >= len(body) - 6
    )


@pytest.mark.parametrize(
    ("source", "trim", "message"),
    [
        ("http://videos.example/a.mp4", {}, "is https"),
        ("https://videos.example/" + "a" * 4096, {}, "4096 characters"),
        ("https://me:secret@videos.example/a.mp4", {}, "no user name"),
        ("https://127.0.0.1/a.mp4", {}, "only public"),
        ("https://localhost/a.mp4", {}, "only public"),
        ("a.avi", {}, "one of .mp4"),
        ("a.mp4", {"start_s": 2, "end_s": 2}, "before its end"),
        ("a.mp4", {"fps": 0}, "frame rate"),
    ],
)
def test_a_video_that_no_server_would_take_is_refused(source, trim, message):
    with pytest.raises(AnimaticaError, match=message):
        Shot().video(source, 60, **trim)
