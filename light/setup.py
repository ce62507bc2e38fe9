"""Builds the light install: the same package as the full one, without the libraries that run models.

It keeps the name `mc3d`, so that installing either replaces the other. Under two names both would own the same files,
and removing one would break the other. Its version ends in `+light`, as that of torch's CPU build ends in `+cpu`.
"""

import re
import tomllib
from pathlib import Path

from setuptools import setup

LEFT_OUT = {
    "accelerate",
    "bitsandbytes",
    "compressed-tensors",
    "huggingface-hub",
    "peft",
    "psutil",
    "scikit-learn",
    "threadpoolctl",
    "torch",
    "transformers",
}

ROOT = Path(__file__).resolve().parents[1]
pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
project, layout = pyproject["project"], pyproject["tool"]["setuptools"]


def name_of(requirement: str) -> str:
    """Return the name that a requirement starts with."""
    return re.split(r"[^\w.-]", requirement)[0]


setup(
    name=project["name"],
    version=f"{project['version']}+light",
    description=project["description"],
    license_expression=project["license"],
    python_requires=project["requires-python"],
    install_requires=[requirement for requirement in project["dependencies"] if name_of(requirement) not in LEFT_OUT],
    entry_points={"console_scripts": [f"{name} = {target}" for name, target in project["scripts"].items()]},
    package_dir={"mc3d": ".."},
    packages=layout["packages"],
    package_data={"" if name == "*" else name: files for name, files in layout["package-data"].items()},
    include_package_data=layout["include-package-data"],
)
