"""Puts a check's verdicts into the job's summary, and into one comment on its pull request."""

import json
import os
import sys
from hashlib import sha256
from itertools import count
from pathlib import Path

import httpx2

from kernelgraph.catalog.common import markdown
from kernelgraph.catalog.common.limits import cut

_AUTHOR = "github-actions[bot]"
_PAGE = 100
_NO_VERDICTS = "**Failed.** The benchmark or its check could not be run. The job's log says why.\n"


def main(verdicts: Path) -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    title, pull = os.environ["TITLE"], event.get("pull_request")
    commit = pull["head"]["sha"] if pull else os.environ["GITHUB_SHA"]
    found = verdicts.read_text("utf-8") if verdicts.exists() else ""
    text = f"### {markdown.text(cut(title, 100))} at {commit[:12]}\n\n{found or _NO_VERDICTS}"
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as summary:
        summary.write(text)
    if not pull:
        return
    # The verdict decides the job, whether or not it can be posted.
    try:
        _comment(pull["number"], sha256(title.encode()).hexdigest()[:16], text)
    except httpx2.HTTPError as error:
        if isinstance(error, httpx2.HTTPStatusError) and error.response.status_code == 403:
            why = "::notice::A comment needs `pull-requests: write`, which a fork never gets."
        else:
            cause = (str(error) or repr(error)).splitlines()[0]
            why = f"::warning::The comment could not be posted: {cause}."
        print(f"{why} The verdicts are in the job's summary.")


def _comment(pull: int, key: str, text: str) -> None:
    mark = f"<!-- kernelgraph {key} -->\n"
    with httpx2.Client(
        base_url=f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/issues",
        headers={
            "authorization": f"Bearer {os.environ['GITHUB_TOKEN']}",
            "accept": "application/vnd.github+json",
        },
        timeout=30,
    ) as github:
        own = _own_comment(github, pull, mark)
        method, path = ("PATCH", f"/comments/{own}") if own else ("POST", f"/{pull}/comments")
        github.request(method, path, json={"body": mark + text}).raise_for_status()


def _own_comment(github: httpx2.Client, pull: int, mark: str) -> int | None:
    """Anyone can write the mark, and could then edit the verdicts, so the author must be us."""
    for page in count(1):
        reply = github.get(f"/{pull}/comments", params={"per_page": _PAGE, "page": page})
        comments = reply.raise_for_status().json()
        for each in comments:
            if (each["user"] or {}).get("login") == _AUTHOR and each["body"].startswith(mark):
                return int(each["id"])
        if len(comments) < _PAGE:
            break
    return None


if __name__ == "__main__":
    main(Path(sys.argv[1]))
