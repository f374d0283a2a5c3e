"""The page of one operation."""

from collections import Counter
from collections.abc import Callable

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.server.pages.common.rendering import full_name
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.pages.common.wording import LEVEL_BELOW
from kernelgraph.server.pages.plots import roofline_plots, shape_plots
from kernelgraph.server.pages.plots.plots import Data, names_apart
from kernelgraph.server.transport.replies import Reply

_FEWEST_SHARED = 3  # Fewer parts of a label are easier to read in each row.
_API_ORDERS = {"shape": "GPU_AND_SHAPE", "runs": "MOST_RANKED"}
# The API cannot sort by these, so they are offered only where every row is on one page.
_FIGURES: dict[str, Callable[[Data], float]] = {
    "lead": lambda group: (group["lead"] or {}).get("times", 0),
    "limit": lambda group: ((group["leader"] or {}).get("efficiency") or {}).get("fraction", 0),
}
_ORDERS = {
    "shape": "shape",
    "runs": "most runs",
    "lead": "widest lead",
    "limit": "nearest the limit",
}


async def page(visit: Visit) -> Reply:
    slug, order = visit.request.path_params["slug"], visit.choice("order", _ORDERS) or "shape"
    sorting = _API_ORDERS.get(order, _API_ORDERS["shape"])
    data = await visit.ask("operation", id=slug, gpu=visit.gpu, order=sorting, **visit.paging(100))
    if (found := data["operation"]) is None:
        raise Problem(404, f"No operation is named {quoted(slug)}", "Try searching for it.")
    rows, plotted = found["comparisonGroups"]["nodes"], found["plottedGroups"]
    is_whole = len(rows) == found["comparisonGroups"]["totalCount"]
    figures = [name for name, figure in _FIGURES.items() if is_whole and any(map(figure, rows))]
    points = shape_plots.points_of(plotted)
    axes = shape_plots.varying_axes(points)
    axis = next((each for each in (visit.parameters.get("axis"), *axes) if each in axes), None)
    return visit.page(
        "operation",
        rows=sorted(rows, key=_FIGURES[order], reverse=True) if order in figures else rows,
        order=order,
        orders=[(name, _ORDERS[name]) for name in (*_API_ORDERS, *figures)],
        shared=_shared_parts(plotted),
        software_differs=_software_differs(rows),
        axes=axes,
        axis=axis,
        plots=shape_plots.best_by_axis(points, axis) if axis else [],
        rooflines=roofline_plots.rooflines(plotted),
        leaders=_winners(rows) if is_whole else [],
        rivals=_usual_rivals(rows),
        rivalled=sum(bool(row["lead"]) for row in rows),
        nearest=max(filter(_is_possible, plotted), key=_FIGURES["limit"], default=None),
    )


def _winners(groups: list[Data]) -> list[tuple[str, int]]:
    """A tie is no win, and nor is a leaderboard without a rival."""
    leaders = [group["leader"] for group in groups if _FIGURES["lead"](group) >= LEVEL_BELOW]
    return Counter(names_apart(leaders)).most_common()


def _usual_rivals(groups: list[Data]) -> tuple[Data, Data] | None:
    """The two kernels that are most often first and second."""
    pairs = [
        (group["leader"]["implementation"], group["lead"]["over"]["implementation"])
        for group in groups
        if group["lead"]
    ]
    named = [((full_name(a), full_name(b)), (a, b)) for a, b in pairs if a and b]
    counts = Counter(names for names, _ in named)
    return dict(named)[max(counts, key=counts.__getitem__)] if named else None


def _is_possible(group: Data) -> bool:
    return bool(_FIGURES["limit"](group)) and not group["leader"]["efficiency"]["isImpossible"]


def _shared_parts(groups: list[Data]) -> list[str]:
    """The parts that every group's label has, where each also has a part of its own."""
    labels = [group["workload"]["label"].split(" · ") for group in groups]
    common = set.intersection(*map(set, labels)) if labels else set()
    is_worth_it = len(common) >= _FEWEST_SHARED and all(set(each) - common for each in labels)
    return [part for part in labels[0] if part in common] if is_worth_it else []


def _software_differs(groups: list[Data]) -> bool:
    """Whether one harness was run with several sets of software on one GPU."""
    setups = {(str(group["environment"]), str(group["protocol"])) for group in groups}
    gpus = {(g["environment"]["hardware"]["product"], str(g["protocol"])) for g in groups}
    return len(setups) > len(gpus)
