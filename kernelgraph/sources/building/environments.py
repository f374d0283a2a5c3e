"""Builds a run's environment, so that one GPU leads to one comparison group.

A reader passes the GPU that its file names, or else `--gpu`. The flag takes the place of a name
that names no model. `sources/flags.py` says where any other name overrules it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.runs.environments import Environment, same_memory
from kernelgraph.catalog.runs.manifests.environment import Framework, Hardware, Software
from kernelgraph.catalog.runs.names import token
from kernelgraph.sources.building import builders, hardware
from kernelgraph.sources.reading import Reading

# The software that a file names, such as {"cuda": "12.8"}.
Versions: TypeAlias = Mapping[str, str | None]
_Build: TypeAlias = Callable[[str], Hardware]
# `--software` may also set these fields, which a file's list of libraries never does.
_FIELDS = {"os": "operating_system", "driver": "driver", "compiler": "compiler"}


def named(reading: Reading, gpu: str, versions: Versions | None = None) -> Environment:
    """The environment of a file or a flag that only names its GPU. Most readers want this one."""
    name = _or_flag(reading, gpu)
    return _choose(reading, name, versions, hardware.named, hardware.named_in_format_1)


def without_architecture(
    reading: Reading, gpu: str, versions: Versions | None = None
) -> Environment:
    """For traces and Liger, whose digests in the catalog and in databases have no architecture."""
    name = _or_flag(reading, gpu)
    return _choose(reading, name, versions, hardware.without_architecture, hardware.as_typed)


def of_runner(reading: Reading, runner: str) -> Environment:
    # The runner that is called `NVIDIA` is known to be a B200, so its name is enough.
    is_known = gpus.find(hardware.of_runner(runner).product)
    name = hardware.RUNNER + (runner if is_known else _or_flag(reading, runner))
    return _choose(reading, name, None, hardware.of_runner, hardware.of_runner_in_format_1)


@dataclass(frozen=True)
class Device:
    """An NVIDIA GPU, as the file itself describes it."""

    name: str
    architecture: str
    memory_bytes: int | None

    def as_typed(self, name: str) -> Hardware:
        return Hardware(
            vendor="nvidia",
            product=name,
            architecture=self.architecture,
            memory_bytes=self.memory_bytes,
        )

    def named(self, name: str) -> Hardware:
        return self.as_typed(hardware.named(name).product)


def of_device(reading: Reading, device: Device) -> Environment:
    """A total of memory that no environment has yet gives way to the oldest of the same GPU."""
    device = replace(device, name=_or_flag(reading, device.name))
    alike = (
        replace(device, memory_bytes=total)
        for total in reading.memories(device.name)
        if same_memory(total, device.memory_bytes)
    )
    ways = [way for each in alike for way in (each.as_typed, each.named)]
    return _choose(reading, device.name, None, device.named, device.as_typed, ways)


def _or_flag(reading: Reading, gpu: str) -> str:
    return (reading.hints.gpu or gpu) if gpus.names_no_model(gpu) else gpu


def _choose(
    reading: Reading,
    name: str,
    versions: Versions | None,
    build: _Build,
    in_format_1: _Build,
    alike: Sequence[_Build] = (),
) -> Environment:
    """Prefers a stored environment, under any spelling of the GPU, and then one that is `alike`."""
    asked = name, build, tuple((versions or {}).items())
    if asked not in reading.chosen_environments:
        installed, others = (
            software(versions or {}, reading.hints.software),
            reading.spellings(name),
        )
        new = builders.environment(build(next(iter(others), name)), installed)

        def stored(ways: Sequence[_Build]) -> Environment | None:
            possible = (way(spelling) for spelling in (name, *others) for way in ways)
            return _oldest(reading, (builders.environment(gpu, installed) for gpu in possible), new)

        chosen = stored((in_format_1, build)) or stored(alike) or _unless_blank(reading, new)
        reading.remember(chosen)
        reading.chosen_environments[asked] = chosen
    return reading.chosen_environments[asked]


def _oldest(
    reading: Reading, possible: Iterable[Environment], new: Environment
) -> Environment | None:
    """An environment that is stored later, by anyone, must not draw a file away from its group."""
    dates = {}
    for each in possible:
        if known := reading.environments.get(each.id):
            if known.stored_at is None:
                return each  # It is older than any that has a date.
            # Two may have one date, if one command brought both. This reader then made `new`.
            dates[known.stored_at, each.id != new.id, each.id] = each
    return dates[min(dates)] if dates else None


def _unless_blank(reading: Reading, new: Environment) -> Environment:
    """`unknown` says no more than an empty field. `AMD Radeon Graphics` is also a real GPU."""
    has_maker = new.manifest.spec.hardware.vendor != builders.UNKNOWN
    if not (reading.hints.gpu or has_maker) and gpus.names_no_model(new.gpu):
        raise Invalid(f"{quoted(new.gpu)} does not say which GPU it is. Pass --gpu to name it")
    return new


def software(of_file: Versions, of_flag: Mapping[str, str]) -> Software:
    """Where both give a version, the file's is kept."""
    stated = {token(name): version for name, version in of_file.items() if version}
    added = {name: version for name, version in of_flag.items() if name not in stated}
    fields = {field: added.pop(name, None) for name, field in _FIELDS.items()}
    libraries = stated | added
    torch, cuda = libraries.pop("torch", None), libraries.pop("cuda", None)
    return Software(
        operating_system=fields["operating_system"],
        driver=fields["driver"],
        compiler=fields["compiler"],
        framework=Framework(name="pytorch", version=torch) if torch else None,
        cuda_toolkit=cuda,
        libraries=libraries or None,
    )
