"""Every `KERNELGRAPH_*` variable. docs/reference/settings.md describes them."""

import ipaddress
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from kernelgraph.catalog.access.projects import is_project_slug
from kernelgraph.catalog.access.quotas import Quota
from kernelgraph.catalog.access.subjects import SHORTEST_SECRET
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.db.admin.mongod import CHANNEL
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.resolvers.access.oidc import DEFAULT_GRANTS, ClaimRules, Issuer
from kernelgraph.resolvers.common.context import Options
from kernelgraph.resolvers.jobs.allowances import Allowances
from kernelgraph.sources.files.limits import FileLimits

PREFIX = "KERNELGRAPH_"
_SECONDS = {"second": 1, "minute": 60, "hour": 3600}
_OFF = ("off", "false", "no", "0")
_RESPONSE_CACHE_MEGABYTES = 32


def _listed(value: object) -> object:
    return re.findall(r"""[^\s,"'\[\]]+""", value) if isinstance(value, str) else value


def _rate(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.strip().lower() in _OFF:
        return None
    match = re.fullmatch(r"([1-9][0-9]*)(?:\s*/\s*(second|minute|hour))?", value.strip().lower())
    if match is None:
        raise ValueError(f"{quoted(value)} is not `off` or a rate such as 600/minute")
    return int(match[1]), _SECONDS[match[2] or "minute"]


def _megabytes(value: object) -> object:
    word = str(value).strip().lower()
    return None if word in _OFF else _RESPONSE_CACHE_MEGABYTES if word in ("on", "true") else value


def _grants(value: object) -> object:
    if not isinstance(value, str):
        return value
    pairs = [part.partition("=") for part in value.split(",")]
    return {scope.strip().lower(): granted.strip() for scope, _, granted in pairs}


def _projects(value: object) -> object:
    if not isinstance(value, str):
        return value
    pairs = [part.strip().rpartition("=") for part in value.split(",")]
    for claimed, _, slug in pairs:
        if not (claimed and is_project_slug(slug)):
            raise ValueError(
                "write a claim's value and a project's slug, such as acme/kernels=acme"
            )
    return {claimed: slug for claimed, _, slug in pairs}


def _web_address(url: str) -> str:
    if not re.match(r"https?://[^/\s]", url):
        raise ValueError(f"{quoted(url)} does not start with http:// or https://")
    return url


def _long_secret(secret: SecretStr) -> SecretStr:
    """Anyone who can sign in could try guesses at it against their own id in an export."""
    text = secret.get_secret_value().strip()
    if len(text) < SHORTEST_SECRET:
        raise ValueError(f"must have at least {SHORTEST_SECRET} characters, and be random")
    return SecretStr(text)


def _network(text: str) -> str:
    return str(ipaddress.ip_network(text, strict=False))


WebAddress = Annotated[str, AfterValidator(_web_address)]
Words = Annotated[list[str], NoDecode, BeforeValidator(_listed)]
# Each of these settings would do nothing without the other.
_NEEDS = {
    "github_client_id": "github_client_secret",
    "github_client_secret": "github_client_id",
    "oidc_issuer": "oidc_audience",
    "oidc_client_id": "oidc_issuer",
    "oidc_client_secret": "oidc_client_id",
    "oidc_project_claim": "oidc_issuer",
    "oidc_projects": "oidc_project_claim",
}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    data_dir: Path = platformdirs.user_data_path("kernelgraph")
    cache_dir: Path = platformdirs.user_cache_path("kernelgraph")
    mongo_url: SecretStr | None = None
    mongod: Path | None = None
    conda_channel: str = CHANNEL
    demo: bool = False
    catalog_pointer: WebAddress = "https://raw.githubusercontent.com/SamMausberg/KernelIndex/main/registry/exports/latest.json"
    token: SecretStr | None = None

    public_url: WebAddress = Options.public_url
    cors_origins: Words = []
    trusted_proxies: Annotated[
        list[Annotated[str, AfterValidator(_network)]], NoDecode, BeforeValidator(_listed)
    ] = []
    response_cache: Annotated[PositiveInt | None, BeforeValidator(_megabytes)] = (
        _RESPONSE_CACHE_MEGABYTES
    )
    record_cache: PositiveInt = Options.cache_bytes >> 20
    log_format: Literal["text", "json"] = "text"
    access_log: bool = False

    read_access: Literal["public", "token"] = "public"
    private_webhooks: bool = False
    sign_up: Literal["closed", "open"] = "closed"
    github_client_id: str | None = None
    github_client_secret: SecretStr | None = None
    github_url: WebAddress = "https://github.com"
    oidc_issuer: WebAddress | None = None
    oidc_audience: str | None = None
    oidc_claim: str = "scope"
    oidc_grants: Annotated[dict[Scope, str], NoDecode, BeforeValidator(_grants)] = DEFAULT_GRANTS
    oidc_name_claims: Words = list(ClaimRules.name_claims)
    oidc_project_claim: str | None = None
    oidc_projects: Annotated[dict[str, str], NoDecode, BeforeValidator(_projects)] = {}
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_sign_in_scopes: Words = []
    subject_secret: Annotated[SecretStr, AfterValidator(_long_secret)] | None = None

    rate_limit: Annotated[tuple[int, int] | None, NoDecode, BeforeValidator(_rate)] = (1200, 60)
    anonymous_reports_per_hour: PositiveInt = Options.anonymous_reports_per_hour
    held_runs_per_day: PositiveInt = Quota.runs
    held_bytes_per_day: PositiveInt = Quota.bytes
    request_timeout: PositiveFloat = Limits.seconds
    max_request_bytes: PositiveInt = 4 << 20
    max_upload_bytes: PositiveInt = Allowances.storing.upload_bytes
    max_anonymous_upload_bytes: PositiveInt = Allowances.anonymous.upload_bytes
    import_memory_bytes: PositiveInt = Allowances.storing.memory_bytes
    import_timeout: PositiveFloat = Allowances.storing.seconds
    check_timeout: PositiveFloat = Allowances.judging.seconds
    max_reply_bytes: PositiveInt = Limits.reply_bytes
    max_tokens: PositiveInt = Limits.tokens
    max_depth: PositiveInt = Limits.depth
    max_aliases: PositiveInt = Limits.aliases
    max_cost: PositiveInt = Limits.cost
    max_sockets_per_client: PositiveInt = 1024
    max_subscriptions_per_socket: PositiveInt = 100
    max_nesting: PositiveInt = FileLimits.nesting
    max_line_bytes: PositiveInt = FileLimits.line_bytes
    max_document_bytes: PositiveInt = FileLimits.document_bytes
    max_file_bytes: PositiveInt = FileLimits.file_bytes
    max_memory_bytes: PositiveInt = FileLimits.memory_bytes
    max_expansion: PositiveInt = FileLimits.expansion
    max_yaml_aliases: PositiveInt = FileLimits.yaml_aliases

    @model_validator(mode="after")
    def _has_what_each_needs(self) -> Self:
        for name, needed in _NEEDS.items():
            if getattr(self, name) and not getattr(self, needed):
                raise ValueError(f"{PREFIX}{name.upper()} needs {PREFIX}{needed.upper()} too")
        if self.sign_up == "open" and not (self.github_client_id or self.oidc_client_id):
            raise ValueError(
                f"{PREFIX}SIGN_UP=open needs a way to sign in: {PREFIX}GITHUB_CLIENT_ID or "
                f"{PREFIX}OIDC_CLIENT_ID"
            )
        return self

    @model_validator(mode="after")
    def _grants_nothing_to_strangers(self) -> Self:
        """A public issuer gives anyone a token, and only its project then keeps it out."""
        wide = {scope for scope, value in self.oidc_grants.items() if "*" in value}
        if (
            self.oidc_claim == "sub"
            and wide
            and (wide != {Scope.PUBLISH} or not self.oidc_projects)
        ):
            raise ValueError(
                f"{PREFIX}OIDC_GRANTS: a `sub` with * may grant only publish, and needs "
                f"{PREFIX}OIDC_PROJECTS to say whose tokens count"
            )
        return self

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            causes = [
                ": ".join(
                    [*(f"{PREFIX}{name}".upper() for name in each["loc"][:1]), each["msg"]]
                ).replace("Value error, ", "")
                for each in error.errors()
            ]
            raise Invalid("\n".join(causes)) from None

    def options(self) -> Options:
        issuer = None
        if self.oidc_issuer and self.oidc_audience:
            rules = ClaimRules(
                scope_claim=self.oidc_claim,
                grants=self.oidc_grants,
                name_claims=self.oidc_name_claims,
                project_claim=self.oidc_project_claim,
                projects=self.oidc_projects,
            )
            issuer = Issuer(self.oidc_issuer, self.oidc_audience, rules)
        return Options(
            public_url=self.public_url.rstrip("/"),
            cache_bytes=self.record_cache << 20,
            fetch_seconds=self.request_timeout,
            anonymous_reports_per_hour=self.anonymous_reports_per_hour,
            held_quota=Quota(self.held_runs_per_day, self.held_bytes_per_day),
            issuer=issuer,
            open_sign_up=self.sign_up == "open",
            private_webhooks=self.private_webhooks,
            allowances=self._allowances(),
        )

    def _allowances(self) -> Allowances:
        """Without a token, a job gets half of the memory and of the time."""
        size, memory = self.max_upload_bytes, self.import_memory_bytes
        return Allowances(
            storing=replace(
                Allowances.storing,
                upload_bytes=size,
                memory_bytes=memory,
                seconds=self.import_timeout,
            ),
            judging=replace(
                Allowances.judging,
                upload_bytes=size,
                memory_bytes=memory,
                seconds=self.check_timeout,
            ),
            anonymous=replace(
                Allowances.anonymous,
                upload_bytes=self.max_anonymous_upload_bytes,
                memory_bytes=memory // 2,
                seconds=self.check_timeout / 2,
            ),
            files=self.file_limits(),
        )

    @property
    def database_suffix(self) -> str:
        return "_demo" if self.demo else ""

    def limits(self) -> Limits:
        return Limits(
            tokens=self.max_tokens,
            depth=self.max_depth,
            aliases=self.max_aliases,
            cost=self.max_cost,
            reply_bytes=self.max_reply_bytes,
            seconds=self.request_timeout,
            job_seconds=self.check_timeout,
        )

    def file_limits(self) -> FileLimits:
        return FileLimits(
            line_bytes=self.max_line_bytes,
            document_bytes=self.max_document_bytes,
            file_bytes=self.max_file_bytes,
            memory_bytes=self.max_memory_bytes,
            expansion=self.max_expansion,
            nesting=self.max_nesting,
            yaml_aliases=self.max_yaml_aliases,
        )
