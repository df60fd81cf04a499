"""The real programs of tests/compat again, under a whitelist, where seccomp and Landlock both have work to do."""

import pytest
from compat import test_workloads as workloads
from compat.conftest import go_program  # noqa: F401
from compat.sandboxed import Sandbox
from compat.test_workloads import (  # noqa: F401
    java_classes,
    test_gcc,
    test_java,
    test_nginx,
    test_node,
    test_python,
    test_redis_under_load,
    test_shell_pipe,
    test_static_go_with_ten_thousand_goroutines,
    test_static_musl,
)
from harness import ROOT, rules

JITS = (workloads.test_java, workloads.test_node)


@pytest.fixture
def sandbox(request, tmp_path, tmp_path_factory):
    sandbox = Sandbox([], tmp_path)
    sandbox.options += rules(
        "mode:whitelist",
        "default:errno(EACCES)",
        "capabilities:chown, dac_override, setuid, setgid",
        "include <jit>" if request.function in JITS else "guard stack:on",
        f'@path-exec("/usr/*", "{tmp_path_factory.getbasetemp()}/*", "${{HOME}}/*", "/opt/*"):allow',
        f'@path-read("/etc/*", "/proc/*", "/sys/*", "/dev/urandom", "/dev/random", "{ROOT}/*"):allow',
        '@path-write("/tmp/*", "/dev/shm/*", "/dev/null", "/dev/stderr", "/dev/stdout"):allow',
        "@system-service except @path-any:allow",
    )
    return sandbox
