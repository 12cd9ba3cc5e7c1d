"""What pytest loads in every project, whatever its version. So it asks nothing new of pytest."""

import re

import pytest

OLDEST = (7, 2)

if tuple(int(part) for part in re.findall(r"\d+", pytest.__version__)[:2]) >= OLDEST:
    pytest_plugins = ["basemint.pytest_cases"]


class BasemintWarning(UserWarning):
    """Something that `basemint check` warned of, such as an unexpected pass."""
