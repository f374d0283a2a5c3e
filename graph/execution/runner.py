"""Strawberry's runner of extensions, without the work that it repeats for each request or event."""

import inspect
from collections.abc import Callable
from contextlib import asynccontextmanager, contextmanager, nullcontext
from functools import cache
from typing import Any, NamedTuple

from strawberry.extensions import SchemaExtension
from strawberry.extensions.runner import SchemaExtensionsRunner
from strawberry.types import ExecutionContext

from kernelgraph.graph.execution.errors import MaskErrors

_NOTHING = nullcontext()
_Kinds = tuple[type[SchemaExtension], ...]


class _Hook(NamedTuple):
    place: int  # of its extension, among those of a request
    call: Callable[[SchemaExtension], Any]
    is_async: bool
    surrounds: bool  # A generator surrounds its phase. A plain function only runs before it.


class _Hooks:
    """Which extension has which hook. The stock runner looks that up anew for each request."""

    def __init__(self, kinds: _Kinds) -> None:
        self.operation = _named("on_operation", kinds)
        self.parse = _named("on_parse", kinds)
        self.validate = _named("on_validate", kinds)
        self.execute = _named("on_execute", kinds)
        self.add_results = bool(_named("get_results", kinds))
        self.only_mask = all(
            kinds[hook.place] is MaskErrors for hook in _named("on_stream_result", kinds)
        )


_hooks_of = cache(_Hooks)


def _named(name: str, kinds: _Kinds) -> list[_Hook]:
    hooks = []
    for place, kind in enumerate(kinds):
        if (hook := getattr(kind, name)) is getattr(SchemaExtension, name):
            continue
        if inspect.isasyncgenfunction(hook):
            hooks.append(_Hook(place, asynccontextmanager(hook), True, True))
        elif inspect.isgeneratorfunction(hook):
            hooks.append(_Hook(place, contextmanager(hook), False, True))
        else:
            hooks.append(_Hook(place, hook, inspect.iscoroutinefunction(hook), False))
    return hooks


class _Phase:
    """Runs hooks in their order. The stock one makes a context manager even of a plain function."""

    def __init__(self, hooks: list[_Hook], extensions: list[SchemaExtension]) -> None:
        self._hooks, self._extensions = hooks, extensions
        self._entered: list[tuple[Any, bool]] = []

    async def __aenter__(self) -> None:
        try:
            for place, call, is_async, surrounds in self._hooks:
                called = call(self._extensions[place])
                if surrounds:
                    await called.__aenter__() if is_async else called.__enter__()
                    self._entered.append((called, is_async))
                elif is_async:
                    await called
        except BaseException as error:
            await self.__aexit__(type(error), error, error.__traceback__)
            raise

    async def __aexit__(self, *raised: object) -> None:
        """As with the stock one, a hook can replace an error but cannot swallow it."""
        try:
            while self._entered:
                manager, is_async = self._entered.pop()
                await manager.__aexit__(*raised) if is_async else manager.__exit__(*raised)
        except BaseException as error:
            await self.__aexit__(type(error), error, error.__traceback__)
            raise


class Runner(SchemaExtensionsRunner):
    def __init__(
        self, execution_context: ExecutionContext, extensions: list[SchemaExtension]
    ) -> None:
        super().__init__(execution_context, extensions)
        self._hooks = _hooks_of(tuple(map(type, extensions)))

    def operation(self) -> Any:
        return _Phase(self._hooks.operation, self.extensions)

    def parsing(self) -> Any:
        return _Phase(self._hooks.parse, self.extensions)

    def validation(self) -> Any:
        return _Phase(self._hooks.validate, self.extensions)

    def executing(self) -> Any:
        return _Phase(self._hooks.execute, self.extensions)

    def on_stream_result(self, result: Any) -> Any:
        if self._hooks.only_mask and not result.errors:
            return _NOTHING
        return super().on_stream_result(result)

    async def get_extensions_results(self, ctx: ExecutionContext) -> dict[str, Any]:
        if self._hooks.add_results:
            return await super().get_extensions_results(ctx)
        return dict(ctx.extensions_results)
