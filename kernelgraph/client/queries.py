"""The requests that both a command and the Python client make."""

from collections.abc import Mapping

from kernelgraph.catalog.common.slugs import project_slug
from kernelgraph.client.api import Api, Json

_RESOLVE = """
query($ask: Ask!) {
  resolve(asks: [$ask]) { exact { ...Found } near { ...Found } problems }
}
fragment Found on Candidate {
  mismatches { path values } timesOff isFar
  run {
    id url name rank
    primaryMeasurement { value unit display }
    efficiency { fraction bound }
    warnings { code message }
    commit { sha committedAt url }
    implementation { name url license sourceAvailable sourceUrl files { name } project { slug } }
    protocol { harness { name } }
    comparisonGroup { title rankedCount }
  }
}"""
IMPORT = "id state createdAt by created unchanged refused projects gpus url"


def resolve(
    api: Api,
    operation: str,
    gpu: str,
    dtype: str | None,
    axes: Mapping[str, int] | list[tuple[str, int]] | None,
    license: str | None,
    source_available: bool,
) -> Json:
    pairs = axes.items() if isinstance(axes, Mapping) else axes or ()
    ask = {
        "operation": operation,
        "gpu": gpu,
        "dtype": dtype,
        "axes": [{"name": name, "value": value} for name, value in pairs],
        "by": {"license": license, "sourceAvailable": source_available or None},
    }
    found: Json = api.data(_RESOLVE, ask=ask)["resolve"][0]
    return found


def undo(api: Api, id: str, reason: str | None, *, reinstate: bool) -> Json:
    """Gives the import as it then stands."""
    field = "importReinstate" if reinstate else "importRetract"
    mutation = f"""mutation($id: ID!, $reason: String!) {{
      {field}(id: $id, reason: $reason) {{ import {{ {IMPORT} }} userErrors {{ code message }} }}
    }}"""
    if reason is None:
        reason = "Its import was reinstated" if reinstate else "Its import was undone"
    record: Json = api.mutate(mutation, id=id, reason=reason)["import"]
    return record


def stored_slug(api: Api, name: str) -> str:
    """The slug that `--project` stands for: itself if a project has it, or else a reader's."""
    found = api.data("query($slug: String!) { project(slug: $slug) { slug } }", slug=name)
    return name if found["project"] else project_slug(name)
