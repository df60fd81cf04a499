"""The man pages, which the build makes from docs/."""

import re

import pytest
from harness import ROOT, detox, run

pytestmark = pytest.mark.host_only("it runs none of the sandbox")


def test_every_command_and_option_is_in_the_manual():
    manual = (ROOT / "docs/running/command-line.md").read_text()
    overview = detox("--help").stdout.split("Examples")[0]
    commands = re.findall(r"^  detox ([a-z]+)", overview, re.M)
    assert "check" in commands
    assert [name for name in commands if f"detox {name}" not in manual] == []
    helps = overview + "".join(detox(name, "--help").stdout.split("\n\n")[0] for name in commands)
    options = set(re.findall(r"(?<=[\[ ])--?[a-zA-Z][a-z-]*", helps))
    assert [option for option in options if not re.search(rf"[\[` ]{option}\b", manual)] == []


@pytest.mark.parametrize(
    "name, section, source", [("detox", 1, "running/command-line.md"), ("detox-policy", 5, "policies/policy.md")]
)
def test_the_man_page_has_each_section_and_formats_cleanly(name, section, source):
    source = ROOT / "docs" / source
    page = run(ROOT / "contrib/manpage.sh", name, section, "a summary", "1.0", source).stdout
    shown = run("man", "--warnings", "--local-file", "-", input=page)
    assert (shown.returncode, shown.stderr) == (0, "")
    assert f"{name} - a summary" in shown.stdout
    assert "../" not in shown.stdout
    headings = re.findall(r"^## (.*)", source.read_text().replace("`", ""), re.M)
    assert headings and [heading for heading in headings if f"\n{heading.upper()}\n" not in shown.stdout] == []
