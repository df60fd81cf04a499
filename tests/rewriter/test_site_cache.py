"""The site cache spares a search, and nothing that happens to its file changes a verdict or harms another file."""

import os
import random
import shutil
import struct
import sys
import time

import pytest
from compat.sandboxed import FAKE_PARENT, FAKED_PARENT, stats
from harness import DETOX, rules, run, wait_for

FAKING = [DETOX, "--floor", "full", "--stats", *rules(FAKE_PARENT)]
CALLS = 1000
# Device, inode, the file's size, offset, size, the change time in two words, the empty parts and a checksum.
ENTRY = struct.Struct("<9Q")
EMPTY_PARTS = 7
PART = 20 << 10  # of a megabyte of code
PLACES = [5, PART - 2, PART - 1, PART + 5, 7 * PART + 5, (1 << 20) - 3]
NOBODY = 65534

x86_64 = pytest.mark.cpu("x86_64")


def settled(path):
    """A file that has just been changed gets no entry."""
    wait_for(lambda: int(time.time() - 0.1) - int(path.stat().st_ctime) > 2)
    return path


@pytest.fixture(scope="session")
def libraries(program):
    source = "rewriter/arch/x86_64/large_code.S"
    made = {place: program(source, "-shared", "-nostartfiles", f"-DAT={place}") for place in PLACES}
    return {place: settled(path) for place, path in made.items()}


@pytest.fixture
def library(libraries):
    return libraries[PART + 5]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The path of a cache that does not exist yet."""
    (tmp_path / "cache").mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/detox/sites"


@pytest.fixture
def is_rewritten(program):
    """Calls the library's site, and asserts that the verdict holds either way."""

    def call(library, *host):
        result = run(*host, *FAKING, program("rewriter/call_parent.c"), library, CALLS)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (0, f"{FAKED_PARENT}\n", 1), result
        return stats(result)["trapped"] < CALLS

    return call


def entries(cache):
    content = cache.read_bytes()
    return ENTRY.iter_unpack(content + bytes(-len(content) % ENTRY.size))


def entries_for(cache, path):
    return [entry for entry in entries(cache) if entry[1] == path.stat().st_ino]


def forge(cache, empty_parts):
    def forged(entry):
        words, checksum = [*entry[:EMPTY_PARTS], empty_parts], 0xCBF29CE484222326
        for byte in struct.pack("<8Q", *words):
            checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
        return ENTRY.pack(*words, checksum) if any(entry) else bytes(ENTRY.size)

    cache.write_bytes(b"".join(map(forged, entries(cache))))


@x86_64
@pytest.mark.parametrize("place", PLACES)
def test_only_the_part_with_the_site_is_searched(libraries, cache, is_rewritten, place):
    assert is_rewritten(libraries[place]) and is_rewritten(libraries[place])
    (entry,) = entries_for(cache, libraries[place])
    assert entry[EMPTY_PARTS] == (2**64 - 1) ^ 1 << place // PART


@pytest.mark.smoke
def test_real_programs_keep_all_their_sites(cache):
    """On one CPU the launcher does not search the C library, so that goes through the cache too."""
    command = ["taskset", "-c", min(os.sched_getaffinity(0)), *FAKING, sys.executable, "-I", "-S", "-c", "import ssl"]
    without = stats(run("env", "XDG_CACHE_HOME=/dev/null", *command))
    for _ in "cold", "warm":
        cached = stats(run(*command))
        assert (cached["sites"], cached["patched"]) == (without["sites"], without["patched"])
    assert without["patched"] > 100 and any(0 < entry[EMPTY_PARTS] < 2**64 - 1 for entry in entries(cache))


@x86_64
def test_a_forged_entry_only_leaves_the_site_on_the_trap(library, cache, is_rewritten):
    assert is_rewritten(library)
    forge(cache, 2**64 - 1)
    assert not is_rewritten(library)
    forge(cache, 0)
    assert is_rewritten(library)
    for seed in range(8):
        forge(cache, empty_parts := random.Random(seed).getrandbits(64))
        assert is_rewritten(library) == (not empty_parts & 2)


@x86_64
def test_it_is_not_used_where_a_missed_site_would_not_be_trapped(library, cache, is_rewritten, program):
    assert is_rewritten(library)
    forge(cache, 2**64 - 1)
    result = run(*FAKING, *rules("guard caller:off"), program("rewriter/call_parent.c"), library, CALLS)
    assert result.stdout == f"{FAKED_PARENT}\n" and stats(result)["trapped"] < CALLS


