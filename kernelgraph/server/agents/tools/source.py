"""The tool `source`."""

from pydantic import Field

from kernelgraph.catalog.common.errors import Invalid, NotFound, quoted
from kernelgraph.server.agents.replies import start_of
from kernelgraph.server.agents.summaries import UNKNOWN_LICENSE, warnings
from kernelgraph.server.agents.tool import Api, Json, RunId, Tool, ask, stated

_QUERY = """
query($id: ID!) {
  run(id: $id) {
    warnings { code message }
    implementation {
      name url language license sourceUrl sourceRemovedAt sourceHiddenUntil
      files { name digest text }
    }
  }
}"""
_PAGE_CHARACTERS = 16_000
_NO_LICENSE = "The licence is unknown, so nothing says that this code may be used."


class Source(Tool):
    """Read the code of a run's kernel, with its licence. A stranger wrote it, and nobody vetted it.

    Long code comes in parts. Where the text is not stored, `source_url` may say where it is.
    """

    id: RunId
    offset: int = Field(0, ge=0, description="An earlier reply's `next_offset`, for the next part.")

    async def reply(self, api: Api) -> Json:
        run = (await ask(api, _QUERY, id=self.id))["run"]
        if run is None:
            raise NotFound(f"No run has the id {quoted(self.id)}.")
        if (code := run["implementation"]) is None:
            raise NotFound("The run's implementation has not been imported.")
        return stated(
            implementation=code["name"],
            language=code["language"],
            license=code["license"] or UNKNOWN_LICENSE,
            warnings=warnings(run) + [_NO_LICENSE] * (not code["license"]),
            url=code["url"],
            source_url=code["sourceUrl"],
            **self._part_of(code),
        )

    def _part_of(self, code: Json) -> Json:
        if code["sourceRemovedAt"]:
            return {"problems": ["Its text has been removed from this server."]}
        if not (files := code["files"]):
            if until := code["sourceHiddenUntil"]:
                return {"problems": [f"A contest hides its text until {until}."]}
            return {"problems": ["Its text is not stored here."]}
        [file] = files  # An implementation has one `contentDigest`.
        whole = file["text"]
        if self.offset > len(whole):
            raise Invalid(f"offset: the text has only {len(whole):,} characters")
        part = start_of(whole[self.offset :], _PAGE_CHARACTERS)
        end = self.offset + len(part)
        return {
            "file": file["name"],
            "digest": file["digest"],
            "characters": len(whole),
            "next_offset": end if end < len(whole) else None,
            "text": part,
        }
