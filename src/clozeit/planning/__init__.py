"""The code that the Snakefile runs before and after the jobs. It imports no slow-loading library."""
