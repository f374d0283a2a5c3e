"""Makes a run say which way is better, where its unit does not."""

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.manifests import BenchmarkRun
from kernelgraph.catalog.runs.units import HIGHER_ENDING, Direction

# The groups of earlier releases rank lowest first. A label leaves the digest and the group as
# they are, so that is how a run says "lower". "Higher" needs another group, so it is in the metric.
_LABEL = "better"


def stating(run: BenchmarkRun, better: Direction | None) -> BenchmarkRun:
    """Refuses a run whose direction neither its manifest nor `better` gives."""
    figures, labels = run.spec.measurements, run.metadata.labels or {}
    if run.spec.timing or not figures or units.tells_direction(figures[0].unit):
        return run
    metric = figures[0].metric
    if metric.endswith(HIGHER_ENDING) or labels.get(_LABEL) == Direction.LOWER_IS_BETTER:
        return run
    if better is None and figures[0].value < 0:
        return run  # It is never ranked or judged.
    if better is None:
        raise Invalid(
            f"the unit '{units.symbol_of(figures[0].unit)}' does not say which way is better. Pass "
            '--better higher or --better lower. A list\'s entry can say it as "better", and a '
            f"manifest by a metric that ends in {HIGHER_ENDING}, or by the label {_LABEL}: lower"
        )
    if better is Direction.LOWER_IS_BETTER:
        metadata = run.metadata.model_copy(update={"labels": labels | {_LABEL: better.value}})
        return run.model_copy(update={"metadata": metadata})
    higher = {"metric": metric + HIGHER_ENDING}
    renamed = [
        each.model_copy(update=higher) if each.metric == metric else each for each in figures
    ]
    return run.model_copy(update={"spec": run.spec.model_copy(update={"measurements": renamed})})
