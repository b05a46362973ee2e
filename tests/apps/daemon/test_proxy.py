import shutil
import socket
import ssl
import subprocess
from http.client import HTTPSConnection
from pathlib import Path

import pytest
from apps.daemon.pipelines import gain
from apps.daemon.serving import Stream
from support.command import tool
from support.paths import EXAMPLES
from support.pipelines import write
from support.signals import noise
from support.waiting import PATIENCE, until
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

EXAMPLE = EXAMPLES / "nginx.conf"
NGINX = shutil.which("nginx", path="/usr/sbin:/usr/bin")
NAME = "signals.example.org"


def write_configuration(daemon):
    """The example, with its address and files moved into the test's folder."""
    site = EXAMPLE.read_text()
    for theirs, ours in {
        "listen 443": "listen unix:nginx.socket",
        "http://127.0.0.1:8700": daemon.url,
        "/etc/ssl/certs/": "",
        "/etc/ssl/private/": "",
    }.items():
        assert theirs in site
        site = site.replace(theirs, ours)
    spools = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    top = "daemon off; master_process off; pid nginx.pid; events {}"
    Path("nginx.conf").write_text(f"{top} http {{ access_log off; {spools}\n{site}}}")


def reach_nginx():
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(PATIENCE)
    until(lambda: link.connect_ex("nginx.socket") == 0)
    return link


# Debian's package starts a public server, so only .ci/run installs it.
@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_the_nginx_example_carries_streams_and_files_over_tls(serve):
    Path("token").write_text("secret")
    daemon = serve(write("p.json", gain()), "--allow-host", NAME, "--token-file", "token")
    certificate = f"req -x509 -newkey ed25519 -nodes -keyout signals.key -out signals.pem -subj /CN={NAME}"
    tool("openssl", *certificate.split())
    write_configuration(daemon)
    trust, token = ssl.create_default_context(cafile="signals.pem"), {"Authorization": "Bearer secret"}

    def open_stream(origin):
        url = f"wss://{NAME}/v1/pipelines/p/stream"
        return connect(
            url, sock=reach_nginx(), ssl=trust, origin=origin, additional_headers=token, open_timeout=PATIENCE
        )

    with subprocess.Popen([NGINX, "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            with open_stream(f"https://{NAME}") as link:
                assert Stream(link).send([2]).wait_for_values(1).finish() == [2]
            with pytest.raises(InvalidStatus, match="403"):
                open_stream("https://other.test")

            client, body = HTTPSConnection(NAME), noise(2**18 + 1).tobytes()
            client.sock = trust.wrap_socket(reach_nginx(), server_hostname=NAME)
            client.request("POST", "/v1/pipelines/p/run?format=f32le", body, token)
            assert client.getresponse().read() == body
        finally:
            nginx.kill()
