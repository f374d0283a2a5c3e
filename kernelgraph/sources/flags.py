"""Says where a file's runs are not stored as the command's flags ask."""

from collections.abc import Iterator

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.publishing.batch import Note
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.sources.building import environments, hardware
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats import manifests
from kernelgraph.sources.reading import FORMATS_FLAGS, Format, Hints, Needs


def unused(format: Format, hints: Hints) -> Iterator[Note]:
    given = (name for name in FORMATS_FLAGS if getattr(hints, name) and name not in format.takes)
    if flags := " or ".join(f"--{name.replace('_', '-')}" for name in given):
        yield Note(f"No run of the format {format.name} is changed by {flags}.")


def other_way(file: File, run: Run, hints: Hints) -> Iterator[Note]:
    if hints.better and run.primary and (way := run.primary.direction) is not hints.better:
        yield Note(f"{file.name} has a unit for which {way} is better, which overrules --better.")


def overruled(format: Format, file: File, environment: Environment, hints: Hints) -> Iterator[Note]:
    """Compares the flags with an environment that a reader has built from them and the file."""
    spec, gpu = environment.shown.spec, quoted(environment.gpu)
    if hints.gpu and not hardware.is_called(spec.hardware, hints.gpu):
        # Other readers have put the flag in such a name's place. An export must be read whole.
        if gpus.names_no_model(environment.gpu) and format is manifests.FORMAT:
            raise Invalid(
                f"calls its GPU {gpu}, which names no model. --gpu cannot change a manifest, so "
                "name the GPU in the file"
            )
        yield Note(f"{file.name} names the GPU {gpu}, which overrules --gpu {quoted(hints.gpu)}.")
    elif not hints.gpu and gpus.names_no_model(environment.gpu):
        advice = "" if format.needs is Needs.NOTHING else " Pass --gpu to name it."
        yield Note(
            f"{file.name} calls its GPU {gpu}, which names no model, so its runs may rank with "
            f"those of other GPUs.{advice}"
        )
    stated = names.software_versions(spec.software)
    for name, asked in names.software_versions(environments.software({}, hints.software)).items():
        if (version := stated.get(name)) != asked:
            given = f"the version {quoted(version)}" if version else "no version"
            yield Note(f"{file.name} gives {name} {given}, which overrules --software.")
