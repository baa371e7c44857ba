"""Defines the column types that withhold their values from outsiders, whatever query reads them."""

from typing import Any

from sqlalchemy import JSON, Dialect, Text, TypeDecorator

from .audience import outsiders
from .causes import WITHHELD, classify_log


class _Withheld(TypeDecorator[Any]):
    """A column of which outsiders get what `withhold` leaves."""

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return self.withhold(value) if value and outsiders() else value

    def withhold(self, value: Any) -> Any:
        return None


class CompilerText(_Withheld):
    """A message from a compiler or a build."""

    impl, cache_ok = Text, True

    def withhold(self, value: str) -> str:
        return classify_log(value)


class CompilerWarnings(_Withheld):
    """Lines that each name some shaders, and then quote their warning."""

    impl, cache_ok = Text, True

    def withhold(self, value: str) -> str:
        shaders = dict.fromkeys(line.partition(": ")[0] for line in value.split("\n"))
        return "\n".join(f"{names}: there was a warning{WITHHELD}." for names in shaders)


class CompilerVersion(_Withheld):
    """What a compiler calls itself, which a patch can make anything."""

    impl, cache_ok = Text, True


class HeadedText(_Withheld):
    """A line of ours, followed by a compiler's."""

    impl, cache_ok = Text, True

    def withhold(self, value: str) -> str:
        return value.partition("\n")[0]


class Causes(_Withheld):
    """A regression's causes. They are counts, except that a broken commit has its error."""

    impl, cache_ok = JSON, True

    def withhold(self, value: dict[str, str]) -> dict[str, str]:
        return {rule: classify_log(cause) if rule == "broken" else cause for rule, cause in value.items()}


class ReviewOutline(_Withheld):
    """A review's outline, in which a patch whose compiler does not start has its message."""

    impl, cache_ok = JSON, True

    def withhold(self, value: dict[str, Any]) -> dict[str, Any]:
        for patch in value["series"]["patches"]:
            if (patch.get("problem") or "").startswith(("does not build", "builds, but")) and not patch.get(
                "saw_no_shader"
            ):
                patch["problem"] = classify_log(patch["problem"])
        return value
