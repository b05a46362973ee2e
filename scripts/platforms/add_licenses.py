"""add_licenses.py WHEEL ENVIRONMENT

Adds to a wheel the licences of the libraries that auditwheel copied into it from a conda environment.
BUNDLED.txt says what each is. The C++ runtime is linked statically, which its licence allows without a
notice.
"""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from auditwheel.wheeltools import InWheel


def package_with(packages: list[dict[str, Any]], library: str) -> dict[str, Any]:
    for package in packages:
        if f"lib/{library}" in package["files"]:
            return package
    sys.exit(f"{library} is not from the environment, so its licence is not known")


def main(wheel: Path, environment: Path) -> None:
    packages = [json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json")]
    with InWheel(wheel, wheel) as unpacked:
        # auditwheel has put a hash in each name.
        libraries = [re.sub(r"-[0-9a-f]{8}\.", ".", path.name) for path in unpacked.glob("*.libs/*")]
        bundled = [package_with(packages, library) for library in sorted(libraries)]
        (licenses,) = unpacked.glob("*.dist-info/licenses")
        lines = ["These are conda-forge's builds. The recipe of each names its source archive.", ""]
        for package in bundled:
            name = package["name"]
            source = Path(package["extracted_package_dir"]) / "info/licenses"
            shutil.copytree(source, licenses / name, dirs_exist_ok=True)
            lines.append(f"{name} {package['version']} ({package['build']}): {package['license']}")
        (licenses / "BUNDLED.txt").write_text("\n".join(dict.fromkeys(lines)) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
