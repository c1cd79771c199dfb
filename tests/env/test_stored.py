import pytest

from rally_env import RallyError
from rally_env.support.stored import StoredFormat

NOTE = StoredFormat(
    "note",
    "version",
    "rally-note",
    (lambda data: data | {"lines": [data["text"]]}, lambda data: data | {"count": len(data["lines"])}),
)


@pytest.mark.parametrize(
    "data", [{"version": 1, "text": "a"}, {"version": "2", "lines": ["a"]}, {"version": 3, "count": 1}]
)
def test_each_older_version_goes_through_the_migrations_after_it(data):
    upgraded = NOTE.upgraded({"format": "rally-note", **data})
    assert (upgraded["version"], upgraded["count"]) == (3, 1)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([], 'lacks "format"'),
        ({"format": "rally-replay", "version": 1}, 'lacks "format"'),
        ({"format": "rally-note"}, 'lacks "version"'),
        ({"format": "rally-note", "version": 4}, "version 4; this release reads 1 to 3"),
        ({"format": "rally-note", "version": [1]}, "this release reads"),
    ],
)
def test_anything_else_is_refused_with_the_cause(data, cause):
    with pytest.raises(RallyError, match=cause):
        NOTE.upgraded(data)
