import re

from support import REPOSITORY

MARKER = re.compile(r"<!-- example: (examples/python/\S+) -->\n(?:```python\n(.*?)^```$)?", re.DOTALL | re.MULTILINE)


def test_the_code_on_each_page_is_its_example_file():
    shown = [(page, *found) for page in REPOSITORY.glob("docs/*/*.md") for found in MARKER.findall(page.read_text())]
    assert shown
    for page, path, code in shown:
        assert code == (REPOSITORY / path).read_text(), f"{page.name} differs from {path}"


def test_every_example_is_named_by_a_test():
    tests = "".join(path.read_text() for path in REPOSITORY.glob("clients/python/tests/test_*.py"))
    examples = [path.stem for path in REPOSITORY.glob("examples/python/*.py")]
    assert examples
    assert [name for name in examples if name not in tests] == []
