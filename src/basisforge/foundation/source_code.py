"""Digests of the code that a module runs, for deciding what has to be redone after an edit."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_PACKAGE = __name__.partition(".")[0]


def source_files(modules: Iterable[str]) -> dict[str, Path]:
    """Return the files of these modules and of all they import, installed libraries aside."""
    found: dict[str, Path] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in found and (path := _locate(module)):
            found[module] = path
            waiting += filter(_is_editable, _imports(module, path))
    return dict(sorted(found.items()))


def code_digest(modules: Iterable[str]) -> str:
    """Return a digest of `source_files` that ignores comments, docstrings and layout."""
    trees = [_parse(path)[1] for path in source_files(modules).values()]
    return hashlib.sha256("".join(trees).encode()).hexdigest()[:16]


def imported_packages(modules: Iterable[str]) -> set[str]:
    """Return the top-level names of these modules, and of all that their `source_files` import."""
    names = [*modules]
    names += [name for item in source_files(names).items() for name in _imports(*item)]
    return {name.partition(".")[0] for name in names} - {_PACKAGE, *sys.stdlib_module_names}


def _locate(module: str) -> Path | None:
    top, *parts = module.split(".")
    spec = find_spec(top) if top.isidentifier() and top != "__main__" else None
    if spec is None:
        return None
    candidates = [] if parts or not spec.origin else [Path(spec.origin)]
    for folder in spec.submodule_search_locations or ():
        stem = Path(folder, *parts)
        candidates += [stem / "__init__.py", stem.with_name(f"{stem.name}.py")]
    return next((path for path in candidates if path.suffix == ".py" and path.is_file()), None)


@cache
def _is_editable(module: str) -> bool:
    top = module.partition(".")[0]
    # The package's own __init__ is a table of lazy names, which no job's results depend on.
    if top == _PACKAGE or top in sys.stdlib_module_names:
        return top == _PACKAGE != module
    path = _locate(module)
    return path is not None and not {"site-packages", "dist-packages"} & set(path.parts)


def _imports(module: str, path: Path) -> Iterator[str]:
    package = module.split(".") if path.name == "__init__.py" else module.split(".")[:-1]
    for node in _parse(path)[0]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        else:
            base = package[: len(package) - node.level + 1] if node.level else []
            parent = ".".join([*base, *filter(None, [node.module])])
            yield parent
            yield from (f"{parent}.{alias.name}" for alias in node.names)


def _parse(path: Path) -> tuple[list[ast.Import | ast.ImportFrom], str]:
    return _analyse(path.read_bytes())


@cache
def _analyse(source: bytes) -> tuple[list[ast.Import | ast.ImportFrom], str]:
    """Return a file's import statements, and its syntax tree as text without the docstrings."""
    tree, imports = ast.parse(source), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imports.append(node)
        elif isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                line
                for line in body
                if not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
            ]
    return imports, ast.dump(tree)
