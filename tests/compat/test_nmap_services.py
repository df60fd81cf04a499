"""nmap under the companions of nmap.pol, against listeners of the test's in a network namespace of their own."""

import re
import sys
from xml.etree import ElementTree

import pytest
from harness import DENIED, DETOX, ROOT, run

pytestmark = [pytest.mark.needs("nmap"), pytest.mark.requires("root", "network-namespaces")]

# The namespace is new, so its ports can be fixed: 2222 greets as an SSH server, 8080 serves a page, 5300 echoes.
LISTENERS = """
import fcntl, http.server, socket, socketserver, struct, subprocess, sys, threading
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS: up

class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n<title>Our page</title>")

for server in (
    socketserver.TCPServer(("127.0.0.1", 2222), lambda peer, *_: peer.sendall(b"SSH-2.0-OpenSSH_9.9\\r\\n")),
    http.server.HTTPServer(("127.0.0.1", 8080), Page),
    socketserver.UDPServer(("127.0.0.1", 5300), lambda request, peer, _: request[1].sendto(b"here", peer)),
):
    threading.Thread(target=server.serve_forever, daemon=True).start()
# Scripts hang up early, of which the servers would complain.
sys.stderr = open("/dev/null", "w")
sys.exit(abs(subprocess.call(sys.argv[1:])))
"""


@pytest.fixture
def nmap(tmp_path):
    (tmp_path / "reports").mkdir()

    def scan(*options, policy="nmap-services.pol"):
        sandbox = DETOX, "-p", ROOT / "examples" / policy, "-D", "REPORTS=reports"
        command = "unshare", "--net", sys.executable, "-c", LISTENERS, *sandbox, "nmap", "-n", "-Pn", *options
        return run(*command, "127.0.0.1", cwd=tmp_path)

    return scan


def output(result):
    assert (result.returncode, result.stderr) == (0, "")
    return re.sub(" +", " ", result.stdout)


def test_version_detection(nmap):
    assert "2222/tcp open ssh OpenSSH 9.9" in output(nmap("-sT", "-sV", "-p", "2222"))


def test_scripts(nmap):
    found = output(nmap("-sT", "--script", "banner,http-title", "--script-args", "banner.timeout=1", "-p", "2222,8080"))
    assert "banner: SSH-2.0-OpenSSH_9.9" in found and "http-title: Our page" in found


def test_a_udp_scan(nmap):
    found = output(nmap("-sU", "-p", "5300,5301", policy="nmap-syn.pol"))
    assert re.findall(r"(\d+)/udp (\S+)", found) == [("5300", "open"), ("5301", "closed")]


def test_an_xml_report_goes_to_its_folder_alone(nmap, tmp_path):
    output(nmap("-sT", "-p", "2222", "-oX", "reports/scan.xml"))
    assert ElementTree.parse(tmp_path / "reports/scan.xml").find(".//port/state").get("state") == "open"
    assert nmap("-sT", "-p", "2222", "-oX", "scan.xml").returncode == -DENIED


@pytest.mark.parametrize("deed", ['io.open("/etc/shadow")', 'os.execute("touch reports/ran")'])
def test_a_hostile_script_ends_it(nmap, tmp_path, deed):
    script = 'local io, os = require "io", require "os"\ncategories = {}\nprerule = function() return true end\n'
    (tmp_path / "reports/hostile.nse").write_text(f"{script}action = function() {deed} end\n")
    result = nmap("-sT", "-p", "2222", "--script", "reports/hostile.nse")
    assert (
        result.returncode == -DENIED and "detox: denied " in result.stderr and not (tmp_path / "reports/ran").exists()
    )
