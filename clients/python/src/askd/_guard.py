"""The decorator."""

import functools
import inspect
from collections.abc import Callable, Collection, Generator, Mapping
from typing import Any, TypeAlias, TypeVar, Unpack, overload

from ._agent import AgentMethods
from ._asking import Terms, check_names
from ._errors import InvalidValue
from ._json import snapshot
from ._models import Ask
from ._outcome import Reporter

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
PerCall: TypeAlias = T | Callable[[dict[str, Any]], T] | None


class GuardOptions(Terms, total=False):
    name: str | None
    exclude: Collection[str]
    key: PerCall[str]
    binding: PerCall[Mapping[str, str]]
    title: PerCall[str]
    timeout: float | None
    on_pending: Callable[[Ask], object] | None


class _Blocking(AgentMethods):
    _is_async = False


class _Awaiting(AgentMethods):
    _is_async = True


class GuardMethod(AgentMethods):
    @overload
    def guard(self, target: F, /, **options: Unpack[GuardOptions]) -> F: ...
    @overload
    def guard(self, target: str | None = None, /, **options: Unpack[GuardOptions]) -> Callable[[F], F]: ...
    def guard(self, target: Callable[..., Any] | str | None = None, /, **options: Unpack[GuardOptions]) -> Any:
        """Makes a function, blocking or async, `require` an approval for each call.

        The action is the function's name, or the name given, with its arguments by parameter name. The function gets
        a snapshot of them, or the edit. Parameters in `exclude`, such as `self`, are passed on but not shown or bound.
        `key`, `binding` and `title` may be functions of the arguments. Whether the function returns or raises is
        reported as the ask's outcome.
        """
        check_names(options, GuardOptions)
        if not callable(target):
            options.setdefault("name", target)
            return lambda function: self.guard(function, **options)

        guarded = _Guarded(target, options)
        # The function, not the client, decides whether the wait may block.
        is_async = any(map(inspect.iscoroutinefunction, (target, type(target).__call__)))
        client: Any = self._as(_Awaiting if is_async else _Blocking)

        def blocking(*args: Any, **kwargs: Any) -> Any:
            request, excluded = guarded.split(args, kwargs)
            approval = client.require(**request)
            with Reporter(client, approval) as reporter:
                run = guarded.bind(approval.arguments, excluded)
                reporter.start()
                result = run()
                if not (inspect.isgenerator(result) or inspect.iscoroutine(result) or inspect.isasyncgen(result)):
                    return result
                reporter.skip()
            return _reporting_at_end(Reporter(client, approval), result)

        async def awaiting(*args: Any, **kwargs: Any) -> Any:
            request, excluded = guarded.split(args, kwargs)
            approval = await client.require(**request)
            async with Reporter(client, approval) as reporter:
                run = guarded.bind(approval.arguments, excluded)
                reporter.start()
                return await run()

        return functools.wraps(target)(awaiting if is_async else blocking)


def _reporting_at_end(reporter: Reporter, work: Any) -> Any:
    """Wraps a generator or a coroutine, whose work is still to come. An async generator gets no outcome."""

    def generator() -> Generator[Any, Any, Any]:
        with reporter:
            return (yield from work)

    async def coroutine() -> Any:
        async with reporter:
            return await work

    reporter.start()
    return generator() if inspect.isgenerator(work) else coroutine() if inspect.iscoroutine(work) else work


class _Guarded:
    def __init__(self, function: Callable[..., Any], options: GuardOptions) -> None:
        if inspect.isasyncgenfunction(function):
            raise TypeError("An async generator cannot be guarded. Call `require` inside it.")
        self._function = function
        self._signature = inspect.signature(function)
        self._options: dict[str, Any] = {**options, "name": options.get("name") or getattr(function, "__name__", None)}
        self._excluded = set(self._options.pop("exclude", ()))
        self._keywords = {
            name
            for name, parameter in self._signature.parameters.items()
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        }
        if not self._options["name"]:
            raise TypeError("This callable has no name of its own. Pass `name`.")
        if unknown := self._excluded - self._signature.parameters.keys():
            raise TypeError(f"`exclude` names {min(unknown)!r}, which is not a parameter.")

    def split(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Returns what `require` takes for this call, and the arguments that it leaves out."""
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        excluded = {name: bound.arguments.pop(name) for name in self._excluded}
        try:
            request = {**self._options, "arguments": snapshot(bound.arguments)}
        except InvalidValue as error:
            raise InvalidValue(f"{error} A parameter that needs no approval can go in `exclude`.") from None
        for name in ("key", "binding", "title"):
            if callable(request.get(name)):
                request[name] = request[name](snapshot(request["arguments"]))
        return request, excluded

    def bind(self, arguments: dict[str, Any], excluded: dict[str, Any]) -> Callable[[], Any]:
        """Returns the call with these arguments, or raises `InvalidValue` if they do not fit the function."""
        parameters = self._signature.parameters
        if unknown := arguments.keys() - (parameters.keys() - self._excluded):
            raise InvalidValue(f"The edit has {min(unknown)!r}, which the function does not take. Nothing was run.")
        bound = self._signature.bind_partial()
        # No default fills a gap in an edit: nobody approved its value.
        bound.arguments.update(arguments | excluded)
        for name, parameter in parameters.items():
            shapes: dict[object, type] = {parameter.VAR_POSITIONAL: tuple, parameter.VAR_KEYWORD: dict}
            if name not in bound.arguments or not isinstance(bound.arguments[name], shapes.get(parameter.kind, object)):
                raise InvalidValue(f"The edit lacks a fitting {name!r}, which the function needs. Nothing was run.")
            if parameter.kind is parameter.VAR_KEYWORD and self._keywords & bound.arguments[name].keys():
                raise InvalidValue(f"The edit has a named parameter in {name!r}. Nothing was run.")
        return functools.partial(self._function, *bound.args, **bound.kwargs)
