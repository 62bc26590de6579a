"""The report: HTML, figures, LaTeX tables and the terminal summary."""
