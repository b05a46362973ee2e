"""Brokers that are away, restart, or want credentials, and daemons that stop."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from apps.daemon.mqtt.broker import free_port
from apps.daemon.pipelines import gain, recurrent
from support.offline import offline, same_bits
from support.pipelines import pipeline, write
from support.waiting import until

X = np.random.default_rng(0).normal(0, 0.3, (600, 1)).astype(np.float32)


def test_the_broker_may_start_late_and_restart(bare_site, pulseline):
    site = bare_site
    daemon = site.serve(recurrent(), "--idle-timeout", "0.05", "--stall-timeout", "0.05", waits=False)
    until(lambda: "Connection refused" in daemon.log)
    assert daemon.metric("mqtt_connected") == 0
    site.broker.start()
    until(lambda: daemon.metric("mqtt_connected"))
    site.client().key().send(X[:300]).frames(298)
    until(lambda: daemon.metric("mqtt_queue_bytes") == 0 and daemon.metric("mqtt_published_total"))

    site.broker.stop()
    until(lambda: not daemon.metric("mqtt_connected"))
    Path(site.broker.folder, "mosquitto.db").unlink()
    site.broker.start()
    until(lambda: daemon.metric("mqtt_connected"))
    key = site.client().key().send(X[300:]).flush()
    assert same_bits(key.frames(start=298), offline(pulseline, recurrent(), X)[298:])


def test_results_wait_for_the_broker_and_are_joined_meanwhile(site, pulseline):
    cable = site.cable()
    daemon = site.serve(recurrent(), via=cable.address)
    client = site.client()
    cable.loses_results = True
    client.key("noise").send(*[b"?"] * 256)
    key = client.key()
    for count in range(100, 700, 100):
        key.send_at(count - 100, X[count - 100 : count])
        until(lambda count=count: daemon.metric("frames_total", direction="in") == count)
    until(lambda: cable.lost)
    cable.loses_results = False
    cable.cut()
    assert same_bits(key.flush().frames(), offline(pulseline, recurrent(), X))
    assert len(key.got("out")[0]["frames"]) >= 598
    assert len(client.key("noise").got("errors")) == 256


@pytest.mark.parametrize("is_old", [False, True], ids=["mqtt5", "mqtt3"])
def test_a_restart_in_mid_flow_loses_and_repeats_nothing(site, pulseline, is_old):
    via = site.cable(is_old=is_old).address
    daemon = site.serve(recurrent(), "--state", "state", via=via)
    key = site.client().key().send_at(1000, X[:1]).send(*X[1:200])
    daemon.process.terminate()
    key.send(*X[200:400])
    assert daemon.stop() == 0
    key.send(*X[400:])
    site.serve(recurrent(), "--state", "state", via=via)
    assert same_bits(key.flush().frames(start=1000), offline(pulseline, recurrent(), X))
    assert key.got("errors") == []


def test_with_nowhere_to_save_a_shutdown_flushes(site, pulseline):
    daemon = site.serve(recurrent())
    key = site.client().key().send(X)
    key.frames(598)
    assert daemon.stop() == 0
    assert key.wait_for("status")["type"] == "end"
    assert same_bits(key.frames(), offline(pulseline, recurrent(), X))


@pytest.mark.parametrize("state", [[], ["--state", "state"]])
def test_results_that_the_broker_never_got_are_kept_or_reported(site, state):
    cable = site.cable()
    daemon = site.serve(gain(), "--drain-timeout", "0.1", *state, via=cable.address)
    cable.loses_results = True
    key = site.client().key().send_at(100, [1, 2])
    until(lambda: b"frames" in cable.lost)
    assert daemon.stop() == (0 if state else 1)
    if state:
        site.serve(gain(), *state)
        assert key.frames(2, start=100).tolist() == [[1], [2]]
    else:
        assert "the broker never got" in daemon.log


def test_a_result_that_the_broker_turns_away_is_counted(bare_site):
    Path("acl").write_text("topic readwrite pulseline/#\ntopic deny pulseline/p/out/secret\n")
    bare_site.broker.start(f"acl_file {Path('acl').resolve()}")
    daemon = bare_site.serve(gain(1 / 3))
    client = bare_site.client()
    client.key("secret").send([1])
    until(lambda: "will not take a message for pulseline/p/out/secret: Not authorized" in daemon.log)
    error = client.key("secret").wait_for("errors")
    assert error["reason"] == "unpublished" and daemon.metric("errors_total", reason="unpublished") == 1
    assert client.key().send([3]).frames(1).tolist() == [[1]]


@pytest.mark.parametrize(
    ("limit", "is_old", "flags"),
    [(1000, False, []), (1000, True, ["--mqtt-max-packet", 1000]), (131072, True, [])],
    ids=["announced", "given", "usual"],
)
def test_results_are_cut_to_the_broker_s_packet_size(bare_site, limit, is_old, flags):
    bare_site.broker.start(f"max_packet_size {limit}")
    daemon = bare_site.serve(gain(-1 / 3e5), *flags, via=bare_site.cable(is_old=is_old).address)
    x = np.arange(limit // 8) % 7 + 1
    key = bare_site.client().key().send_at(95, x.tolist())
    assert np.allclose(key.flush().frames(start=95).ravel(), -x / 3e5, rtol=1e-6, atol=0)
    assert len(key.got("out")) > 1 and daemon.metric("errors_total", reason="unpublished") == 0


def test_a_broker_that_allows_only_qos_0(bare_site):
    bare_site.broker.start("max_qos 0")
    daemon = bare_site.serve(gain(2))
    assert bare_site.client(qos=0).key().send([1, 2]).flush().frames().tolist() == [[2], [4]]
    until(lambda: daemon.metric("mqtt_queue_bytes") == 0)
    assert "only QoS 0" in daemon.log


def test_a_result_that_the_broker_hangs_up_on_is_set_aside_and_blocks_no_other(bare_site):
    bare_site.broker.start("max_packet_size 1000")
    daemon = bare_site.serve(gain(1 / 3), "--state", "state", via=bare_site.cable(is_old=True).address)
    client = bare_site.client()
    large, small = client.key("large").send([1] * 200), client.key("small").send([3])
    error = large.wait_for("errors")
    assert error["reason"] == "unpublished" and "--mqtt-max-packet" in error["message"]
    large.send([1] * 200).wait_for("errors", 2)
    until(lambda: (1, [2]) in small.send_at(1, [6]).numbered())
    assert (0, [1]) in small.numbered() and ".mqtt-set-aside" in daemon.log

    def is_all_published_or_set_aside():
        lines = Path("state/.mqtt-set-aside").read_text().split("\n")[:-1]
        blocks = [json.loads(line.removeprefix("pulseline/p/out/large ")) for line in lines]
        numbers = {
            n for block in blocks + large.got("out") for n, _ in enumerate(block["frames"], block["start"])
        }
        return numbers == set(range(400))

    until(is_all_published_or_set_aside)


def test_user_and_password(bare_site):
    site = bare_site
    subprocess.run(["mosquitto_passwd", "-c", "-b", "users", "ada", "two words "], check=True)
    site.broker.start("allow_anonymous false", f"password_file {Path('users').resolve()}")
    client = site.client(login=("ada", "two words "))

    def environment(password):
        return {"env": os.environ | {"PULSELINE_MQTT_PASSWORD": password}}

    refused = site.serve(gain(), "--mqtt-user", "ada", waits=False, **environment("wrong-one"))
    until(lambda: "Not authorized" in refused.log)
    assert "wrong-one" not in refused.log and refused.metric("mqtt_connected") == 0

    Path("password").write_bytes(b"\xef\xbb\xbftwo words \r\n")
    for key, flags, password in ("a", [], "two words "), ("b", ["--mqtt-password-file", "password"], "other"):
        daemon = site.serve(gain(), "--mqtt-user", "ada", *flags, **environment(password))
        assert client.key(key).send([1]).frames(1).tolist() == [[1]]
        assert daemon.stop() == 0


def certify(name, signer=None):
    """Writes NAME.crt and NAME.key."""
    words = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    words += f" -keyout {name}.key -out {name}.crt"
    words += f" -CA {signer}.crt -CAkey {signer}.key -addext subjectAltName=DNS:{name}" if signer else ""
    subprocess.run(words.split(), check=True, capture_output=True)


def test_a_stop_while_tls_is_being_set_up_is_clean(bare_site):
    """The system's certificates take a moment to load, on a thread that the daemon does not wait for."""
    bare_site.broker.start()
    for _ in range(10):
        assert bare_site.serve(gain(), "--mqtt-tls", waits=False).stop() == 0


