"""The policy language once more, as plainly as it can be put, with random policies and calls to try it on."""

import ipaddress
import os
import re
from dataclasses import dataclass, field

STRICTNESS = ["deny", "errno", "return", "log", "allow"]
AT_SYMLINK_NOFOLLOW = 0x100
NAMES = ["a", "a/one", "a/two", "a/sub", "a/sub/one", "a/sub/k.key", "b", "b/one", "b/k.key", "b/deep/er", "a/missing"]
NAMES += ["b/deep/er/two", "to-a", "to-a/one", "to-a/sub/k.key", "b/to-one", "b/dangling", "b/../a/two", "c/none"]
PATTERNS = [
    "*",
    "a/*",
    "b/*",
    "to-a/*",
    "a/sub/*",
    "*/one",
    "**/one",
    "**.key",
    "a/o*",
    "*/sub/*",
    "b/**/two",
    "b/d*/er",
]
PATTERNS += ["a/one", "b/to-one", "to-a/two", "a/missing", "b/dangling", "a/sub", "*/*.key", "b/./deep//*", "c/*"]
REGEXES = [r"\.key$", "/(sub|deep)/", "one$"]
READS = {"read", "lookup"}
PATH_GROUPS = {"read": READS, "write": {"write"}, "exec": {"exec"}, "any": READS | {"write", "exec"}}


def permits(action):
    return action in ("allow", "log")


def resolve(path, follow=True):
    return os.path.realpath(path) if follow else f"{os.path.realpath(os.path.dirname(path))}/{os.path.basename(path)}"


class Glob:
    def __init__(self, pattern):
        self.text = f'"{pattern}"'
        pattern = os.path.normpath(pattern)
        if "*" in pattern:
            folder = pattern[: pattern.rindex("/", 0, pattern.index("*"))]
            self.literals, self.rest = {folder, resolve(folder)}, pattern[len(folder) :]
        else:
            self.literals, self.rest = {pattern, resolve(pattern), resolve(pattern, False)}, ""
        meanings = {"/**/": "/(.*/)?", "**": ".*", "*": "[^/]*"}
        body, end = re.fullmatch(r"(.*?)(/\*|\*|)", self.rest).groups()
        tail = "".join(meanings.get(part, re.escape(part)) for part in re.split(r"(/\*\*/|\*\*|\*)", body))
        tail += {"/*": "(/.*)?", "*": ".*", "": ""}[end]
        self.regex = re.compile(f"({'|'.join(map(re.escape, self.literals))}){tail}")

    def __call__(self, path):
        return bool(self.regex.fullmatch(path))

    def leads_through(self, folder):
        endings = ["", "/x", "/one", "/two", "/x.key", "/er", "/sub"]
        below = any(self(folder + ending) for ending in endings[1:])
        return below or any(f"{literal}/".startswith(f"{folder}/") for literal in self.literals)


@dataclass
class Form:
    text: str
    holds: object

    def __call__(self, value):
        return bool(self.holds(value))


ANYTHING = Form("*", lambda _: True)
OPEN_FORMS = [
    ANYTHING,
    Form("readonly", lambda flags: not flags & (3 | os.O_CREAT | os.O_TRUNC)),
    Form("O_RDWR", lambda flags: flags & ~os.O_CLOEXEC == os.O_RDWR),
    Form("has(O_APPEND)", lambda flags: flags & os.O_APPEND),
    Form("has(O_RDONLY)", lambda flags: flags & 3 == os.O_RDONLY),
    Form("has(O_WRONLY | O_APPEND)", lambda flags: flags & 3 == os.O_WRONLY and flags & os.O_APPEND),
    Form("lacks(O_WRONLY | O_NOFOLLOW)", lambda flags: flags & 3 != os.O_WRONLY and not flags & os.O_NOFOLLOW),
    Form("within(O_WRONLY | O_APPEND)", lambda flags: flags & ~(os.O_APPEND | os.O_CLOEXEC) == os.O_WRONLY),
]


@dataclass
class Rule:
    name: str
    forms: list
    action: str
    globs: list = field(default_factory=list)  # those whose folders it lets a program look up

    def __str__(self):
        return f"{self.name}({', '.join(form.text for form in self.forms)}):{self.action}"

    def matches(self, operation, values, access):
        if not self.name.startswith("@path-"):
            return self.name == operation and all(form(value) for form, value in zip(self.forms, values, strict=False))
        kinds = PATH_GROUPS[self.name.removeprefix("@path-")]
        kinds = kinds | (READS if permits(self.action) else {"exec"} if "read" in kinds else set())
        return access in kinds and any(form(values[0]) for form in self.forms)


