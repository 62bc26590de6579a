"""The public names of the package."""

import clozeit


def test_every_public_name_has_a_docstring():
    for name in set(clozeit.__all__) - {"__version__"}:
        assert getattr(clozeit, name).__doc__
