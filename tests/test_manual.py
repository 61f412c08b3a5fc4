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
# A plausible mistake in each exercise, given its solution and the solution's arguments.
WRONG = {
    "1": lambda answer, X, y: answer(X, y).set_params(kernel__k1__constant_value=1e-4).fit(X, y),
    "2": lambda answer, surface: surface,
    "3": lambda answer, *arguments: 1.2 * answer(*arguments),
    "4": lambda answer, candidates, X, y: answer(3 * candidates[:1], X, y),
    "5": lambda answer, effect: 1.0,
    "6": lambda answer, model, frame: answer(model, frame.assign(count=1)),
    "7": lambda answer, X, y: (answer(X, y)[0].clip(0), answer(X, y)[1]),
}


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
    with pytest.raises(AssertionError):
        exercise["check"](lambda *arguments: WRONG[path.name[0]](solution["answer"], *arguments))
