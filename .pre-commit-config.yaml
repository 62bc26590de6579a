# The checks of `make lint`, with the versions that requirements-dev.txt pins in .venv.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: import-linter
        name: import-linter
        entry: env PYTHONPATH=src .venv/bin/lint-imports --no-cache
        language: system
        files: ^(src/.*\.py|pyproject\.toml)$
        pass_filenames: false
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^(src/.*\.py|pyproject\.toml)$
        pass_filenames: false
      - id: snakefmt
        name: snakefmt
        # snakefmt looks for shfmt on PATH.
        entry: sh -c 'PATH="$PWD/.venv/bin:$PATH" snakefmt "$@"' snakefmt
        language: system
        files: ^(Snakefile|workflow/.*\.smk)$
