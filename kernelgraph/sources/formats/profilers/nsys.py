"""The kernel summaries of Nsight Systems, as `nsys stats` writes them."""

from kernelgraph.catalog.publishing.batch import Place, Skipped
from kernelgraph.sources.formats.profilers.kernels import Kernel, Times
from kernelgraph.sources.formats.profilers.rows import Row
from kernelgraph.sources.formats.profilers.runs import NO_KERNEL, Profile, Profiler

# Its other reports are recognised too, so that no other reader takes their rows for kernels.
_SIGNS = (
    *({"time(%)", "totaltime", count} for count in ("numcalls", "count", "operations", "calls")),
    {"time(%)", "instances"},
    {"totaltime", "instances", "avg"},
    {"totaltime", "numcalls", "avg"},
    {"totaltime", "kerninst"},
    {"totalprojtime", "range"},
    {"total", "med", "stddev", "operation"},
    {"tavg", "kavg"},
    {"start", "duration", "corrid"},
)


def _add(profile: Profile, place: Place, row: Row) -> Skipped | None:
    if row.has("category"):
        is_kernel = row.text("category").upper() == "CUDA_KERNEL"
    else:
        # The summary of MPI's events has a name and instances too, and also a source.
        is_kernel = row.has("instances") and row.has("name", "kernelname") and not row.has("source")
    if not is_kernel:
        return NO_KERNEL
    kernel = Kernel.of("Nsight Systems", row.text("name", "kernelname", "operation"), row)
    # Old versions give the unit only in the heading of the total.
    profile.add_summary(place, kernel, Times.of_summary(row, row.unit("totaltime")))
    return None


FORMAT = Profiler(
    _SIGNS, _add, "`nsys stats --report cuda_gpu_kern_sum --format csv REPORT`"
).format("nsys", "Nsight Systems' kernel summary")
