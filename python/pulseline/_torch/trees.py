"""Values within tuples, lists and dicts, as modules take and give them."""

from collections.abc import Callable, Mapping
from typing import Any


def map_leaves(change: Callable[[str, Any], Any], tree: Any, name: str = "") -> Any:
    """The tree with `change(name, leaf)` for each leaf. The items of a pair `h` are `h_0` and `h_1`."""
    if isinstance(tree, Mapping):
        return {
            key: map_leaves(change, item, f"{name}_{key}" if name else str(key)) for key, item in tree.items()
        }
    if not isinstance(tree, tuple | list):
        return change(name, tree)
    items = [map_leaves(change, item, f"{name}_{i}") for i, item in enumerate(tree)]
    if hasattr(tree, "_fields"):
        return type(tree)(*items)
    return items if isinstance(tree, list) else tuple(items)


def leaves(tree: Any, name: str = "") -> list[tuple[str, Any]]:
    found: list[tuple[str, Any]] = []
    map_leaves(lambda *leaf: found.append(leaf), tree, name)
    return found