def test_tls(bare_site):
    site = bare_site
    for names in ["ca"], ["stranger"], ["localhost", "ca"], ["daemon", "ca"]:
        certify(*names)
    here, port = Path.cwd(), free_port()
    files = [f"cafile {here}/ca.crt", f"certfile {here}/localhost.crt", f"keyfile {here}/localhost.key"]
    site.broker.start(f"listener {port} 127.0.0.1", *files, "require_certificate true")
    identity = ["--mqtt-cert", "daemon.crt", "--mqtt-key", "daemon.key"]

    for host, flags, words in [
        ("localhost", ["--mqtt-ca", "stranger.crt", *identity], "certificate verify failed"),
        ("localhost", ["--mqtt-tls"], "certificate verify failed"),
        ("127.0.0.1", ["--mqtt-ca", "ca.crt", *identity], "host name verification failed"),
        ("localhost", ["--mqtt-ca", "ca.crt"], "is down"),
    ]:
        daemon = site.serve(gain(), *flags, via=f"{host}:{port}", waits=False)
        log = until(lambda daemon=daemon: daemon.log.count("is down") >= 2 and daemon.log)
        assert words in log and " is up" not in log
        assert daemon.stop() == 0

    client = site.client()
    system = os.environ | {"SSL_CERT_FILE": "ca.crt"}
    for name, flags, environment in ("a", ["--mqtt-ca", "ca.crt"], None), ("b", ["--mqtt-tls"], system):
        daemon = site.serve(gain(), *flags, *identity, via=f"localhost:{port}", env=environment)
        assert same_bits(client.key(name).send(*X).frames(600), X)
        assert daemon.stop() == 0


