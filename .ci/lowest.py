"""Print the oldest version of each dependency that pyproject.toml allows, for pip to install."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
for requirement in (*project["dependencies"], *project["optional-dependencies"]["cluster"]):
    print(requirement.replace(">=", "=="))
