"""Puts a reader's questions on a terminal, and shows the command that needs none."""

import csv
import shlex
import sys
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing import replies
from kernelgraph.catalog.publishing.flags import ResultFlags, as_option, flags_of, name_of
from kernelgraph.catalog.publishing.questions import BEFORE_QUESTIONS, Question
from kernelgraph.cli.common.output import can_prompt, prompt, warn

if TYPE_CHECKING:
    from rich.progress import Progress

R = TypeVar("R", bound=replies.Problems)


def answered(
    send: Callable[[Mapping[str, Any]], R], flags: Mapping[str, Any], bar: "Progress"
) -> R:
    """An answer may settle other questions, so the files are sent again after each."""
    if not can_prompt():
        return send(flags)
    answers: dict[str, str] = {}
    skipped: list[replies.Question] = []
    reply, doubt = send({**flags, "ask": True}), None
    while reply["questions"]:
        open_ones = (q for q in reply["questions"] if q not in skipped and _can_answer(q))
        if (question := next(open_ones, None)) is None:
            return send({**flags, **answers})
        bar.stop()
        if doubt != (doubt := reply["refusals"][0]["lines"][0]):
            warn(doubt.removesuffix(BEFORE_QUESTIONS))
        name, answer = name_of(question["flag"]), _answer_to(question, {**flags, **answers})
        bar.start()
        if not answer:
            skipped.append(question)
            continue
        try:
            reply = send({**flags, **answers, name: answer, "ask": True})
            answers[name] = answer
        except Invalid as error:
            if error.field != (name,):
                raise
            warn(str(error))
    if answers:
        warn("Next time, this command needs no questions:")
        warn(f"  {_command({as_option(name): answer for name, answer in answers.items()})}")
    return reply


def _can_answer(question: replies.Question) -> bool:
    return name_of(question["flag"]) in flags_of(ResultFlags)


def _answer_to(asked: replies.Question, flags: Mapping[str, Any]) -> str | None:
    question = Question(asked["flag"], asked["text"], tuple(asked["choices"]), asked["suggestion"])
    warn(f"  {question.with_choices}")
    answer = prompt(f"  {question.flag} [{question.suggestion or 'skip'}]")
    if answer and question.flag == "--axes" and "=" not in answer:
        given = [flags["axes"]] if isinstance(flags["axes"], str) else flags["axes"] or []
        fixed = [part for row in csv.reader(given) for part in row if "=" in part]
        return ",".join([answer, *(f'"{part}"' if "," in part else part for part in fixed)])
    return answer or question.suggestion


def _command(answers: dict[str, str]) -> str:
    added = (part for pair in answers.items() for part in pair)
    given = sys.argv[1:]
    end = given.index("--") if "--" in given else len(given)  # Only files follow that.
    return shlex.join(["kernelgraph", *_without(given[:end], answers), *added, *given[end:]])


def _without(arguments: list[str], flags: Collection[str]) -> list[str]:
    """Leaves out these flags, whether their values follow a space or `=`."""
    return [
        argument
        for before, argument in zip(["", *arguments], arguments, strict=False)
        if before not in flags and argument.partition("=")[0] not in flags
    ]
