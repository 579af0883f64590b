"""Write the pinned versions and a hash of each explainer's code as parameters that other stages depend on.

DVC can depend neither on one line of requirements.txt nor on other files for each item of a `foreach`.
"""

import hashlib
from pathlib import Path

from ruamel.yaml import YAML

from gxbench.support.exits import exit_on_bad_input
from gxbench.support.files import atomic
from stages.common.imports import Imports, explainer_files, pinned_versions

TRACED = Path("stages/traced.yaml")


def main() -> None:
    imports, versions, hashes = Imports(), pinned_versions(), {}
    for name, file in explainer_files().items():
        code = imports.behind(file)
        parts = [each.read_bytes() for each in code.files], [versions[each] for each in code.libraries]
        hashes[name] = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
    with atomic(TRACED) as draft:
        YAML().dump({"code": hashes, "versions": versions}, draft)


if __name__ == "__main__":
    with exit_on_bad_input():
        main()
