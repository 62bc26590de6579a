"""Run a study's analysis.R."""

import json
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from support.programs import require_program


@cache
def start_r_server():
    """Return this process's R server, which exits when its standard input is closed."""
    command = [require_program("Rscript"), Path(__file__).with_name("r_server.R")]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )


def run_r(results_directory, code):
    """Source the script from another directory, run ``code``, and return its output.

    In ``code``, ``script_path`` is the path of the script.
    """
    server = start_r_server()
    path_literal = json.dumps(str(results_directory / "analysis.R"), ensure_ascii=False)
    lines = [
        f"script_path <- {path_literal}",
        "setwd(dirname(dirname(script_path)))",
        "invisible(capture.output(source(script_path)))",
        code,
    ]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "request.R").write_text("\n".join(lines), "utf-8")
        print(Path(directory, "request.R"), file=server.stdin, flush=True)
        response = server.stdout.readline()
        assert response == "ok\n", response or "R exited. Check that lme4 is installed."
        return Path(directory, "output").read_text("utf-8")


def run_script(results_directory):
    """Return the script's output. A warning or a message of R's own, which explains nothing, is an error."""
    handler = "function(condition) stop('unexplained: ', conditionMessage(condition))"
    code = f"invisible(withCallingHandlers(source(script_path), warning = {handler}, message = {handler}))"
    return run_r(results_directory, code)


def fit_fixed_effects(results_directory):
    """Return the fixed effects of the first model that the script fits, without the intercept."""
    lines = run_r(results_directory, "e <- coef(summary(fits[[1]]))[, 1]; writeLines(paste(e, names(e))[-1])")
    return {name: float(value) for value, name in (line.split(" ", 1) for line in lines.splitlines())}
