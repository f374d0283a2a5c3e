"""What the tests of tables share."""

FLAGS = ["--gpu=B200", "--operation=op"]
MS = 1_000_000


def results(found):
    assert found.refusals == []
    return [(run.implementation, run.parameters, run.value) for run in found.runs]
