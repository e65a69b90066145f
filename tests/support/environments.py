"""Environments for the sandbox, made with no network from what is installed here."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

PYTEST = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py")


def environment_with(folder, *modules):
    environment = folder / "venv"
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", environment], check=True)
    (packages,) = environment.glob("lib/*/site-packages")
    for module in modules:
        origin = Path(importlib.util.find_spec(module).origin)
        if origin.name == "__init__.py":
            shutil.copytree(origin.parent, packages / module)
            for metadata in origin.parent.parent.glob(f"{module}-*.dist-info"):
                shutil.copytree(metadata, packages / metadata.name)
        else:
            shutil.copy(origin, packages)
    return environment
