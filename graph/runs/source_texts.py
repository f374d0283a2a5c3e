"""The files of an implementation's code."""

from typing import Annotated

import strawberry

from kernelgraph.graph.common.costs import TEXT, WRITE, cost
from kernelgraph.graph.common.fields import Info, Reason, about, described
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError, attempt
from kernelgraph.graph.common.scalars import Digest
from kernelgraph.resolvers.runs import source_texts, text_removal


@strawberry.type(description="A file of an implementation's code.")
class SourceFile:
    name: str = described("Its name in the implementation's manifest.")
    digest: Digest = described("The SHA-256 of its text, which is the manifest's `contentDigest`.")
    license: str | None = described("The implementation's licence. Null where it is unknown.")

    @strawberry.field(
        description="All of it, unchanged. It has 1 MiB at most.", metadata=cost(TEXT)
    )
    async def text(self, info: Info) -> str:
        return await source_texts.text_of(info.context, self.digest)


@strawberry.type(description="The result of removing a text.")
class SourceTextPayload:
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


@strawberry.type
class SourceTextMutations:
    @strawberry.mutation(
        description="Erases a stored file of code for good. Its digest stays in the manifests that "
        "state it. For moderators, and for the one project that has it.",
        metadata=cost(WRITE),
    )
    async def source_text_remove(
        self, info: Info, digest: Annotated[Digest, about("Its SHA-256.")], reason: Reason
    ) -> SourceTextPayload:
        _, errors = await attempt(info, text_removal.remove(info.context, digest, reason))
        return SourceTextPayload(user_errors=errors)
