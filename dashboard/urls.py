"""The address of each view."""

from urllib.parse import parse_qsl, urlencode

COMMITS = "/"
COMPARISON = "/compare"


class Query(dict[str, str]):
    """The values after the `?`. Anyone can edit them, so a page takes what it understands and ignores the rest."""

    def __init__(self, search: str) -> None:
        super().__init__(parse_qsl(search.removeprefix("?")))

    def number(self, key: str) -> int | None:
        text = self.get(key, "")
        return int(text) if text.isdecimal() and len(text) < 10 else None


def link(path: str, **values: object) -> str:
    query = urlencode({key: value for key, value in values.items() if value is not None})
    return f"{path}?{query}" if query else path
