import sys
from pathlib import Path

import pytest

from trainkit import classes
from trainkit.errors import UserError


class Base:
    pass


@pytest.fixture
def package(monkeypatch):
    """A package laid out as ours are, with one public class and a module that is not public."""
    folder = Path("ours")
    folder.mkdir()
    lazy = "def __getattr__(name):\n    from .models import Public\n    return {'Public': Public}[name]\n"
    (folder / "__init__.py").write_text(lazy)
    (folder / "__init__.pyi").write_text("from .models import Public as Public\n")
    (folder / "models.py").write_text("from base import Base\nclass Public(Base): pass\n")
    (folder / "private.py").write_text("")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setitem(sys.modules, "base", type("base", (), {"Base": type("Base", (), {})}))
    monkeypatch.setattr(classes, "OWN_PACKAGES", ("ours",))
    yield folder
    for name in ("ours", "ours.models"):
        sys.modules.pop(name, None)


def test_a_checkpoint_loads_a_public_class_of_our_packages_without_an_import(package):
    found = classes.named_by_checkpoint("ours.models.Public", sys.modules["base"].Base, "model")
    assert found is sys.modules["ours.models"].Public


def test_a_user_names_a_lazy_attribute(package):
    assert classes.named_by_user("ours.Public", sys.modules["base"].Base, "model").__name__ == "Public"


@pytest.mark.parametrize("path", ["ours.private.Thing", "ours.models.Public.__init__", "ours", ""])
def test_a_checkpoint_imports_nothing_that_is_not_public(package, path):
    with pytest.raises(UserError, match="not one of this command's own"):
        classes.named_by_checkpoint(path, Base, "model")
    assert "ours" not in sys.modules


def test_a_stranger_s_package_with_our_name_is_not_imported(package):
    (package / "__init__.pyi").unlink()
    with pytest.raises(UserError, match="not one of this command's own"):
        classes.named_by_checkpoint("ours.models.Public", Base, "model")
    assert "ours" not in sys.modules
