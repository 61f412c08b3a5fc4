"""The rules of docs/architecture.md that a program can check."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import skgp_social

PACKAGE = Path(skgp_social.__file__).parent
MODULES = [path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"]
PAGE = Path(__file__).parents[1] / "docs" / "architecture.md"


def imported_names(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def layers():
    """Return the row of each part in the page's table."""
    rows = re.findall(r"^\| (`.*?) \|", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
    return {name: i for i, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}


def test_imports_point_up_the_table():
    rank = layers()
    for path in MODULES:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        used = {name[1] for name in imported_names(path) if name[0] == "skgp_social"} - {own}
        assert all(rank[part] < rank[own] for part in used), path


def test_no_library_is_imported_by_a_private_name():
    foreign = [n for path in MODULES for n in imported_names(path) if n[0] != "skgp_social"]
    assert len(foreign) > len(MODULES)
    assert not [name for name in foreign if any(part.startswith("_") for part in name)]


def test_the_numerical_core_knows_no_frames():
    core = [path for path in MODULES if {"_arrays", "_gp", "_inference"} & set(path.parts)]
    libraries = {name[0] for path in core for name in imported_names(path)}
    assert "numpy" in libraries
    assert libraries.isdisjoint({"pandas", "narwhals", "matplotlib"})


def test_no_package_reaches_into_another_ones_private_attributes():
    """Outside `self`, an attribute with an underscore is defined in the package that uses it."""
    defined, used = {}, {}
    for path in MODULES:
        part = path.relative_to(PACKAGE).parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef):
                defined.setdefault(part, {"_replace", "_asdict"}).add(node.name)
            elif isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr):
                is_own = ast.unparse(node.value) in ("self", "super()", "cls")
                used.setdefault(part, set()).update([] if is_own else [node.attr])
    assert "_fitted" in used["_effects"]
    assert not {(part, name) for part in used for name in used[part] - defined[part]}


def test_shared_code_names_no_single_estimators_roles():
    shared = [part for part, row in layers().items() if row < layers()["panel"]]
    for path in MODULES:
        if path.relative_to(PACKAGE).parts[0] in shared and path.name != "format_1.py":
            code = re.sub(">>> .*", "", path.read_text("utf-8"))  # An example may name them.
            assert not re.search(r'"(running|cutoff|area|unit)"', code), path
