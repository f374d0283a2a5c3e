"""What one job may use."""

from dataclasses import dataclass, field, replace

from kernelgraph.sources.files.limits import FileLimits


@dataclass(frozen=True)
class Allowance:
    upload_bytes: int
    memory_bytes: int  # of its whole process
    seconds: float
    timeout_setting: str
    runs: int | None = None  # This is for a job that holds all of its runs at once.


@dataclass(frozen=True)
class Allowances:
    storing: Allowance = Allowance(512 << 20, 2 << 30, 3600, "IMPORT_TIMEOUT")
    # A job that stores nothing has no import to follow, so it must end within its request.
    judging: Allowance = Allowance(512 << 20, 2 << 30, 120, "CHECK_TIMEOUT", 50_000)
    anonymous: Allowance = Allowance(32 << 20, 1 << 30, 60, "CHECK_TIMEOUT", 10_000)
    files: FileLimits = field(default_factory=FileLimits)

    def files_within(self, allowance: Allowance) -> FileLimits:
        """Half of the memory is left for Python itself, and for what is made of the file."""
        most = min(self.files.memory_bytes, allowance.memory_bytes // 2)
        return replace(self.files, memory_bytes=most)
