"""What has changed in a model's settings, as far as a retraction must allow for it.

Each such change begins a new *generation*. An example is taken back as its own generation left it.
"""

from collections.abc import Collection, Mapping

from streamnb.compiled.arrays import State


class History:
    def __init__(self, state: State | None) -> None:
        state = state or {}
        self.generation: int = state.get("generation", 0)
        self.retuned: int = state.get("retuned", 0)
        """The generation before which stamps are those of another clock."""
        self.begun: dict[str, int] = state.get("begun", {})
        """The generation in which each feature's tables were empty."""
        self.aliases: dict[str, str] = state.get("aliases", {})
        self.renamings: list[tuple[int, str, str]] = list(map(tuple, state.get("renamings", ())))
        """The generation, the former class's key, and the label that took it over."""

    def note(
        self,
        features: Collection[str],
        kept: Collection[str],
        aliases: Mapping[str, str],
        retuned: bool,
        learned: bool,
    ) -> None:
        """Note the settings that now hold. `kept` are the features whose tables carry over."""
        fresh = sorted(aliases.items() - self.aliases.items())
        if learned and (retuned or fresh or len(kept) < len(features)):
            self.generation += 1
            self.renamings += [(self.generation, key, target) for key, target in fresh]
        if retuned:
            self.retuned = self.generation
        self.begun = {n: self.begun[n] if n in kept else self.generation for n in features}
        self.aliases = dict(aliases)

    def state(self) -> State:
        return {
            "generation": self.generation,
            "retuned": self.retuned,
            "begun": dict(self.begun),
            "aliases": dict(self.aliases),
            "renamings": list(map(list, self.renamings)),
        }
