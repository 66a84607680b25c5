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
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    programs = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert programs
    monkeypatch.chdir(tmp_path)
    exec("\n".join(programs), {})
