"""What a program does again and again leaves nothing behind in the runtime."""

import pytest
from compat.sandboxed import FAKE_PARENT, stats
from harness import CPU, detox, rules

RULES = rules(FAKE_PARENT, '@path-any(re"/refused-[0-9]+$"):errno(EACCES)')


@pytest.fixture
def repeat(program):
    def run_case(case, *options):
        library = program("compat/plugin.c", "-shared", "-fPIC")
        result = detox(*options, *RULES, program("limits/growth.c"), case, library)
        assert result.returncode == 0, result.stderr
        return result

    return run_case


def test_ended_threads_give_their_memory_back(repeat):
    each, address_space, resident = map(int, repeat("threads").stdout.split())
    stack, matching = 128 if CPU == "x86_64" else 192, 64
    assert each <= stack + matching
    spare_places = 32
    assert address_space <= spare_places * (stack + matching)
    assert resident <= spare_places * 64


@pytest.mark.parametrize("case", ["libraries", "forks", "vforks", "splits"])
def test_repeating_takes_no_more_address_space(repeat, case):
    assert int(repeat(case).stdout) <= 128


def test_a_library_is_rewritten_however_often_it_is_loaded(repeat):
    figures = stats(repeat("libraries", "--stats"))
    assert figures["sites"] - figures["patched"] < 50


def test_the_map_of_code_follows_random_changes(repeat):
    assert repeat("map_of_code", *rules("guard exec:on")).stdout == "agreed\n"


def test_a_match_that_needs_much_memory_is_still_decided(tmp_path):
    """Each repeat of the group keeps a frame, and the undecided would be refused with the first rule's errno."""
    deep = tmp_path.joinpath(*["a" * 200] * 10)
    deep.mkdir(parents=True)
    (deep / "file").write_text("content")
    statements = rules('@path-read(re"^(.)*/other$"):errno(EROFS)', '@path-read(re"^(.)*/file$"):errno(EXDEV)')
    assert "cross-device" in detox(*statements, "cat", deep / "file").stderr
