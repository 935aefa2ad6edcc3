"""What each column of a table is for."""

from dataclasses import dataclass, field

Named = dict[str | None, list[str]]  # columns by role


@dataclass
class Roles:
    ids: list[str] = field(default_factory=list)
    group: str | None = None
    time: list[str] = field(default_factory=list)
    label: str | None = None
    variable: str | None = None
    split: str | None = None
    values: list[str] = field(default_factory=list)
    wide: bool = False

    @property
    def keys(self) -> list[str]:
        """The columns that together tell series apart."""
        return [name for name in dict.fromkeys([self.split, self.group, *self.ids]) if name]

    @property
    def used(self) -> set[str | None]:
        return {*self.keys, *self.time, self.label, self.variable, *self.values}

    def described(self) -> dict[str, str]:
        found: dict[str, list] = {"id": self.ids, "group": [self.group], "time": self.time, "label": [self.label]}
        found |= {"variable": [self.variable], "split": [self.split]}
        return {role: ", ".join(map(str, names)) for role, names in found.items() if any(names)}


def first_of(*choices: list) -> str | None:
    return next((name for names in choices for name in names if name), None)
