import resource

import pytest


@pytest.fixture
def refusal(pulseline):
    """The message with which a command exits 2, given 4 GB of address space and 5 seconds of CPU time."""

    def confine():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    return lambda *args: pulseline(*args, status=2, preexec_fn=confine).stderr
