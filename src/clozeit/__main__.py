"""The entry point of ``python -m clozeit``."""

from clozeit.cli.main import main

raise SystemExit(main())
