"""A dendrogram in box-drawing characters."""

from itertools import accumulate

from rich.cells import cell_len, set_cell_size

from rankwise.reports.labels import wrap
from rankwise.reports.tree import Tree
from rankwise.wording import counted

CUT = "┊"
_LEFT, _RIGHT, _UP, _DOWN = 1, 2, 4, 8
_GLYPHS = " ───│┘└┴│┐┌┬│┤├┼"  # Indexed by the sides on which a line leaves the cell.


def tree_lines(tree: Tree, labels: list[str], width: int) -> list[str]:
    """A leaf a line, then the axis. Each branch runs on along the line of its top leaf."""
    margin = min(max(map(cell_len, labels)), width * 2 // 5)
    names = [wrap(labels[leaf], margin) for leaf in tree.order]
    rows = dict(zip(tree.order, accumulate(map(len, names), initial=0), strict=False))
    beside = [line for name in names for line in name]
    span = min(width - margin - 1, 53)
    cut = _column(1 - tree.threshold, tree, span)
    grid = _branches(tree, rows, len(beside), span, cut)
    drawn = ["".join(CUT if x == cut else _GLYPHS[sides] for x, sides in enumerate(row)) for row in grid]
    lines = [f"{set_cell_size(name, margin)} {row}" for name, row in zip(beside, drawn, strict=True)]
    legend = f"{CUT} cut at degree {tree.threshold:g}: {counted(len(tree.classes), 'class')}"
    return [*lines, " " * (margin + 1) + _axis(tree, span), legend]


def _column(height: float, tree: Tree, span: int) -> int:
    """The text column of a height. One stays free at either end, for merges beyond a cut there."""
    return 2 + round(min(max(height / tree.max_height, 0), 1) * (span - 4))


def _branches(tree: Tree, rows: dict[int, int], n_rows: int, span: int, cut: int) -> list[list[int]]:
    grid = [[0] * span for _ in range(n_rows)]
    nodes = [(rows[leaf], 0) for leaf in range(len(rows))]
    for first, second, height in tree.merges:
        # Rounding to a column must not carry a merge across the cut.
        column = _column(height, tree, span)
        column = min(column - 1, cut - 1) if tree.holds(1 - height) else max(column, cut + 1)
        upper, lower = nodes[first], nodes[second]
        for row, start in (upper, lower):
            for x in range(start, column):
                grid[row][x] |= _RIGHT
                grid[row][x + 1] |= _LEFT
        for row in range(upper[0], lower[0]):
            grid[row][column] |= _DOWN
            grid[row + 1][column] |= _UP
        nodes.append((upper[0], column))
    return grid


def _axis(tree: Tree, span: int) -> str:
    line = " 1"
    for height in (tree.max_height / 2, tree.max_height):
        label = f"{1 - height:g}"
        line = line.ljust(min(_column(height, tree, span) - len(label) // 2, span - len(label))) + label
    return line
