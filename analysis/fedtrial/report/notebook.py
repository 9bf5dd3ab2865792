"""How results show themselves in a notebook: the verdicts, then the main tables."""

from html import escape

from fedtrial.report.blocks import details, findings
from fedtrial.report.tables import blocks_of
from fedtrial.results.study import Results


def summary(results: Results) -> str:
    blocks, title = blocks_of(results), escape(results.name or results.folder.name)
    return f"<div><h4>{title}</h4>{findings(blocks)}{details(blocks, first_tables_only=True)}</div>"
