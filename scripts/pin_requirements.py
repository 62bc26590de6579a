"""Regenerate requirements.txt and requirements-dev.txt from pyproject.toml: make pins

A pinned version is kept if pyproject.toml still allows it. Arguments go to ``uv pip compile``, for example
``--upgrade`` or ``--upgrade-package pandas``.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RUNTIME_FILE = ROOT / "requirements.txt"
DEV_FILE = ROOT / "requirements-dev.txt"
RUNTIME_HEADER = "# The releases that clozeit is tested with. `make pins` writes this from pyproject.toml."
DEV_HEADER = "# What the tests and the linters need besides requirements.txt. `make pins` writes this."

# A fixed target makes the output independent of the machine. The oldest Python has the tightest bounds.
TARGET_OPTIONS = ["--python-version", "3.11", "--python-platform", "x86_64-manylinux_2_28"]
# Only torch's CUDA build needs these, and it pins them. Listed here, they would be installed for the CPU too.
CUDA_PREFIXES = ("cuda-", "nvidia-", "triton==")


def resolve_pins(uv_options: list[str]) -> list[str]:
    """Return a ``name==version`` line for each dependency, preferring the versions already pinned."""
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory, "pins.txt")
        output_path.write_bytes(RUNTIME_FILE.read_bytes() + DEV_FILE.read_bytes())
        command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", *TARGET_OPTIONS]
        command += ["--quiet", "--no-header", "--no-annotate", "--output-file", str(output_path)]
        subprocess.run([*command, *uv_options], cwd=ROOT, check=True)
        lines = output_path.read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith(CUDA_PREFIXES)]


def write_pins(uv_options: list[str]) -> None:
    """Write both files from one resolution, so that their versions are compatible."""
    all_pins = resolve_pins(["--extra", "dev", *uv_options])
    runtime_names = {pin.partition("==")[0] for pin in resolve_pins(uv_options)}
    runtime_pins = [pin for pin in all_pins if pin.partition("==")[0] in runtime_names]
    dev_pins = [pin for pin in all_pins if pin not in runtime_pins]
    RUNTIME_FILE.write_text("\n".join([RUNTIME_HEADER, *runtime_pins, ""]), "utf-8")
    DEV_FILE.write_text("\n".join([DEV_HEADER, *dev_pins, ""]), "utf-8")


if __name__ == "__main__":
    try:
        write_pins(sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(f"uv pip compile exited with status {error.returncode}. The pins are unchanged.")
