"""Waiting for other processes. A test never depends on how fast they are."""

import time

# Seconds after which something has surely hung.
PATIENCE = 300


def until(condition):
    """Waits for a condition, and returns its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value
