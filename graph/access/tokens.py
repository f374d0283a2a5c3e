"""Tokens."""

from datetime import datetime
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.access.tokens import Token as TokenDocument
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.graph.common.costs import AGGREGATE, SCAN, WRITE, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError, attempt
from kernelgraph.resolvers.access import tokens

strawberry.enum(Scope, description="What a token lets its holder do.")


@strawberry.type(description="A bearer token of this server's, without its secret.")
class Token:
    name: str = described("The name on its runs and attestations, unless a member made it.")
    scopes: list[Scope] = described("What it may do.", metadata=cost(items=5))
    projects: list[str] | None = described(
        "The slugs that it is held to. Null where it is held to none.", metadata=cost(items=2)
    )
    created_at: datetime = described("When it was made.")
    expires_at: datetime | None = described("When it stops working. Null for never.")

    @classmethod
    def of(cls, document: TokenDocument) -> Self:
        return cls(
            name=document.name,
            scopes=list(document.scopes),
            projects=None if document.projects is None else list(document.projects),
            created_at=document.created_at,
            expires_at=document.expires_at,
        )


@strawberry.input(description="A new token. It may have no more reach than your own.")
class TokenInput:
    name: str = described("1 to 100 characters. It owns what earlier tokens of this name wrote.")
    scopes: list[Scope] = described("At least one, and only those that you have.")
    projects: list[str] | None = described(
        "1 to 100 slugs to hold it to. If you are held, give some of your own.", default=None
    )
    expires_at: datetime | None = described(
        "When it stops working. If your token expires, give that time or an earlier one.",
        default=None,
    )


@strawberry.type(description="The result of making or revoking a token.")
class TokenPayload:
    token: Token | None = described("Null where it was refused.")
    secret: str | None = described("Only `tokenCreate` gives it, and it cannot be had again.")
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


@strawberry.type
class TokenQueries:
    @strawberry.field(
        description="Up to 5,000 tokens that are active, by name. Needs ADMIN. "
        "A held admin or a member gets only those that are held to their projects and no other.",
        metadata=cost(AGGREGATE, items=100),
    )
    async def tokens(self, info: Info) -> list[Token]:
        return list(map(Token.of, await tokens.managed(info.context)))


@strawberry.type
class TokenMutations:
    @strawberry.mutation(
        description="Makes a token. Needs ADMIN, or membership of its projects. A member's token "
        "acts as that member.",
        metadata=cost(SCAN),
    )
    async def token_create(
        self, info: Info, input: Annotated[TokenInput, about("Its name and its reach.")]
    ) -> TokenPayload:
        draft = tokens.Draft(input.name, input.scopes, input.projects, input.expires_at)
        made, errors = await attempt(info, tokens.create(info.context, draft), "input")
        token, secret = (Token.of(made[0]), made[1]) if made else (None, None)
        return TokenPayload(token=token, secret=secret, user_errors=errors)

    @strawberry.mutation(
        description="Stops one of `tokens`, and every token that came from it.",
        metadata=cost(WRITE),
    )
    async def token_revoke(
        self, info: Info, name: Annotated[str, about("Its name.")]
    ) -> TokenPayload:
        done, errors = await attempt(info, tokens.revoke_as_viewer(info.context, name))
        return TokenPayload(token=Token.of(done) if done else None, secret=None, user_errors=errors)
