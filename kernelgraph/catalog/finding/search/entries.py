"""What a search keeps of each operation, and of each workload."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, starmap
from typing import Self

from kernelgraph.catalog.common.limits import cut_names
from kernelgraph.catalog.finding.computations import Computation
from kernelgraph.catalog.finding.operation_names import MODEL_TAG
from kernelgraph.catalog.finding.search import meanings, vocabulary
from kernelgraph.catalog.finding.search.axes import Axes
from kernelgraph.catalog.hardware import number_types
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.manifests.operation import Signature
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.workloads import Workload

# How well a word matches. Lower is better, and the penalties of a search's words add up.
IN_NAME, PART_OF_NAME, IN_TAGS, TYPO = 0, 1, 2, 3
_LAYER_INPUTS = ("hidden_states", "input")
_FEWEST_HUMPS = 4  # With fewer it may be one word, as `SwiGLU` is.
_NAMED_SIZE = re.compile(r"(?<![a-z0-9])([a-z]{1,5})([0-9]{1,15})(?![a-z0-9])")


@dataclass(frozen=True)
class Entry:
    operation: Operation
    subject: frozenset[str]  # the words of its name, without those like `h4096`, `v2` and `bf16`
    words: frozenset[str]  # those, the words of its slug, and what they imply
    work: tuple[frozenset[str], ...]  # what its name says that it does, and what its slug says
    models: tuple[frozenset[str], ...]  # the words of each model that uses it
    dtypes: frozenset[str]
    main_dtypes: frozenset[str]  # those that it computes in, and not only stores or returns
    has_projections: bool  # It is an attention that has to make its queries first.
    is_typed: bool  # Without types in its signature, each workload may state its own.
    tags: frozenset[str]  # in lower case
    constants: dict[str, int]
    named_sizes: dict[str, int]  # such as `h4096`, which an operation may state nowhere else
    terms: dict[str, int]  # each word that finds the operation, with its penalty
    _axes: dict[tuple[str, ...], Axes] = field(default_factory=dict, compare=False)

    def axes_with(self, of_workload: tuple[str, ...]) -> Axes:
        if of_workload not in self._axes:
            names = {*self.constants, *of_workload}
            self._axes[of_workload] = Axes(names, self.words, self.named_sizes)
        return self._axes[of_workload]


def entry_of(operation: Operation, tags: frozenset[str]) -> Entry:
    signature = operation.shown.spec
    name = names.operation_name(operation)
    stated = [
        names.unpacked_dtype(argument.name, typed.dtype)
        for argument in (*signature.inputs, *signature.outputs)
        if (typed := argument.tensor or argument.scalar)
    ]
    named = vocabulary.dtypes_in(f"{name} . {operation.slug}")
    if "fp4" in named:  # Its bytes are only the storage of its numbers and their scales.
        stated = [each for each in stated if each not in ("int8", "uint8")] or ["fp4"]
    in_signature = vocabulary.dtypes_in(" . ".join(stated))
    spelt_out = {"_".join(vocabulary.words(dtype)) for dtype in stated}
    subjects = [meanings.subject(each) for each in (name, operation.slug, *_humps(operation))]
    words = frozenset().union(*subjects, *map(meanings.implied, subjects))
    hidden = meanings.work_by_inputs(words, signature)
    models = [_model_words(tag) for tag in sorted(tags) if tag.startswith(MODEL_TAG)]
    constants = signature.constants()
    terms = dict.fromkeys(frozenset().union(*models), IN_TAGS)
    for term, penalty in _terms(operation, name, subjects[0], constants):
        terms[term] = min(penalty, terms.get(term, penalty))
    return Entry(
        operation=operation,
        subject=frozenset(subjects[0]) - meanings.IDLE,
        words=words,
        work=tuple(meanings.work_in(each) | hidden for each in subjects if each) or (hidden,),
        models=tuple(models),
        dtypes=frozenset(named | in_signature | spelt_out),
        main_dtypes=frozenset(named or _operand_dtypes(signature) or in_signature),
        has_projections="attention" in words and signature.inputs[0].name in _LAYER_INPUTS,
        is_typed=bool(in_signature),
        tags=tags,
        constants=constants,
        named_sizes={start: int(size) for start, size in _NAMED_SIZE.findall(name.lower())},
        terms=dict.fromkeys(words, PART_OF_NAME) | terms,
    )


def _humps(operation: Operation) -> list[str]:
    """A class's name, such as `BatchDecodeWithPagedKVCacheWrapper`, as words."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", heading := str(operation.heading))
    return [" ".join(words)] if heading.isalpha() and len(words) >= _FEWEST_HUMPS else []


