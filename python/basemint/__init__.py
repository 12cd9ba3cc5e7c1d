"""The `basemint` program, and a pytest plugin that runs it."""

import os
import shutil
import sysconfig


def program() -> str:
    """The path of `basemint`: this environment's, even where it is not activated."""
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    path = shutil.which("basemint", path=os.pathsep.join(folders))
    if path is None:
        raise FileNotFoundError("the basemint program is not on the PATH; add the folder that pip put it in")
    return path
