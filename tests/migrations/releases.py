"""A release's own program, for the tests that can have it."""

import pytest

from bench.releases import Release, is_in_clone


def unpacked(commit, parent):
    if not is_in_clone(commit):
        pytest.skip(f"needs the commit {commit}, which only a full clone has")
    return Release.unpacked(commit, parent)
