"""What a job's result depends on besides its options: code, libraries and the user's files."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

from basisforge.foundation.files import content_digest
from basisforge.foundation.source_code import code_digest, imported_packages, source_files
from basisforge.planning.plan import Plan

# Libraries that move or check data and compute no result, so that an upgrade reruns nothing.
_PLUMBING = {"filelock", "h5py", "platformdirs", "pydantic", "threadpoolctl", "yaml"}


class Dependencies:
    """Gives each job its digest, and notes in the plan what would make that digest stale."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def digest(self, stage: str, modules: Iterable[str] = (), files: Iterable[Path] = ()) -> str:
        roots, files = [f"basisforge.stages.{stage}", *filter(None, modules)], list(files)
        self._plan.watched += map(str, source_files(roots).values())
        packages = sorted(imported_packages(roots) - _PLUMBING)
        versions = {
            name: version(name) for each in packages for name in self._installed.get(each, ())
        }
        self._plan.versions |= versions
        parts = code_digest(roots), sorted(versions.items()), content_digest(self.contents(files))
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def contents(self, places: Iterable[Path]) -> list[Path]:
        """Return these files, and every file in these folders."""
        found = [
            p for at in places for p in ([at, *sorted(at.rglob("*"))] if at.is_dir() else [at])
        ]
        self._plan.watched += map(str, found)
        return [path for path in found if path.is_file()]

    def named_in(self, options: Any) -> Iterator[Path]:
        """Yield each file or folder that an option's value names, however deeply it is nested."""
        if isinstance(options, Mapping | list | tuple):
            for item in options.values() if isinstance(options, Mapping) else options:
                yield from self.named_in(item)
        elif isinstance(options, str | Path):
            with suppress(OSError, RuntimeError, ValueError):  # most text is no path at all
                place = Path(options).expanduser().resolve(strict=True)
                # A folder that the workflow writes in would change with every run.
                written = Path(self._plan.output).resolve(), Path.cwd()
                if not any(each.is_relative_to(place) for each in written):
                    yield place

    @cached_property
    def _installed(self) -> Mapping[str, list[str]]:
        return packages_distributions()
