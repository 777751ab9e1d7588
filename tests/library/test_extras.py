import sys
import tomllib
from pathlib import Path

import pytest

from footwatch.extras import EXTRA_OF_MODULE, MissingExtra, explain_missing_extra
from footwatch.store.blobs import BlobStore

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(("module", "extra"), EXTRA_OF_MODULE.items())
def test_each_module_comes_with_the_extra_that_is_named_and_not_by_default(module, extra):
    package = {"sklearn": "scikit-learn"}.get(module, module)
    assert any(line.startswith(f"{package}>") for line in PROJECT["optional-dependencies"][extra])
    assert not any(line.startswith(f"{package}>") for line in PROJECT["dependencies"])


def test_a_missing_module_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "flyr", None)
    advice = r'reading needs .* pip install -c requirements.lock "\.\[flir\]"'
    with pytest.raises(MissingExtra, match=advice), explain_missing_extra("reading"):
        import flyr  # noqa: F401


def test_a_broken_install_is_not_blamed_on_an_extra():
    with pytest.raises(ModuleNotFoundError), explain_missing_extra("reading", "torch"):
        import no_such_module  # noqa: F401


def test_a_bucket_names_the_s3_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.setattr(sys.modules["fsspec.registry"], "registry", {})
    with pytest.raises(MissingExtra, match=r"FOOTWATCH_BLOBS needs the 's3' extra"):
        BlobStore("s3://bucket/folder")
