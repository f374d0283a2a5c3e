"""Puts the answer of `versus` into words and tables, for the command, the page and Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from kernelgraph.catalog.common import markdown
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.words import counted, gap_in_words, ratio_in_figures
from kernelgraph.catalog.ranking.speedups import SPEED

Json = dict[str, Any]
_MOST_RIVALS = 10


class Table(NamedTuple):
    title: str
    note: str
    headings: list[str]
    rows: list[list[str]]
    figures: int  # So many of its last columns hold figures.
    items: list[Json]  # what each row was made from


def title(found: Json) -> str:
    return f"{found['candidateName']} against {found['baselineName']}"


def verdicts(found: Json) -> list[str]:
    """A sentence for each measure."""
    said = []
    for mean in found["geomeans"]:
        gpus = [each["gpu"] for each in found["byGpu"] if each["measure"] == mean["measure"]]
        where = gpus[0] if len(gpus) == 1 else counted(len(gpus), "GPU")
        cases = f"the geomean of {mean['count']:,} cases" if mean["count"] > 1 else "one case"
        gap = gap_in_words(1 / mean["times"])
        said.append(
            f"In {mean['measure']}, {found['candidateName']} is {gap}, by {cases} on {where}."
        )
    return said


def coverage(found: Json) -> str:
    """A geomean says nothing of the cases that only one side has."""
    left_out = [
        f"{counted(count, 'case')} that only {found[f'{side}Name']} has"
        for side in ("candidate", "baseline")
        if (count := found[f"only{side.title()}"]["totalCount"])
    ]
    said = f"Above 1×, {found['candidateName']} is better."
    if left_out:
        said += f" Left out: {' and '.join(left_out)}."
    if (total := found["shared"]["totalCount"]) > (shown := len(found["speedups"])):
        said += f" The geomeans are over all {total:,} cases, of which {shown:,} are shown."
    return said


def nothing_shared(found: Json) -> str:
    ours, theirs = found["candidateName"], found["baselineName"]
    counts = [found[side]["totalCount"] for side in ("onlyCandidate", "onlyBaseline")]
    rivals = ", ".join(found["rivals"][:_MOST_RIVALS])
    return (
        f"No case was measured in the same way for both: {ours} ranks in "
        f"{counted(counts[0], 'group')}, and {theirs} in {counts[1]:,}."
    ) + (f" The groups of {ours} have runs of {rivals}." if rivals else "")


def tables(found: Json) -> list[Table]:
    """A table of geomeans is left out if it would repeat the overall figures, or the cases."""
    total = found["shared"]["totalCount"]
    kept = [_geomeans("Overall", found["geomeans"], total)]
    for name, means in (("By GPU", found["byGpu"]), ("By operation", found["byOperation"])):
        if len(means) > len(found["geomeans"]) and any(each["count"] > 1 for each in means):
            kept.append(_geomeans(name, means, total))
    return [*kept, _cases(found)]


def _geomeans(name: str, means: list[Json], total: int) -> Table:
    covered = sum(each["count"] for each in means)
    note = f"These rows hold {covered:,} of the {total:,} cases." if covered < total else ""
    labels = {
        "GPU": [each["gpu"] or "" for each in means],
        "Operation": [(each["operation"] or {}).get("name", "") for each in means],
        "Measure": [each["measure"] for each in means],
    }
    columns = {heading: cells for heading, cells in labels.items() if any(cells)}
    figures = {
        heading: [show(each[key]) for each in means]
        for heading, key, show in (
            ("Cases", "count", "{:,}".format),
            ("Ahead", "ahead", "{:,}".format),
            ("Behind", "behind", "{:,}".format),
            ("Worst", "least", ratio_in_figures),
            ("Best", "most", ratio_in_figures),
            ("Geomean", "times", ratio_in_figures),
        )
    }
    return _table(name, note, [*columns.items()], [*figures.items()], means)


def _cases(found: Json) -> Table:
    """What every row has is said once, above the table."""
    rows = found["speedups"]
    groups = [row["group"] for row in rows]
    shapes = [(each["workload"] or {}).get("label", "unknown").split(" · ") for each in groups]
    common = [part for part in shapes[0] if all(part in shape for shape in shapes)]
    own = [" · ".join(part for part in shape if part not in common) for shape in shapes]
    labels = {
        "Operation": list(map(operation_of, groups)),
        "Shape": own if all(own) else [" · ".join(shape) for shape in shapes],
        "GPU": [each["environment"]["hardware"]["product"] for each in groups],
        "Metric": [each["metric"] for each in groups],
    }
    if max(Counter(zip(*labels.values(), strict=True)).values()) > 1:
        labels["Setup"] = list(map(_setup, groups))
    columns = [(h, cells) for h, cells in labels.items() if h == "Shape" or len(set(cells)) > 1]
    same = [cells[0] for heading, cells in labels.items() if heading not in dict(columns)]
    shared = " · ".join(filter(None, [*same, *(common if all(own) else ())]))
    note = f"Every row has {shared}." if shared else ""
    is_speed = all(row["measure"] == SPEED for row in rows)
    figures = [
        *(
            (found[f"{side}Name"], [row[side]["primaryMeasurement"]["display"] for row in rows])
            for side in ("baseline", "candidate")
        ),
        ("Speedup" if is_speed else "Gain", [ratio_in_figures(row["times"]) for row in rows]),
    ]
    return _table("Each case", note, columns, figures, rows)


def operation_of(group: Json) -> str:
    name: str = ((group["workload"] or {}).get("operation") or {}).get("name", "")
    return name


def _setup(group: Json) -> str:
    harness, software = group["protocol"]["harness"], group["environment"]["software"]
    parts = [harness["name"], harness["version"], *(f"{s['key']} {s['value']}" for s in software)]
    return cut(" ".join(filter(None, parts)))


_Columns = Sequence[tuple[str, list[str]]]


def _table(name: str, note: str, labels: _Columns, figures: _Columns, items: list[Json]) -> Table:
    headings, cells = zip(*labels, *figures, strict=True)
    rows = [list(row) for row in zip(*cells, strict=True)]
    return Table(name, note, list(headings), rows, len(figures), items)


def credits(found: Json) -> str:
    """A table that is copied elsewhere must still name its sources."""
    runs = (row[side] for row in found["speedups"] for side in ("candidate", "baseline"))
    sources = {run["source"]["name"]: run["source"]["license"] for run in runs if run["source"]}
    named = [
        f"{name} ({license})" if license else name for name, license in sorted(sources.items())
    ]
    return f"Data: {cut(', '.join(named))}." if named else ""


def as_markdown(found: Json) -> str:
    return "\n".join(_markdown_lines(found)).rstrip() + "\n"


def _markdown_lines(found: Json) -> Iterator[str]:
    yield from (f"### {markdown.text(title(found))}", "")
    for paragraph in (" ".join(verdicts(found)), coverage(found)):
        yield from (markdown.text(paragraph), "")
    for table in tables(found):
        yield from (f"#### {table.title}", "")
        yield from (markdown.text(table.note), "") if table.note else ()
        yield from (*markdown.table(table.headings, table.rows), "")
    yield markdown.text(credits(found))
