"""The kernel statistics of rocprof, rocprofv3 and rocprof-compute."""

import re

from kernelgraph.catalog.publishing.batch import Place, Skipped
from kernelgraph.sources.formats.profilers.kernels import Kernel, Times
from kernelgraph.sources.formats.profilers.rows import Row
from kernelgraph.sources.formats.profilers.runs import NO_KERNEL, Profile, Profiler

# The last three are traces, which are recognised so that no other reader takes them.
_SIGNS = (
    {"name", "calls", "totalduration"},
    {"name", "calls", "duration", "percent"},
    {"kernelname", "count", "sum", "mean", "median"},
    {"kernelname", "gpu-id", "queue-id"},
    {"kernelname", "dispatchid"},
    {"correlationid", "starttimestamp"},
)
# The statistics of API calls, of copies and of whole domains have the same headings as kernels'.
_NO_KERNEL = re.compile(
    r"(__)?hip[A-Z]\w*|hsa_\w+|(roctx|rocDec|rocJpeg)[A-Z]\w*|nccl(?!\w*Kernel)[A-Z]\w*"
    r"|Copy(Host|Device)To(Host|Device)|FillBuffer|__amd_rocclr_\w+(\.kd)?"
    r"|[A-Z_]+_API|KERNEL_DISPATCH|(MEMORY_(COPY|ALLOCATION)|SCRATCH_MEMORY)[A-Z_]*"
)
# A marked range may have any name, so only its file's name tells it from a kernel.
_FILE_OF_RANGES = re.compile(r"(markers?(_api)?|roctx|regions)_(stats|summary)[^/\\]*$")
_DESCRIPTOR = re.compile(r"( \[clone \.kd\]|\.kd)$")  # Only some modes add this to a name.


def _add(profile: Profile, place: Place, row: Row) -> Skipped | None:
    if not row.has("calls", "sum"):
        return Skipped("rows of a trace, which is not read")
    name = row.text("name", "kernelname")
    is_other = row.text("domain").upper() not in ("", "KERNEL_DISPATCH")
    if is_other or _NO_KERNEL.fullmatch(name) or _FILE_OF_RANGES.search(place.file):
        return NO_KERNEL
    harness = "rocprof-compute" if row.has("sum") else "rocprofv3" if row.has("min") else "rocprof"
    kernel = Kernel.of(harness, _DESCRIPTOR.sub("", name), row)
    profile.add_summary(place, kernel, Times.of_summary(row, row.unit("average", "mean")))
    return None


FORMAT = Profiler(
    _SIGNS,
    _add,
    "`rocprofv3 --kernel-trace --stats --output-format csv` (kernel_stats.csv), `rocprof --stats` "
    "(results.stats.csv) or `rocprof-compute analyze` (pmc_kernel_top.csv)",
).format("rocprof", "the kernel statistics of rocprof, rocprofv3 or rocprof-compute")
