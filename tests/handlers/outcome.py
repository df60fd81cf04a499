"""The words that a run prints, which must end well and quietly."""

from harness import detox


def output(*arguments, **options):
    result = detox(*arguments, **options)
    assert (result.returncode, result.stderr) == (0, ""), result
    return result.stdout.split()
