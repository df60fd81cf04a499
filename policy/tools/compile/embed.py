"""Writes the table of shipped.h from the policies that are named on the command line."""

import json
import sys
from pathlib import Path


def entry(path: Path) -> str:
    # Comments are for readers of the source; a launch has no use for them. Line numbers stay.
    text = "\n".join(line.partition("#")[0].rstrip() for line in path.read_text("ascii").split("\n"))
    implied = path.parent.name == "implied"
    return f'\t{{"<{path.stem}>", {json.dumps(text)}, {len(text)}, {int(implied)}}},'


print('#include "policy/tools/compile/shipped.h"\n\nconst struct shipped shipped_policies[] = {')
for name in sys.argv[1:]:
    print(entry(Path(name)))
print("\t{0},\n};")