def _operand_dtypes(signature: Signature) -> set[str]:
    """That of its first input of numbers, and any narrower one. A wider one is a scale or a sum."""
    stated = (names.unpacked_dtype(i.name, i.tensor.dtype) for i in signature.inputs if i.tensor)
    floats = [dtype for dtype in stated if not names.is_integer(dtype)]
    widths = [number_types.bytes_of(dtype) or 0 for dtype in floats]
    narrow = (dtype for dtype, width in zip(floats, widths, strict=True) if width <= widths[0])
    return vocabulary.dtypes_in(" . ".join(narrow))


def _model_words(tag: str) -> frozenset[str]:
    """People write `qwen3` and `qwen 3`, and `llama 3` and `llama3`."""
    parts = vocabulary.words(tag.removeprefix(MODEL_TAG))
    joined = [left + right for left, right in pairwise(parts) if left.isalpha() and right.isdigit()]
    split = (re.fullmatch(r"([a-z]{3,})(\d+)", part) for part in parts)
    return frozenset().union(parts, joined, *(found.groups() for found in split if found))


def _terms(
    operation: Operation, name: str, subject: list[str], constants: dict[str, int]
) -> Iterator[tuple[str, int]]:
    for word in (*vocabulary.words(name), *subject, *meanings.implied(subject)):
        yield word, IN_NAME
    for text in (name, operation.slug, *cut_names(operation.aliases)):
        parts = vocabulary.pieces(text)
        joined = [left + right for left, right in pairwise(parts) if (left + right).isalpha()]
        numbers = re.findall(r"\d+", text)
        stems = [vocabulary.words(stem)[0] for stem in re.findall(r"([a-z]{3,})\d", text.lower())]
        for word in (*vocabulary.words(text), *parts, *numbers, *stems):
            yield word, PART_OF_NAME
        for word in joined:
            yield word, IN_TAGS
    for text in (operation.family, *cut_names(operation.tags), *map(str, constants.values())):
        for word in vocabulary.words(text):
            yield word, IN_TAGS


@dataclass(frozen=True)
class Stated:
    """What a search needs of a workload, beyond the values of each axis that its group has."""

    texts: dict[str, str]  # such as `dtype = torch.bfloat16`
    dtypes: frozenset[str]
    main_dtypes: frozenset[str]  # without those of its result and its accumulator
    cases: list[dict[str, int]]
    suite: str | None  # its label, if it is one
    stated_pass: str | None = None

    @classmethod
    def of(cls, operation: Operation, workload: Workload) -> Self:
        given = names.parameters(workload).items()
        texts = {name.lower(): text.lower() for name, text in given if not text.isdigit()}
        typed = [text for text in texts.values() if vocabulary.dtypes_in(text)]
        spelt_out = {"_".join(vocabulary.words(text.removeprefix("torch."))) for text in typed}
        named = vocabulary.dtypes_in(" . ".join(typed))
        # Harnesses also have names of their own, such as `double` and `fe4m3`.
        implied = (number_types.named_in(text) for text in texts.values() if text not in typed)
        dtypes = frozenset(named.union(spelt_out, *implied))
        computation = Computation.of(operation, workload) if dtypes else None
        return cls(
            texts,
            dtypes,
            computation.types if computation else frozenset(),
            [axes for _, axes in workload.cases],
            names.workload_label(workload) if workload.suite else None,
            next(filter(None, starmap(meanings.pass_in, texts.items())), None),
        )

    def pass_of(self, entry: Entry) -> str:
        return self.stated_pass or ("backward" if "backward" in entry.subject else "forward")
