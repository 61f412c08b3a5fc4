"""The README, the guides and the course run as written."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in p.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_blocks_run_in_order(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(BLOCK.findall(page.read_text("utf-8"))), {})
    printed = capsys.readouterr()
    assert printed.out
    assert not printed.err


@pytest.mark.parametrize("path", sorted(ROOT.glob("course/*.py")), ids=lambda p: p.stem)
def test_only_the_solution_passes_the_self_check(path):
    exercise = runpy.run_path(path)
    solution = runpy.run_path(path.parent / "solutions" / f"{path.stem}_solution.py")
    assert exercise["check"](exercise["answer"]).startswith("Not yet")
    assert exercise["check"](solution["answer"]) == "Correct."
