"""The program's report, as results.h5 stores it, in HTML. Every text is escaped here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape

MAX_OPEN_HEADINGS = 3
# In letters: what fits the page's width, and what a label or a heading takes before it wraps.
PAGE, LABEL, HEADING, GAP = 124, 24, 14, 3


@dataclass
class Block:
    kind: str  # title, heading, paragraph, legend, note, verdict, caution or table
    text: str  # a table's caption
    rows: list[list[str]] = field(default_factory=list)  # a table's, headings first


def read_blocks(lines: Iterable[tuple[str, str]]) -> list[Block]:
    blocks: list[Block] = []
    for kind, text in lines:
        cells = [" ".join(cell.split()) for cell in text.split("\t")]
        if kind == "row":
            blocks[-1].rows.append(cells)
        elif kind == "table":
            caption = blocks.pop().text if blocks[-1].kind == "paragraph" else ""
            blocks.append(Block(kind, caption.removesuffix(":"), [cells]))
        else:
            blocks.append(Block(kind, text))
    return blocks


def _pieces(rows: Sequence[Sequence[str]]) -> Iterator[list[int]]:
    """The columns after the first, in groups that fit the page beside it."""
    room = PAGE - min(LABEL, max(len(row[0]) for row in rows))
    piece: list[int] = []
    used = 0
    for column, (heading, *cells) in enumerate(zip(*rows, strict=True)):
        width = GAP + max([min(len(heading), HEADING), *map(len, cells)])
        if piece and used + width > room:
            yield piece
            piece, used = [], 0
        if column:
            piece, used = [*piece, column], used + width
    yield piece


def table(block: Block) -> str:
    """On a narrow screen each row becomes a card, whose lines take their names from `data-name`."""
    headings, *rows = [[escape(cell) for cell in row] for row in block.rows]
    parts = [f'<p class="caption">{escape(block.text)}</p>']
    for piece in _pieces(block.rows):
        head = "".join(f'<th scope="col">{headings[c]}</th>' for c in (0, *piece))
        body = "\n".join(
            f'<tr><th scope="row">{row[0]}</th>'
            + "".join(f'<td data-name="{headings[c]}">{row[c]}</td>' for c in piece)
            + "</tr>"
            for row in rows
        )
        parts.append(f"<table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}\n</tbody></table>")
    return "\n".join(parts)


def _html(block: Block) -> str:
    if block.kind == "table":
        return table(block)
    return f'<p class="{escape(block.kind)}">{escape(block.text)}</p>'


def _under_headings(blocks: Iterable[Block]) -> list[tuple[str, list[Block]]]:
    """What comes before the first heading, and the legend, stand under none."""
    groups: list[tuple[str, list[Block]]] = [("", [])]
    for block in blocks:
        if block.kind in ("heading", "legend"):
            groups.append((block.text if block.kind == "heading" else "", []))
        if block.kind not in ("title", "heading"):
            groups[-1][1].append(block)
    return groups


def findings(blocks: Iterable[Block]) -> str:
    """The verdicts and cautions."""
    parts = []
    for heading, own in _under_headings(blocks):
        if found := [_html(block) for block in own if block.kind in ("verdict", "caution")]:
            parts += [f"<h3>{escape(heading)}</h3>" * bool(heading), *found]
    return "\n".join(parts)


def details(blocks: Iterable[Block], first_tables_only: bool = False) -> str:
    """All the rest."""
    groups = _under_headings(blocks)
    is_open = sum(bool(heading) for heading, _ in groups) <= MAX_OPEN_HEADINGS + 1
    parts = []
    for heading, own in groups:
        if first_tables_only:
            own = [block for block in own if block.kind == "table"][:2]
        body = "\n".join(_html(block) for block in own if block.kind not in ("verdict", "caution"))
        summary = f"<details{' open' * is_open}><summary>{escape(heading)}</summary>"
        parts.append(f"{summary}{body}</details>" if heading and body else body)
    return "\n".join(filter(None, parts))
