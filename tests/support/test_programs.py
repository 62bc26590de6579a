"""A missing external program skips a test on a contributor's machine and fails it in CI."""

import pytest

from support.programs import require_program


@pytest.mark.parametrize(
    ("ci_value", "expected"),
    [("true", pytest.fail.Exception), ("false", pytest.skip.Exception), ("", pytest.skip.Exception)],
)
def test_missing_program_fails_only_in_ci(tmp_path, monkeypatch, ci_value, expected):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CI", ci_value)
    # Both are caught, since an uncaught skip would skip this test instead of failing it.
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match="pdflatex") as outcome:
        require_program("pdflatex")
    assert outcome.type is expected
