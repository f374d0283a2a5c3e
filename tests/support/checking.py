"""What the tests of `kernelgraph check` share."""

import json

from bench.factories import benchmark_data

FLAGS = ["--gpu=B200", "--project=acme"]
BRANCH = [*FLAGS, "--against-branch=main"]


def past(cli, unit="us", *flags, **history):
    cli.imports(cli.file("past.json", benchmark_data(history, unit)), *FLAGS, *flags)


def results(cli, file="new.json", unit="us", spread=None, **values):
    entries = [{"name": k, "value": v, "unit": unit, "range": spread} for k, v in values.items()]
    return cli.file(file, entries)


def check(cli, *arguments):
    result = cli("check", "--json", *arguments)
    answer = json.loads(result.stdout)
    assert result.exit_code == (0 if answer["passed"] else 1)
    return answer


def by_case(answer, field="verdict"):
    return {each["case"].split(" · ")[0]: each[field] for each in answer["cases"]}


def missing(answer):
    return sorted(each["case"] for each in answer["notMeasured"])


def series(cli, project="acme"):
    return json.loads(cli("history", project, "--json").stdout)
