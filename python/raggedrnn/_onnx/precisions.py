"""The precision that each recurrent node of a model is to have."""

from collections.abc import Collection, Mapping

from raggedrnn import _options

OTHERS = "*"


class Precisions:
    """From one precision for all nodes, or from one for each name and "*" for the others."""

    def __init__(self, given: str | Mapping[str, str] | None) -> None:
        given = {} if given is None else given
        self._by_name = dict(given) if isinstance(given, Mapping) else {OTHERS: given}
        for name, precision in self._by_name.items():
            label = f"precision[{name!r}]" if isinstance(given, Mapping) else "precision"
            _options.precision(precision, label)

    def of(self, name: str, default: str = "f32") -> str:
        return self._by_name.get(name, self._by_name.get(OTHERS, default))

    def asks_for(self, name: str) -> bool:
        """f32 as the precision of all nodes is only the default."""
        return name in self._by_name or self.of(name) != "f32"

    def check_names(self, nodes: Collection[str]) -> None:
        if unknown := [name for name in self._by_name if name != OTHERS and name not in nodes]:
            known = ", ".join(map(repr, nodes)) or "none"
            raise ValueError(
                f"precision: expected {OTHERS!r} or a recurrent node's name, got {unknown[0]!r}; "
                f"the model has {known}"
            )