@x86_64
def test_a_full_descriptor_table_is_not_claimed_for_it(library, cache):
    """A claim under the lock on the objects would wait for a fork in another thread, which waits for that lock."""
    script = f"""if True:
        import ctypes, os
        try:
            while True:
                last = os.dup(1)
        except OSError:
            os.close(last)
        print(ctypes.CDLL({str(library)!r}).parent())
    """
    result = run("prlimit", "--nofile=256", *FAKING, sys.executable, "-I", "-S", "-c", script)
    assert result.stdout == f"{FAKED_PARENT}\n" and not entries_for(cache, library), result


@x86_64
def test_a_stale_entry_is_not_used(libraries, cache, is_rewritten, tmp_path):
    """The file keeps its inode, its size and the time of its last modification."""
    library = shutil.copy(libraries[5], tmp_path / "library.so")
    assert is_rewritten(library) and not entries_for(cache, library)
    assert is_rewritten(settled(library)) and entries_for(cache, library)
    before = library.stat()
    library.write_bytes(libraries[7 * PART + 5].read_bytes())
    os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert library.stat().st_size == before.st_size
    assert is_rewritten(library) and is_rewritten(settled(library))


@x86_64
def test_a_file_that_is_cut_off_or_garbled_is_filled_again(library, cache, is_rewritten):
    assert is_rewritten(library)
    whole, (entry,) = cache.read_bytes(), entries_for(cache, library)
    start = whole.index(ENTRY.pack(*entry))
    places = range(start, start + ENTRY.size, 7)
    for damaged in (
        b"",
        *(whole[:at] for at in places),
        *(whole[:at] + bytes([whole[at] ^ 2]) + whole[at + 1 :] for at in places),
    ):
        cache.write_bytes(damaged)
        assert is_rewritten(library) and entry in entries_for(cache, library)
    cache.write_bytes(random.Random(17).randbytes(1 << 20))
    assert is_rewritten(library) and entry in entries_for(cache, library)


DISKS = {
    "full": "mkdir detox; : > detox/sites; ! cat /dev/zero > ballast",
    "out of inodes": "while mktemp -p .; do :; done",
    "read-only": "mount -o remount,ro,bind .",
    "read-only with a cache": "mkdir detox; : > detox/sites; mount -o remount,ro,bind .",
}


@x86_64
@pytest.mark.requires("user-namespaces")
@pytest.mark.parametrize("disk", DISKS)
def test_a_disk_that_takes_nothing(library, cache, is_rewritten, disk):
    script = f"""set -e; mount -t tmpfs -o size=8k,nr_inodes=8 mock "$XDG_CACHE_HOME"
        (cd "$XDG_CACHE_HOME"; {DISKS[disk]}) > /dev/null 2>&1
        "$@"; test ! -s "{cache}"
    """
    assert is_rewritten(library, "unshare", "-Urm", "sh", "-c", script, "sh")


@x86_64
@pytest.mark.parametrize("trap", ["symbolic link", "dangling link", "hard link", "linked directory", "FIFO"])
def test_no_other_file_is_written(library, cache, is_rewritten, tmp_path, trap):
    """A sandbox that could write in the cache's directory may have left any of these."""
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "sites").write_text("precious")
    if trap == "linked directory":
        cache.parent.symlink_to(elsewhere)
    else:
        cache.parent.mkdir()
    if trap == "FIFO":
        os.mkfifo(cache)
    elif trap == "hard link":
        cache.hardlink_to(elsewhere / "sites")
    elif trap != "linked directory":
        cache.symlink_to(elsewhere / ("sites" if trap == "symbolic link" else "new"))
    assert is_rewritten(library)
    assert {path.name: path.read_text() for path in elsewhere.iterdir()} == {"sites": "precious"}


@x86_64
@pytest.mark.requires("root")
def test_nothing_is_left_in_the_directory_of_another_user(library, cache, is_rewritten):
    os.chown(cache.parent.parent, NOBODY, NOBODY)
    assert is_rewritten(library) and not cache.parent.exists()


def test_where_it_lies(tmp_path):
    """The home is the user's, even if the program gets another."""
    home = tmp_path / "home"
    home.mkdir()

    def files_after(*options):
        assert run(DETOX, *options, "/bin/true", env={"HOME": str(home)}).returncode == 0
        return sorted(str(path.relative_to(home)) for path in home.rglob("*"))

    assert files_after("--ro", "/usr") == []
    (home / ".cache").mkdir()
    assert files_after(*rules(FAKE_PARENT)) == [".cache"]
    assert files_after("--ro", "/usr") == [".cache", ".cache/detox", ".cache/detox/sites"]
    assert (home / ".cache/detox").stat().st_mode & 0o077 == 0
