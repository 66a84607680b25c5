import inspect
import re
from pathlib import Path

import isokern


def test_every_method_of_the_operations_is_a_function_too():
    methods = {name for name in vars(isokern.Device) if not name.startswith("_")}
    assert methods - set(vars(isokern)) == {"info", "upload", "zeros", "release_scratch"}


def test_every_name_has_a_docstring():
    for owner in (isokern, isokern.Device, isokern.Buffer, isokern.Header):
        public = {name: item for name, item in vars(owner).items() if not name.startswith("_")}
        assert [name for name, item in public.items() if not inspect.getdoc(item)] == []


def test_the_manuals_programs_run(tmp_path, monkeypatch):
    root = Path(__file__).parents[2]
    texts = [page.read_text("utf-8") for page in [root / "README.md", *root.glob("docs/*.md")]]
    pages = [re.findall(r"```python\n(.*?)```", text, re.DOTALL) for text in texts]
    assert any(pages)
    monkeypatch.chdir(tmp_path)
    for programs in pages:
        exec("\n".join(programs), {})
