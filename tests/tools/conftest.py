import functools
import ssl
import tempfile
from pathlib import Path

import pytest
from full.conftest import reachable  # noqa: F401
from harness import DETOX, run, wait_for
from hosts.network import NEEDS, private_network
from skips import require, skip_in_guest
from tools import registries
from tools.workstation import Workstation


@pytest.fixture(scope="session")
def registry(tmp_path_factory):
    """The folder that the registries are served from. It also has the server's certificate and key."""
    root = tmp_path_factory.mktemp("registry")
    registries.fill(root)
    words = f"-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={registries.HOST}"
    made = run("openssl", "req", *words.split(), "-keyout", root / "key", "-out", root / "certificate")
    assert made.returncode == 0, made.stderr
    return root


@pytest.fixture
def station(request, reachable):  # noqa: F811
    """A Workstation, in a network whose name server knows the registries' host."""
    skip_in_guest("it has none of the tools")
    for capability in NEEDS.args:
        require(capability)
    root = request.getfixturevalue("registry")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(root / "certificate", root / "key")
    # The network ends first, and takes the mounts in the folder with it.
    with tempfile.TemporaryDirectory(prefix="detox-tools-") as name, private_network(top := Path(name)) as network:
        top.chmod(0o755)
        station = Workstation(top.resolve(), reachable(DETOX), network)
        station.mount(root / "certificate", Path("/etc/ssl/certs/ca-certificates.crt"))
        handler = functools.partial(registries.Handler, root=root, requests=station.requests)
        network.names[registries.HOST] = [registries.ADDRESS]
        network.start(registries.ADDRESS, 80, handler)
        network.start(registries.ADDRESS, 443, functools.partial(handler, tls=tls))
        yield station
        wait_for(lambda: not any(top.glob("tmp/detox-*")))
