"""Finds out who is asking."""

from kernelgraph.catalog.common.errors import Unauthenticated
from kernelgraph.resolvers.access import people, sign_ins, tokens
from kernelgraph.resolvers.common.context import Context


async def identify(context: Context) -> None:
    """Sets the viewer from the caller's token or cookie. If that is not valid, there is none."""
    caller = context.caller
    try:
        if caller.token is not None:
            viewer = await tokens.viewer_of(context, caller.token)
        elif caller.sign_in is not None:
            viewer = await sign_ins.viewer_of(context, caller.sign_in)
        else:
            return
        context.viewer = await people.with_rights(context, viewer)
    except Unauthenticated as error:
        context.viewer, context.why_anonymous = None, str(error)
