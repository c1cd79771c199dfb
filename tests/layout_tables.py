"""The tables of observations on the games' pages. Kinds that are much alike share one."""

import difflib
import re

import rally_env

TABLE = re.compile(r"^\| feature \| (.*) \| range \| meaning \|\n(?:\|.*\n)+", re.MULTILINE)
EXTENDS = {"local": "relative"}
"""A kind that begins with all of another. Its table has only what it adds."""


def rows_of(game, kind):
    """From each row's block, feature, range and meaning to its index, or to a block's copies × size."""
    rows = {}
    for line in rally_env.variant(game, observation=kind).layout.markdown().splitlines()[2:]:
        title, feature, index, bounds, meaning = (cell.strip() for cell in line.split("|")[1:-1])
        if title:
            block, _, copies = title.partition(" × ")
            rows[block, f"**{block}**", "", ""] = copies.replace(", every ", " × ")
        rows[block, feature, "" if bounds == "0 to 1" else bounds, meaning] = index
    inherited = rows_of(game, EXTENDS[kind]) if kind in EXTENDS else {}
    return {row: index for row, index in rows.items() if row not in inherited}


def table(game, kinds):
    """With a column of indices for each of one or two kinds."""
    columns = [rows_of(game, kind) for kind in kinds]
    first, last, merged = list(columns[0]), list(columns[-1]), {}
    for _, *ends in difflib.SequenceMatcher(None, first, last, autojunk=False).get_opcodes():
        merged |= dict.fromkeys(first[slice(*ends[:2])] + last[slice(*ends[2:])])
    head = ["feature", *(f"`{kind}`" for kind in kinds), "range", "meaning"]
    body = [[row[1], *(column.get(row, "") for column in columns), *row[2:]] for row in merged]
    lines = ["|" + "".join(f" {cell} |" if cell else " |" for cell in cells) for cells in (head, *body)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:], ""])
