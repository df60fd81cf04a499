import json

import pytest
from harness import detox


@pytest.fixture
def verdicts(policy):
    """verdicts(["rule", ...], {"call": "action", ...}) holds the policy to those actions."""

    def hold(rules, expected, *options, **run_options):
        file = policy(*rules, *(f"expect {call}:deny" for call in expected))
        result = detox("test", "--json", file, *options, **run_options)
        assert result.stdout, result.stderr
        actions = [one["action"] for one in json.loads(result.stdout)["expectations"]]
        assert dict(zip(expected, actions, strict=True)) == expected

    return hold


@pytest.fixture
def tree(tmp_path):
    """A few files, folders and links to write rules about."""
    root = (tmp_path / "tree").resolve()
    for name in ["a/one", "a/two", "a/sub/one", "a/sub/k.key", "b/one", "b/k.key", "b/deep/er/two"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    (root / "to-a").symlink_to("a")
    (root / "b/to-one").symlink_to("../a/one")
    (root / "b/dangling").symlink_to(root / "a/missing")
    return root
