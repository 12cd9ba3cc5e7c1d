"""Collects each case of a basemint.toml as a test. The verdict is that of `basemint check`."""

from __future__ import annotations

import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from basemint.client import Answer, ask
from basemint.pytest_plugin import BasemintWarning
from basemint.pytest_report import RESULTS, Options, Report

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


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("basemint").addoption(
        "--basemint-args",
        default="",
        metavar="ARGS",
        help="more options for `basemint check`, as in --basemint-args='--committed-only'",
    )


def pytest_configure(config: pytest.Config) -> None:
    options = Options.of(config)
    # A worker of pytest-xdist hands its results to the controller.
    if options.files and not hasattr(config, "workerinput"):
        config.pluginmanager.register(Report(config, options, CONFIG), "basemint-report")
    # `testpaths` names folders of Python tests, and the project's file is usually above them.
    project = config.rootpath / CONFIG
    # `--help` stops before the arguments are settled.
    source = getattr(config, "args_source", None)
    if source == pytest.Config.ArgsSource.TESTPATHS and project.is_file():
        covered = any((config.rootpath / path).resolve() in (project, project.parent) for path in config.args)
        if not covered:
            config.args.append(str(project))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if isinstance(item, Case):
        setattr(
            report, RESULTS, [str(item.path), item.name, item.take_results() if call.when == "call" else b""]
        )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Project | None:
    return Project.from_parent(parent, path=file_path) if file_path.name == CONFIG else None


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
    results = b""

    def take_results(self) -> bytes:
        results, self.results = self.results, b""
        return results

    def check(self) -> Answer:
        options = Options.of(self.config)
        if not options.files:
            return ask(self.path, "check", *options.of_check, "--", self.name)
        with tempfile.TemporaryDirectory(prefix="basemint-") as folder:
            results = Path(folder, "results")
            answer = ask(self.path, "check", *options.of_check, "--results", str(results), "--", self.name)
            self.results = results.read_bytes() if results.exists() else b""
        return answer

    def runtest(self) -> None:
        answer = self.check()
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