def test_wrong_flags(pulseline):
    write("p.json", gain())
    Path("empty").touch()
    broker = ["--mqtt", f"127.0.0.1:{free_port()}"]
    for flags, words in [
        (["--mqtt", "127.0.0.1:port"], "is not an address"),
        (["--mqtt", ""], "is not an address"),
        (["--mqtt", "mqtt://ada:secret@127.0.0.1"], "a URL is not an address"),
        (["--gap", "hold"], "requires --mqtt"),
        ([*broker, "--gap", "zero"], "did you mean 'zeros'"),
        ([*broker, "--idle", "drop"], "'save', 'flush'"),
        ([*broker, "--mqtt-password", "secret"], "there is no flag"),
        ([*broker, "--mqtt-password-file", "empty"], "requires --mqtt-user"),
        ([*broker, "--mqtt-user", "ada", "--mqtt-password-file", "empty"], "there is no password"),
        ([*broker, "--mqtt-ca", "absent.crt"], "absent.crt"),
        ([*broker, "--mqtt-ca", "empty"], "PEM"),
        ([*broker, "--mqtt-cert", "empty"], "requires --mqtt-key"),
        ([*broker, "--mqtt-prefix", "a/#"], "is not a topic"),
        ([*broker, "--mqtt-channels", "p="], "names no channel"),
        ([*broker, "--mqtt-channels", "p=a,b"], "takes 1"),
        ([*broker, "--mqtt-channels", "a,b"], "no pipeline takes 2"),
    ]:
        said = pulseline("serve", "p.json", "--listen", "127.0.0.1:0", *flags, status=2).stderr
        assert words in said and "secret" not in said, flags


def test_streams_and_input_wait_while_too_many_results_do(site):
    cable = site.cable()
    thirds = pipeline([{"op": "div", "value": 3}], channels=100, dtype="float64")
    daemon = site.serve(thirds, "--gap", "hold", "--stall-timeout", "0.01", via=cable.address)
    cable.loses_results = True
    key = site.client().key().send_at(0, [1] * 100).send_at(29_999, [1] * 100)
    until(lambda: daemon.metric("mqtt_queue_bytes", direction="out") > 32 << 20)
    key.send_at(30_000, [1] * 100)
    assert daemon.metric("frames_total", direction="in") < 30_000
    cable.loses_results = False
    cable.cut()
    assert (key.flush().frames() == np.full((30_001, 100), 1 / 3)).all()
