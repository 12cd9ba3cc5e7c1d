"""Collects each case of a basemint.toml as a test. The verdict is that of `basemint check`."""

from __future__ import annotations

import json
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from basemint import program

CONFIG = "basemint.toml"
# As markers, these would make pytest overrule the verdict.
RESERVED_MARKERS = {
    "filterwarnings",
    "flaky",
    "parametrize",
    "skip",
    "skipif",
    "timeout",
    "usefixtures",
    "xfail",
}


class BasemintWarning(UserWarning):
    """Something that `basemint check` warned of, such as an unexpected pass."""


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("basemint").addoption(
        "--basemint-args",
        default="",
        metavar="ARGS",
        help="more options for `basemint check`, as in --basemint-args='--committed-only'",
    )


def pytest_configure(config: pytest.Config) -> None:
    # `testpaths` names folders of Python tests, and the project's file is usually above them.
    project = config.rootpath / CONFIG
    if config.args_source == pytest.Config.ArgsSource.TESTPATHS and project.is_file():
        covered = any((config.rootpath / path).resolve() in (project, project.parent) for path in config.args)
        if not covered:
            config.args.append(str(project))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Project | None:
    return Project.from_parent(parent, path=file_path) if file_path.name == CONFIG else None


@dataclass
class Answer:
    status: int
    document: Any
    diagnostics: str


def ask(project: Path, *arguments: str) -> Answer:
    command = [program(), "--config", str(project), "--json", *arguments]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
    ) as process:
        try:
            stdout, stderr = process.communicate()
        finally:
            # On a timeout or Ctrl-C, SIGKILL would leave the simulation running.
            process.terminate()
    try:
        document = json.loads(stdout)
    except ValueError:
        document = None
    return Answer(process.returncode, document, stderr)


class Project(pytest.File):
    def collect(self) -> Iterator[Case]:
        answer = ask(self.path, "list", "--here")
        # A case with a broken manifest is listed all the same, and fails alone.
        if not isinstance(answer.document, list):
            raise self.CollectError(answer.diagnostics)
        for row in answer.document:
            case = Case.from_parent(self, name=row["case"])
            for tag in row["tags"]:
                case.extra_keyword_matches.add(tag)
                if tag not in RESERVED_MARKERS and not tag.startswith("_") and ":" not in tag:
                    self.register(tag)
                    case.add_marker(tag)
            yield case

    def register(self, tag: str) -> None:
        if all(line.split(":")[0].strip() != tag for line in self.config.getini("markers")):
            self.config.addinivalue_line("markers", f"{tag}: a tag in {CONFIG}")


class Case(pytest.Item):
    def runtest(self) -> None:
        options = shlex.split(self.config.getoption("basemint_args"))
        answer = ask(self.path, "check", *options, "--", self.name)
        reports = answer.document.get("cases", []) if isinstance(answer.document, dict) else []
        if answer.status != 0 or not reports:
            pytest.fail(failure_text(answer, reports), pytrace=False)
        self.add_report_section("call", "stderr", answer.diagnostics)
        for report in reports:
            for warning in report["warnings"]:
                self.warn(BasemintWarning(f"{report['case']}: {warning}"))
        for report in reports:
            if report["status"] == "xfail":
                pytest.xfail(report["message"])

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"basemint check {self.name}"


def failure_text(answer: Answer, reports: list[dict[str, Any]]) -> str:
    lines = []
    # What went wrong in any other way is already among the diagnostics.
    for report in reports:
        if report["status"] == "failed" and report["files"]:
            lines += [f"{report['case']}: {report['message']}", *report["explanation"]]
    text = "\n".join([*lines, answer.diagnostics]).strip() or f"basemint ended with status {answer.status}"
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