@dataclass
class Policy:
    rules: list
    default: str  # "allow" makes a blacklist

    def lines(self):
        mode = ["mode:blacklist"] if self.default == "allow" else ["mode:whitelist", f"default:{self.default}"]
        return mode + [str(rule) for rule in self.rules]

    def answer(self, operation, values, access=None, may_probe=False):
        for rule in self.rules:
            if rule.matches(operation, values, access):
                return rule.action
        if may_probe and not permits(self.default):
            path = values[0]
            if not os.path.lexists(path):
                return "errno(ENOENT)"
            globs = [glob for rule in self.rules if permits(rule.action) for glob in rule.globs]
            leads = any(glob.leads_through(path) for glob in globs)
            if access == "lookup" and (os.path.isdir(path) or os.path.islink(path)) and leads:
                return "allow"
        return self.default

    def judge(self, name, text, a, b):
        if name == "lseek":
            answers = [self.answer("lseek", [-1, a, b])]
        elif name in ("connect", "sendto"):
            answers = [self.answer("sendto", [-1])] * (name == "sendto") + [self.answer("connect", [-1, (text, a)])]
        elif name in ("openat", "openat2"):
            kinds = [["read"], ["write"], ["read", "write"]][a & 3]
            path = resolve(text, not a & os.O_NOFOLLOW)
            answers = [self.answer("open", [path, a], kind, "write" not in kinds) for kind in kinds]
        elif name == "fchmodat":
            answers = [self.answer("chmod", [resolve(text), a], "write")]
        else:
            path = resolve(text, name == "faccessat" or not a & AT_SYMLINK_NOFOLLOW)
            answers = [self.answer("stat" if name == "statx" else "access", [path], "lookup", True)]
        return min(answers, key=lambda action: STRICTNESS.index(action.partition("(")[0]))


def combined(random, make):
    """A form from make(), now and then within any() or not(). Also the forms in it that are not negated."""
    one, other = make(), make()
    return random.choices(
        [
            (one, [one]),
            (Form(f"any({one.text}, {other.text})", lambda value: one(value) or other(value)), [one, other]),
            (Form(f"not({one.text})", lambda value: not one(value)), []),
        ],
        [6, 2, 1],
    )[0]


def random_rule(random, root, action):
    def path_form():
        if random.random() < 0.15:
            regex = random.choice(REGEXES)
            return Form(f're"{regex}"', lambda path: re.search(regex, path))
        return Glob(f"{root}/{random.choice(PATTERNS)}")

    def integer_form():
        low, high = sorted(random.choices(range(-3, 6), k=2))
        return random.choice([Form(f"{low}..{high}", lambda v: low <= v <= high), Form(str(low), lambda v: v == low)])

    def address_form():
        network = ipaddress.ip_network(f"127.0.{random.randrange(4)}.0/{random.choice([8, 23, 24, 32])}", strict=False)
        low, high = sorted(random.choices(range(1, 5), k=2))
        text = f'inet("{network}", {low}..{high})'
        return Form(text, lambda to: ipaddress.ip_address(to[0]) in network and low <= to[1] <= high)

    name = random.choice(["open"] * 3 + ["stat", "access", "chmod", "lseek", "connect", "sendto"] + ["group"] * 5)
    if name == "sendto":
        return Rule(name, [], action)
    if name in ("lseek", "connect"):
        return Rule(name, [ANYTHING, combined(random, integer_form if name == "lseek" else address_form)[0]], action)
    form, parts = combined(random, path_form)
    flags = [combined(random, lambda: random.choice(OPEN_FORMS))[0]] if name == "open" else []
    name = f"@path-{random.choice(list(PATH_GROUPS))}" if name == "group" else name
    return Rule(name, [form, *flags], action, [part for part in parts if isinstance(part, Glob)])


def random_policy(random, root):
    """Each errno and each faked result is that of one rule, so that a verdict shows which rule gave it."""
    actions = [
        random.choice(["allow", "allow", "log", "deny", f"errno({200 + i})", f"return({1000 + i})"])
        for i in range(random.randrange(2, 14))
    ]
    return Policy(
        [random_rule(random, root, action) for action in actions], random.choice(["allow", "deny", "errno(199)"])
    )


def random_call(random, root):
    """As a line for tests/programs/policy/calls.c, and as a policy writes it."""
    name = random.choice(
        ["openat", "openat", "openat2", "statx", "faccessat", "fchmodat", "lseek", "connect", "sendto"]
    )
    if name == "lseek":
        offset = random.randrange(-4, 7)
        return (name, "-", offset, 0), f"lseek(-1, {offset}, 0)"
    if name in ("connect", "sendto"):
        host, port = f"127.0.{random.randrange(4)}.{random.randrange(2)}", random.randrange(1, 6)
        return (name, host, port, 0), f'{name}(-1, {"*, 0, 0, " * (name == "sendto")}inet("{host}", {port}))'
    path = f"{root}/{random.choice(NAMES)}"
    flags = random.choice([os.O_RDONLY, os.O_RDONLY, os.O_WRONLY, os.O_RDWR])
    flags |= sum(flag for flag in (os.O_APPEND, os.O_CLOEXEC, os.O_NOFOLLOW) if random.random() < 0.25)
    number = {"statx": random.choice([0, AT_SYMLINK_NOFOLLOW]), "faccessat": 0, "fchmodat": 0o755}.get(name, flags)
    return (name, path, number, 0), f'{name}(AT_FDCWD, "{path}", {number})'
