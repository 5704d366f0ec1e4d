"""Make a command's options from a function's signature and docstring."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer

from azoic_sql.catalogue import COMMON_ARGUMENTS
from azoic_sql.errors import UsageError

#: Flags that are not the argument's name with dashes. A repeated flag takes one value each time.
_FLAGS = {
    "features": ["--feature"],
    "thresholds": ["--threshold", "--thresholds"],
    "path": ["--output", "-o"],
}
_COLUMN_HINT = " Repeat for several; LABEL=COLUMN renames one."


def option(
    name: str, kind: Any, help: str, default: Any = None, *flags: str, **settings: Any
) -> inspect.Parameter:
    declared = Annotated[kind, typer.Option(*flags, help=help, **settings)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=declared
    )


def options_of(
    function: Callable[..., Any], panel: Callable[[str], str | None] = lambda name: None
) -> list[inspect.Parameter]:
    """An option for each argument but the first, which is the data, under its `panel` heading."""
    helps = COMMON_ARGUMENTS | _argument_docs(function)
    _data, *parameters = inspect.signature(function).parameters.values()
    scope = inspect.unwrap(function).__globals__
    # Not get_type_hints: the data's annotation names libraries that need not be installed.
    typed = (
        p.replace(annotation=eval(p.annotation, scope)) if isinstance(p.annotation, str) else p
        for p in parameters
    )
    return [_option_for(p, helps[p.name], panel(p.name)) for p in typed]


def description_of(function: Callable[..., Any]) -> str:
    """The docstring's prose and the columns of its result, in the command line's words."""
    docstring = inspect.getdoc(function) or ""
    prose = re.split(r"\n\n(?:Args|Returns|Examples?):", docstring)[0]
    prose = re.sub(r"`(y_true|y_pred|sample_weight)`", lambda m: f"`{_flag(m[1])}`", prose)
    columns = re.search(r"^Returns:\n    (`.*?)(\n\n|\Z)", docstring, re.DOTALL | re.MULTILINE)
    return prose + (f"\n\nColumns: {' '.join(columns[1].split())}" if columns else "")


def _argument_docs(function: Callable[..., Any]) -> dict[str, str]:
    """The entries under the docstring's `Args:` heading."""
    entry = r"^    (\w+): (.*(?:\n {8}.*)*)"
    found = re.findall(entry, inspect.getdoc(function) or "", re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in found}


def _option_for(parameter: inspect.Parameter, help: str, panel: str | None) -> inspect.Parameter:
    name, annotation, default = parameter.name, parameter.annotation, parameter.default
    is_union = get_origin(annotation) in (Union, UnionType)
    kinds = [k for k in (get_args(annotation) if is_union else [annotation]) if k is not NoneType]
    origins = {get_origin(kind) for kind in kinds}
    settings: dict[str, Any] = {"rich_help_panel": panel}
    kind = kinds[0]
    if Mapping in origins:
        kind, help = list[str], help.removesuffix(" One or more.") + _COLUMN_HINT
        default = default or None
        settings |= {"metavar": "COLUMN"}
    elif Sequence in origins:
        is_text = get_args(kind) == (str,)
        kind, settings["metavar"] = (list[str], "TEXT") if is_text else (list[float], "NUMBER")
        help = re.sub(r'\["(.*)"\]', r"\1", help) + " Repeat for several."
    elif isinstance(annotation, str):  # `Source`, an alias of types that need not be installed
        kind, settings["metavar"] = str, "DATA"
    elif len(kinds) > 1:
        kind = str
        if any(getattr(other, "__name__", "") == "Deferred" for other in kinds):
            settings["metavar"] = "COLUMN"
    elif kind is int and is_union and default is not None:
        kind, help = str, help.replace("None", "`all`")
        settings |= {"metavar": "N|all", "parser": _count_or_all}
    # Typer gives a boolean both --name and --no-name, which only one with three states needs.
    flags = [] if kind is bool and default is None else _FLAGS.get(name, [_flag(name)])
    return option(name, kind, help, default, *flags, **settings)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _count_or_all(text: str | int) -> int | None:
    if text == "all":
        return None
    try:
        return int(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is neither a whole number nor 'all'.") from None


def named_columns(texts: Sequence[str] | None) -> str | list[str] | dict[str, str] | None:
    """Repeated `COLUMN` or `LABEL=COLUMN` values, as the Python functions take them."""
    if not texts:
        return None
    pairs = [re.fullmatch(r"([^=]+)=(.+)", text, re.DOTALL) for text in texts]
    if not any(pairs):
        return texts[0] if len(texts) == 1 else list(texts)
    named = {p[1] if p else text: p[2] if p else text for p, text in zip(pairs, texts, strict=True)}
    if len(named) < len(texts):
        raise UsageError(f"Two of {', '.join(texts)} have the same label. Give each its own.")
    return named
