"""What leaves this machine. Servers on loopback stand in for other hosts."""

import shutil

import bpy
import pytest

from animatica import AnimaticaError, generate
from animatica.cli import main
from animatica.synthesis import example_walk

from ..support.servers import Scripted, dead_url, glb_reply

WALK = example_walk(seconds=1)


@pytest.fixture(autouse=True)
def netrc(tmp_path, monkeypatch):
    """A home with a password for every host, and no proxy."""
    (tmp_path / ".netrc").write_text("default login me password private\n")
    (tmp_path / ".netrc").chmod(0o600)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NETRC", str(tmp_path / ".netrc"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "npm_config_registry"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def remote(monkeypatch):
    """Make the client treat loopback as it would another host."""
    monkeypatch.setattr("animatica.connections.is_loopback", lambda _: False)


def authorizations(server):
    return [(method, headers["Authorization"]) for method, _, headers in server.requests]


def as_a_job(handler, body):
    if body:
        handler.reply(202, b"", Location="/generate/jobs/1", Retry_After=0)
    else:
        handler.reply(200, glb_reply(handler.server.posts[0]))


@pytest.mark.parametrize(("token", "sent"), [("s3cret", "Bearer s3cret"), ("", None)])
def test_a_server_gets_our_token_and_nothing_from_netrc(remote, token, sent):
    with Scripted(script=as_a_job) as server:
        generate(WALK, server=server.url, token=token)
    assert authorizations(server) == [("GET", sent), ("POST", sent), ("GET", sent)]


def test_a_redirect_takes_no_credentials_elsewhere(remote):
    with (
        Scripted() as other,
        Scripted(script=lambda h, _: h.reply(307, b"", Location=f"{other.url}/generate")) as server,
        pytest.raises(AnimaticaError, match="has moved"),
    ):
        generate(WALK, server=server.url, token="s3cret")
    assert authorizations(server) == [("GET", "Bearer s3cret"), ("POST", "Bearer s3cret")]
    assert not other.requests


def test_the_environments_proxy_is_still_used(remote, monkeypatch):
    url = dead_url()
    with Scripted() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//a:b@"))
        generate(WALK, server=url, token="s3cret")
    _, path, headers = proxy.requests[-1]
    assert path == f"{url}/generate"
    assert headers["Authorization"] == "Bearer s3cret"
    assert headers["Proxy-Authorization"] == "Basic YTpi"


def test_the_pose_model_is_not_fetched_while_blender_is_offline(tmp_path, monkeypatch, capsys):
    assert not bpy.app.online_access
    (npm := tmp_path / "npm").write_text(f'#!/bin/sh\n: > "{tmp_path}/ran"\n')
    npm.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["capture", "--fetch-model"]) == 1
    assert "online access is off" in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


@pytest.mark.extras
@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_a_registry_on_this_machine_is_asked_offline_without_netrc(tmp_path, monkeypatch, capsys):
    def serve(handler, _body):
        if handler.path.endswith(".tgz"):
            return handler.reply(404, {})
        version = "0.5.1675469404"
        entry = {"name": "@mediapipe/pose", "version": version}
        entry["dist"] = {"tarball": f"{other.url}/pose.tgz"}
        return handler.reply(200, {"name": entry["name"], "versions": {version: entry}})

    with Scripted(script=serve) as registry, Scripted(script=serve) as other:
        (tmp_path / ".npmrc").write_text(f"@mediapipe:registry={other.url}\n")
        monkeypatch.setenv("npm_config_userconfig", str(tmp_path / ".npmrc"))
        monkeypatch.setenv("npm_config_cache", str(tmp_path / "cache"))
        monkeypatch.setenv("npm_config_registry", registry.url)
        assert main(["capture", "--fetch-model"]) == 1
    assert "npm could not fetch" in capsys.readouterr().err
    assert "/pose.tgz" in [path for _, path, _ in registry.requests]
    assert set(authorizations(registry)) == {("GET", None)}
    assert not other.requests
