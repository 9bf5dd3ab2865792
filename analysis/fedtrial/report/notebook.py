"""How results show themselves in a notebook: the verdicts, then the main table."""

from html import escape

from fedtrial.report.tables import results_section
from fedtrial.results.study import Results


def summary(results: Results) -> str:
    verdicts = results.tables["verdicts"].to_dict("records") if "verdicts" in results.tables else []
    sentences = [
        f"{row['setting']}: " * bool(row["setting"]) + row["verdict"]
        for row in verdicts
        if row["verdict"]
    ]
    items = "".join(f"<li>{escape(text)}</li>" for text in [*results.notes, *sentences])
    title = escape(results.name or results.folder.name)
    return f"<div><h4>{title}</h4><ul>{items}</ul>{results_section(results)}</div>"
