"""What the user has said about a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fedtrial.errors import InputError, quote
from fedtrial.tables.categories import Spelling
from fedtrial.tables.column import fold
from fedtrial.tables.table import Table
from fedtrial.text import DEFAULT_WIDTH
from fedtrial.tokens import DEFAULT_LENGTH, DEFAULT_SIZE


@dataclass(frozen=True)
class Recipe:
    """The options of `import table`, under their names on the command line."""

    label: str | None = None
    regression: bool = False
    recode: Sequence[tuple[str, str]] = ()
    client: str | None = None
    split: str | None = None
    group: Sequence[str] = ()
    text: Sequence[str] = ()
    categorical: Sequence[str] = ()
    keep: Sequence[str] = ()
    drop: Sequence[str] = ()
    drop_incomplete: bool = False
    scale: str = "all"
    test_share: float = 0.2
    seed: int = 0
    decimal: str | None = None
    text_features: int = DEFAULT_WIDTH
    sequence: str | None = None
    tokens: str = "characters"
    length: int = DEFAULT_LENGTH
    vocabulary: int = DEFAULT_SIZE
    declared: Spelling = Spelling.WORDS_AS_WRITTEN  # how --categorical tells values apart

    def folded(self) -> "Recipe":
        def one(name: str | None) -> str | None:
            return None if name is None else fold(name)

        return replace(
            self,
            label=one(self.label),
            client=one(self.client),
            split=one(self.split),
            sequence=one(self.sequence),
            group=[*map(fold, self.group)],
            text=[*map(fold, self.text)],
            categorical=[*map(fold, self.categorical)],
            keep=[*map(fold, self.keep)],
            drop=[*map(fold, self.drop)],
        )

    def spelling(self, name: str) -> Spelling:
        return self.declared if name in self.categorical else Spelling.LOOSE

    def inputs(self, table: Table) -> list[str]:
        """The columns that become features, unless a sequence takes their place."""
        unused = {"", self.label, self.client, self.split, *self.drop}
        kept = {*self.keep, *self.text} if self.keep else set(table.names)
        return [] if self.sequence else [x for x in table.names if x in kept and x not in unused]

    def check(self, table: Table) -> None:
        roles: dict[str, Sequence[str | None]] = {
            "--label": [self.label],
            "--client": [self.client],
            "--split": [self.split],
            "--sequence": [self.sequence],
            "--text": self.text,
            "--drop": self.drop,
        }
        taken: dict[str, str] = {}
        for flag, names in roles.items():
            for name in names:
                if name is not None and taken.setdefault(name, flag) != flag:
                    raise InputError(
                        f"column {quote(name)} is named in both {taken[name]} and {flag}"
                    )
        for name in (*taken, *self.group, *self.categorical, *self.keep):
            table.require(name)
        if self.scale == "client" and self.client is None:
            raise InputError("--scale client needs --client, or one file for each client")
        if self.sequence and (self.keep or self.text):
            raise InputError("--sequence is the only input, so it goes without --keep and --text")
        if self.recode and self.regression:
            raise InputError("--recode is for classes, so it goes without --regression")
