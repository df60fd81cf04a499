"""Completion in bash and zsh, and highlighting in vim."""

import os
import shlex

import pytest
from harness import DETOX, ROOT, run

pytestmark = pytest.mark.host_only("it runs none of the sandbox")

CONTRIB = ROOT / "contrib"

BASH = """
source /usr/share/bash-completion/bash_completion
source {contrib}/completion/detox.bash
COMP_LINE={line} COMP_POINT=${{#COMP_LINE}}
COMP_WORDS=({words})
COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
_detox detox
printf '%s\\n' "${{COMPREPLY[@]}}"
"""

# Completion runs only in the line editor, so a second zsh on a terminal inserts every match and prints its line.
ZSH = """
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'fpath=({contrib}/completion $fpath); autoload compinit; compinit -u -d ../zcompdump'
zpty -w shell 'every() {{ _main_complete; compstate[insert]=all; compstate[list]= }}; zle -C every complete-word every'
zpty -w shell 'show() {{ zle every; print -r -- $BUFFER >line; exit }}; zle -N show; bindkey "^I" show'
zpty -wn shell {line}$'\\t'
zpty -r shell >/dev/null
print -l -- ${{${{=$(<line)}}[{count},-1]}}
"""


@pytest.mark.parametrize("shell, script", [("bash", BASH), ("zsh", ZSH)], ids=["bash", "zsh"])
@pytest.mark.parametrize(
    "line, expected",
    [
        ("detox explai", "explain"),
        ("detox --pol", "--policy"),
        ("detox -p web", "web.pol"),
        ("detox --rewrite tr", "trap"),
        ("detox --floor fu", "full"),
        ("detox --stats -p web.pol sha256s", "sha256sum"),
        ("detox -p web.pol cat web", "web.pol"),
        ("detox --rw web", "web.pol"),
        ("detox --env TER", "TERM"),
        ("detox --profile carg", "cargo"),
        ("detox --listen 80 sha256s", "sha256sum"),
        ("detox check --exp", "--expand"),
        ("detox check web", "web.pol"),
        ("detox convert web.pol --to y", "yaml"),
    ],
)
def test_completion(tmp_path, shell, script, line, expected):
    (tmp_path / "web.pol").touch()
    text = script.format(contrib=CONTRIB, line=shlex.quote(line), words=line, count=len(line.split()))
    environment = {"PATH": f"{DETOX.parent}:{os.defpath}", "HOME": tmp_path, "TERM": "xterm"}
    assert set(run(shell, "-c", text, cwd=tmp_path, env=environment).stdout.split()) == {expected}


def test_vim_highlights_a_policy(tmp_path):
    line = 'Mode @path-read("/srv/*", "${HOME}") via has(O_APPEND) 0x2a:errno <stdio> // allow'
    groups = {"Mode": "Setting", "@path": "Group", "*": "String", "HOME": "Variable", "via": "Condition"}
    groups |= {"has": "Matcher", "O_APP": "Constant", "0x": "Number", "errno": "Refuse", "allow": "Comment"}
    (tmp_path / "a.pol").write_text(line + "\n")
    columns = [line.index(word) + 1 for word in groups]
    report = f"call writefile(map({columns}, 'synIDattr(synID(1, v:val, 1), \"name\")'), 'groups')"
    set_up = f"set runtimepath^={CONTRIB}/vim | syntax on"
    run("vim", "-Nes", "-u", "NONE", "-i", "NONE", "--cmd", set_up, "-c", report, "-c", "q", "a.pol", cwd=tmp_path)
    assert (tmp_path / "groups").read_text().split() == [f"detox{group}" for group in groups.values()]
