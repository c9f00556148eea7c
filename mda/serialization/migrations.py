"""Upgrades of stored nodes from earlier formats. Only stored names appear here."""

from mda.serialization.schema import Node

FORMAT = 6

#: For each earlier format and stored class, the entries that make a node of the next format.
_UPGRADES: dict[int, dict[str, Node]] = {
    1: {
        "Columns": {"type": "ColumnRange"},
        "Features": {"type": "WeightedTerms"},
        "Normalize": {"scale": None},
        "Model": {"coverage": 0.0, "usual": None},
    },
    2: {"Model": {"sharpness": None, "quick": None, "margin": 0.0}},
    5: {
        "Model": {"target_statistics": None, "adapt_arguments": []},
        "WeightedTerms": {"decodes_entities": False, "text_count": 1},
        "Embedding": {"decodes_entities": False},
        "InputColumn": {"length": 0, "is_nullable": False},
    },
}


def migrate_node(node: Node, version: int) -> Node:
    """Upgrade one node, but not its children, from format `version` to `FORMAT`."""
    for step in range(version, FORMAT):
        node = node | _UPGRADES.get(step, {}).get(node["type"], {})
        if step == 4:
            node = _upgrade_format_4(node)
    return node


def _upgrade_format_4(node: Node) -> Node:
    match node["type"]:
        case "Model":
            return {"schema" if name == "layout" else name: value for name, value in node.items()}
        case "Embedding":
            return {"version": 1} | node
        case "Layout":
            return {
                "type": "InputSchema",
                "columns": _convert_layout_columns(node),
                "width": node["width"],
                "is_svmlight": node["kind"] == "svmlight",
            }
    return node


def _convert_layout_columns(layout: Node) -> list[Node]:
    names = layout["features"]
    if layout["kind"] == "text":
        kind, names = "text", [layout["text"]]
    elif len(names) == layout["width"]:
        kind = "numeric"
    else:
        kind = {"columns": "vector", "svmlight": "term_counts"}[layout["kind"]]
    return [{"type": "InputColumn", "kind": kind, "name": name} for name in names or [""]]
