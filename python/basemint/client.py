"""Runs `basemint` for its JSON."""

from __future__ import annotations

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from basemint import program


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
