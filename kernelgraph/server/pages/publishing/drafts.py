"""Reads the form of `/import`: its new files, those that it carried, and its answers."""

import asyncio
from dataclasses import dataclass, field, replace

from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.publishing.uploads import Upload, as_texts
from kernelgraph.resolvers.jobs.intake import Intake
from kernelgraph.server.pages.common.forms import refuse_other_sites
from kernelgraph.server.pages.common.visits import Visit
from kernelgraph.server.pages.publishing import answers, carrying
from kernelgraph.server.publishing.uploads import FORM, LongField, read_upload

_KEPT = LongField("kept", carrying.LONGEST_FIELD)


@dataclass
class Draft:
    """It is filled as the form is read, so a refusal can give back all that had arrived."""

    flags: dict[str, str] = field(default_factory=dict)
    kept: str = ""  # the files, packed
    owner: str = ""  # the implementation whose code the sources are
    upload: Upload = field(default_factory=Upload)
    digest: str = ""  # of the files and the flags
    previewed: str = ""  # the digest at the last preview
    publishes: bool = False
    token: str | None = field(default=None, repr=False)
    has_arrived: bool = False

    async def receive(self, visit: Visit, intake: Intake) -> None:
        refuse_other_sites(visit)
        if not visit.request.headers.get("content-type", "").startswith(FORM):
            raise Invalid("That is not this page's form. A program sends files to /imports")
        new = await read_upload(visit.request, intake, _KEPT)
        sent = {name: texts[0].strip() for name, texts in new.flags.items()}
        self.kept, self.previewed = sent.get(_KEPT.name, ""), sent.get("previewed", "")
        self.token, act = sent.get("token") or None, sent.get("act")
        self.publishes = act == "publish" or (act == "enter" and self.token is not None)
        self.flags, self.owner = answers.flags_in(new.flags), sent.get("owner", "")
        self.has_arrived = True
        await asyncio.to_thread(self._gather, new, intake)

    def _gather(self, new: Upload, intake: Intake) -> None:
        """Newly chosen results replace the results that were carried, and likewise for code."""
        old = Upload()
        if self.kept:
            try:
                old = carrying.unpack(self.kept, intake.folder, intake.check_size)
            except Invalid:
                self.kept = ""
                if not new.files:
                    raise
        flags = as_texts(self.flags | {"ask": True})
        code = [replace(c, implementation=self.owner or None) for c in new.sources or old.sources]
        self.upload = Upload(new.files or old.files, code, flags)
        if new.files or new.sources:
            self.kept = carrying.pack(self.upload)
        files = (*self.upload.files, *self.upload.sources)
        contents = [(each.name, each.sha256()) for each in files]
        self.digest = digest_of_text(ascii((contents, self.flags, self.owner)))

    def as_dry_run(self) -> Upload:
        return replace(self.upload, flags={**self.upload.flags, "dry_run": ["true"]})
