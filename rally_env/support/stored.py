"""The one reader of the formats that users store. Each has a version, and migrations from the older ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rally_env.support.errors import RallyError

Migration = Callable[[dict[str, Any]], dict[str, Any]]


@dataclass(frozen=True)
class StoredFormat:
    """A kind of file. To change one, append a migration, which raises its version by one.

    Args:
        name: What messages call it, such as "replay".
        version_key: The key that holds the version.
        tag: The value of the key `format`, if it has one.
        migrations: The first turns data of version 1 into data of version 2, and so on.
    """

    name: str
    version_key: str
    tag: str | None = None
    migrations: tuple[Migration, ...] = ()

    @property
    def version(self) -> int:
        """The version that this release writes."""
        return len(self.migrations) + 1

    def upgraded(self, data: object, error: type[RallyError] = RallyError) -> dict[str, Any]:
        """Data of any version so far, as data of the newest. Anything else raises `error`."""
        if not isinstance(data, dict) or (self.tag and data.get("format") != self.tag):
            lack = f'"format": "{self.tag}"' if self.tag else f'"{self.version_key}"'
            raise error(f"not a {self.name}: it lacks {lack}")
        if self.version_key not in data:
            raise error(f'not a {self.name}: it lacks "{self.version_key}"')
        versions, found = range(1, self.version + 1), data[self.version_key]
        if found not in (*versions, *map(str, versions)):  # a bot file's metadata can only be text
            newest = f"1 to {self.version}" if self.migrations else "1"
            raise error(f"a {self.name} of format version {found!s:.20}; this release reads {newest}")
        for migrate in self.migrations[int(found) - 1 :]:
            data = migrate(data)
        return data | {self.version_key: self.version}
