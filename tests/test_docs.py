"""The manual's examples run, and its generated files and links are current."""

import os
import re
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from basisforge.planning.planner import make_plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python|yaml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_a_pages_examples_run_in_order(page, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\w+\.\w+)\n", code):
            (tmp_path / named[1]).write_text(code)
            continue
        command = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
        done = subprocess.run(
            [*command, code.replace("uv run ", "")],
            cwd=tmp_path,
            env=env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr


def test_generated_files_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["generated"]().items():
        assert path.read_text(encoding="utf-8") == text, "run docs/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "path", [ROOT / "config.yaml", *ROOT.glob("workflow/studies/*.yaml")], ids=lambda p: p.name
)
def test_the_shipped_configs_are_valid(path, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(ROOT)
    config = yaml.safe_load(path.read_text())
    if not find_spec("Box2D"):
        config["experiments"] = {
            n: e for n, e in config["experiments"].items() if "lander" not in n
        }
    assert len(make_plan(config).jobs["figures"]) == len(config["experiments"])
