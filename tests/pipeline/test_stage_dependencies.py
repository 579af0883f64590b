"""Which stages an edit makes stale, in a copy of the project's pipelines and source."""

import re
import shutil
from contextlib import chdir
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import pytest
from dvc.repo import Repo
from ruamel.yaml import YAML

from gxbench.support.errors import InputError
from scripts import dependencies
from stages.common import trace
from stages.common.imports import Imports

ROOT = Path(__file__).resolve().parents[2]
LEADERBOARD, SANITY, SYNHIN = (f"stages/{study}/dvc.yaml:" for study in ("leaderboard", "sanity", "synhin"))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A fresh copy of the project, and its stages' inputs."""
    root = tmp_path_factory.mktemp("project")
    for folder in ("src", "stages"):
        shutil.copytree(
            ROOT / folder, root / folder, ignore=shutil.ignore_patterns("__pycache__", "dvc.lock")
        )
    shutil.copytree(ROOT / "data", root / "data", ignore=shutil.ignore_patterns("*.npz"))
    for file in ("dvc.yaml", "params.yaml", "requirements.txt"):
        shutil.copy(ROOT / file, root)
    with chdir(root):
        Repo.init(no_scm=True).close()
        declared = declarations()
        return root, declared, inputs(declared)


@pytest.fixture(autouse=True)
def stale_after(original, tmp_path, monkeypatch):
    """In a copy of its own: edit a file, and give the stages whose inputs differ from those before."""
    root, declared, before = original
    monkeypatch.chdir(shutil.copytree(root, tmp_path / "project"))

    def edited(path, pattern=r"\Z", new="# A comment.\n"):
        nonlocal declared, before
        text, count = re.subn(pattern, new, Path(path).read_text("utf-8"), count=1, flags=re.MULTILINE)
        assert count
        Path(path).write_text(text, "utf-8")
        declared = declarations() if path == "params.yaml" else declared
        earlier, before = before, inputs(declared)
        return {stage for stage, now in before.items() if now != earlier.get(stage)}

    return edited


def declarations():
    """For each stage, its dependencies as DVC reads them: a path, and the keys if that is a file of parameters."""
    with Repo() as repo:
        return {
            stage.addressing: [
                (Path(each.fs_path).relative_to(repo.root_dir), getattr(each, "params", None))
                for each in stage.deps
            ]
            for stage in repo.index.stages
        }


def inputs(declared):
    """For each stage, what DVC compares with its lock once `trace` has run. DVC's own hashing is much slower."""
    trace.main()
    parsed = cache(YAML(typ="safe").load)

    @cache
    def content(path):
        return {file: file.read_bytes() for file in (path, *path.rglob("*")) if file.is_file()}

    def value(path, keys):
        return [reduce(getitem, key.split("."), parsed(path)) for key in keys] if keys else content(path)

    return {stage: [value(*each) for each in dependencies] for stage, dependencies in declared.items()}


def source(name):
    (file,) = Path("src").rglob(name)
    return file


def groups(stages):
    return {stage.partition("@")[0] for stage in stages}


def test_the_committed_lists_are_current():
    assert list(dependencies.regenerated()) == [], "run `make dependencies`"


def test_a_fresh_clone_has_every_input_since_a_dry_run_stops_at_a_missing_one(original):
    missing = {str(path) for each in original[1].values() for path, _ in each if not path.exists()}
    assert [path for path in missing if not path.startswith("metrics")] == []  # git holds those


@pytest.mark.parametrize("file", ["cluster.py", "progress.py"])
def test_a_comment_in_code_that_changes_no_result_makes_no_stage_stale(stale_after, file):
    assert stale_after(source(file)) == set()


def test_a_folder_that_stands_for_its_files_covers_them(stale_after):
    stale = groups(stale_after(source("predictor.py")))
    assert {"fit", "attack", "transfer"} <= stale and not {"generate", "train", "conclude"} & stale


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("subgraphx.py", {"transfer@subgraphx", f"{LEADERBOARD}score@subgraphx"}),
        (
            "gnnexplainer.py",
            {"transfer@gnnexplainer", f"{LEADERBOARD}score@gnnexplainer", f"{SANITY}experiment"},
        ),
    ],
)
def test_a_change_to_one_explainer_makes_only_the_stages_that_run_it_stale(stale_after, file, stages):
    assert stale_after(source(file)) == {"trace", *stages}


def test_the_attacked_explainer_is_no_dependency_of_the_others_transfer(stale_after):
    stale = stale_after(source("pgexplainer.py"))
    assert {stage for stage in stale if stage.startswith("transfer")} == {"transfer@pgexplainer"}
    assert {"fit", "attack", "baselines", "sweep", "replicate"} <= groups(stale)


def test_a_new_pytorch_makes_all_stages_that_use_it_stale(stale_after):
    stale = stale_after("requirements.txt", r"^torch==.*", "torch==99.0")
    assert {"train", "fit", "attack", "baselines", "transfer", "sweep", "replicate", "illustrate"} <= groups(
        stale
    )
    assert {f"{LEADERBOARD}score", f"{SANITY}experiment", f"{SYNHIN}train"} <= groups(stale)
    assert f"{SYNHIN}plot" not in stale


def test_a_new_test_runner_makes_no_result_stale(stale_after):
    assert stale_after("requirements.txt", r"^pytest==.*", "pytest==99.0") == {"trace"}


def test_a_newcomer_with_a_hyphen_needs_one_file_and_one_line_and_disturbs_no_other_entry(stale_after):
    Path("src/gxbench/explainers/my_own.py").write_text("import networkx\n")
    stale = stale_after("params.yaml", r"^    random: \{\}\n", r"\g<0>    my-own: {}\n")
    assert {stage for stage in stale if "@" in stage} == {f"{LEADERBOARD}score@my-own"}
    assert f"{LEADERBOARD}score@my-own" in stale_after("requirements.txt", r"^networkx==.*", "networkx==99.0")


def test_the_lists_follow_a_moved_module(monkeypatch):
    old = source("shapeggen.py")
    module = ".".join(old.with_suffix("").parts[1:])
    old.rename("src/gxbench/moved.py")
    with pytest.raises(InputError, match=f"imports {module}, which does not exist"):
        dependencies.regenerated()
    for file in Path().rglob("*.py"):
        file.write_text(file.read_text("utf-8").replace(module, "gxbench.moved"), "utf-8")
    monkeypatch.setattr("sys.argv", ["dependencies", "--check"])
    with pytest.raises(SystemExit, match="out of date; run `make dependencies`"):
        dependencies.main()
    monkeypatch.setattr("sys.argv", ["dependencies"])
    dependencies.main()
    assert str(old) not in Path("dvc.yaml").read_text("utf-8")
    assert "src/gxbench/moved.py" in YAML().load(Path("dvc.yaml"))["stages"]["generate"]["do"]["deps"]


def test_late_and_relative_imports_packages_and_templates_are_followed():
    texts = {
        "__init__.py": "import jinja2\n",
        "late.py": "from . import relative\n",
        "page.txt": "",
        "relative.py": "TEMPLATE = 'page.txt'\n",
        "script.py": "import os, tqdm\ndef main():\n    from stages.toy.late import x\n",
    }
    Path("stages/toy").mkdir()
    for name, text in (texts | {"unused.py": "import torch\n"}).items():
        Path("stages/toy", name).write_text(text)
    code = Imports().behind(Path("stages/toy/script.py"))
    assert ([file.name for file in code.files], code.libraries) == (list(texts), ["jinja2"])
