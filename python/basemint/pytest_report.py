"""Writes one report of all the cases that pytest checks one by one, with `basemint report --merge`."""

from __future__ import annotations

import shlex
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from basemint.client import ask

# On a test's report, which pytest-xdist carries over: its project, its case and its results.
RESULTS = "basemint_results"
FILE_OPTIONS = ("--html", "--markdown", "--junit")


@dataclass
class Options:
    """`--basemint-args`, parted into those of each case and those of the one report."""

    of_check: list[str] = field(default_factory=list)
    of_report: list[str] = field(default_factory=list)
    files: dict[str, Path] = field(default_factory=dict)

    @classmethod
    def of(cls, config: pytest.Config) -> Options:
        try:
            words = shlex.split(config.getoption("basemint_args"))
        except ValueError as error:
            raise pytest.UsageError(f"--basemint-args: {error}") from error
        options, here = cls(), config.invocation_params.dir
        while words:
            word = words.pop(0)
            name, equals, value = word.partition("=")
            if name not in (*FILE_OPTIONS, "--earlier", "--top", "--shard", "--results"):
                options.of_check.append(word)
                continue
            if name in ("--shard", "--results"):
                raise pytest.UsageError(
                    f"--basemint-args: {name} is for a whole `basemint check`, not for pytest"
                )
            values = [value] if equals else []
            while words and not words[0].startswith("-") and (name == "--earlier" or not values):
                values.append(words.pop(0))
            if not values:
                raise pytest.UsageError(f"--basemint-args: {name} takes a value")
            if name == "--top":
                options.of_check += [name, *values]
                options.of_report += [name, *values]
            elif name == "--earlier":
                options.of_report += [name, *(str(here / value) for value in values)]
            else:
                options.files[name] = here / values[0]
        return options


class Report:
    def __init__(self, config: pytest.Config, options: Options, project_file: str) -> None:
        self.config, self.options, self.project_file = config, options, project_file
        self.folder = tempfile.TemporaryDirectory(prefix="basemint-")
        config.add_cleanup(self.folder.cleanup)
        # The project and the case of each selected test. One that never ends shows as not compared.
        self.selected: dict[str, tuple[Path, str]] = {}
        self.projects: dict[Path, Path] = {}
        self.files: dict[str, Path] = {}
        self.lines: list[str] = []

    def select(self, tests: Iterable[str]) -> None:
        for test in tests:
            path, _, case = test.partition("::")
            if Path(path).name == self.project_file and (self.config.rootpath / path).is_file():
                self.selected.setdefault(test, (self.config.rootpath / path, case))

    def folder_of(self, project: Path) -> Path:
        folder = self.projects.setdefault(project, Path(self.folder.name, str(len(self.projects))))
        folder.mkdir(exist_ok=True)
        return folder

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.select(item.nodeid for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self.select(ids)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if RESULTS not in vars(report):
            return
        # Taken off, since pytest keeps every report, and other plugins write them out.
        project, case, results = vars(report).pop(RESULTS)
        self.selected[report.nodeid] = (Path(project), case)
        if results:
            file = self.folder_of(Path(project)) / str(len(self.files))
            self.files.setdefault(report.nodeid, file).write_bytes(results)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.config.option.collectonly or self.config.getoption("setuponly", False):
            return
        projects = sorted({project for project, _ in self.selected.values()})
        for project in projects:
            if (
                not self.merge(project, is_alone=len(projects) == 1)
                and session.exitstatus == pytest.ExitCode.OK
            ):
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def merge(self, project: Path, is_alone: bool) -> bool:
        """Whether the files were written. Each of several projects gets its own, named for its folder."""
        parts = project.parent.parts
        if project.is_relative_to(self.config.rootpath):
            parts = project.parent.relative_to(self.config.rootpath).parts
        suffix = "" if is_alone else "".join(f"-{part}" for part in parts if part != "/")
        files = {name: file.with_stem(file.stem + suffix) for name, file in self.options.files.items()}
        cases = [case for own, case in self.selected.values() if own == project]
        flags = [*(f"{name}={file}" for name, file in files.items()), *self.options.of_report]
        answer = ask(project, "report", *flags, "--merge", str(self.folder_of(project)), "--", *cases)
        is_written = isinstance(answer.document, dict) and "cases" in answer.document
        if is_written:
            self.lines += [f"basemint wrote {file}" for file in files.values()]
        else:
            self.lines += ["basemint wrote no report:", *answer.diagnostics.splitlines()]
        return is_written

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in self.lines:
            terminalreporter.write_line(line)
