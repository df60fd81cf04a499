"""Writes the table of shipped.h from the policies that are named on the command line."""

import json
import re
import sys
from pathlib import Path

# A statement goes on after a backslash, a comma, a | or an opening parenthesis.
EXPECTATION = re.compile(r"^expect\b(?:.*[\\,|(]\n)*.*", re.MULTILINE)


def heading(source: str, word: str) -> str:
    return " ".join(re.findall(rf"^# {word}: *(.*)", source, re.MULTILINE))


def profile_fields(path: Path, source: str) -> list[str]:
    summary = source.partition("\n")[0].removeprefix("# ")
    texts = (path.stem, summary, heading(source, "For"), heading(source, "Addresses"))
    return [*map(json.dumps, texts), str(int(heading(source, "Starts") == "any tool"))]


def entry(path: Path) -> str:
    # Comments are for readers of the source, and expect lines test the file alone: a policy that includes it may
    # well override it. A launch has no use for either. Line numbers stay.
    source = path.read_text("ascii")
    text = "\n".join(line.partition("#")[0].rstrip() for line in source.split("\n"))
    text = EXPECTATION.sub(lambda match: "\n" * match[0].count("\n"), text)
    is_profile = path.parent.name == "profiles"
    name = f"<profiles/{path.stem}>" if is_profile else f"<{path.stem}>"
    fields = [json.dumps(name), json.dumps(text), str(len(text)), str(int(path.parent.name == "implied"))]
    fields += profile_fields(path, source) if is_profile else ["NULL"] * 4 + ["0"]
    return f"\t{{{', '.join(fields)}}},"


print('#include "policy/tools/compile/shipped.h"\n\nconst struct shipped shipped_policies[] = {')
for name in sys.argv[1:]:
    print(entry(Path(name)))
print("\t{0},\n};")
