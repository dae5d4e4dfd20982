"""The base of every settings model and request: one model serves Python, TOML, the command line and HTTP."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, ValidationError

from regulars.core.documented import Documented
from regulars.core.errors import InputError

S = TypeVar("S", bound="Settings")


@dataclass(frozen=True)
class Flag:
    """Says, in a field's `Annotated`, how the command line differs from an optional `--field-name VALUE`."""

    names: str = ""
    """Its spellings, such as `-n --n`. `FILE` is a positional argument, and `FILES...` is any number of them."""
    form: str | None = None
    """What its value looks like, such as `ROLE=COLUMN`."""
    required: bool = False
    hidden: bool = False
    """The command line does not have it."""


def flag_of(keyword: str) -> str:
    """A keyword as the command line spells it, unless its `Flag` says otherwise."""
    return f"--{keyword.replace('_', '-')}"


def _as_texts(values: Any) -> list[str]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return [str(value) for value in (values if several else [values])]


def _known_zone(name: str) -> str:
    from zoneinfo import available_timezones

    zones = {zone.casefold(): zone for zone in available_timezones() - {"Factory", "localtime"}}
    if zone := zones.get(wanted := name.strip().casefold().replace(" ", "_")):
        return zone
    near = [zone for zone in sorted(zones) if zone.endswith(f"/{wanted}")] or get_close_matches(wanted, zones, 1)
    raise ValueError(f"name a time zone such as {zones[near[0]] if near else 'Europe/Paris'}")


ZoneName = Annotated[str, AfterValidator(cache(_known_zone))]
"""A name in the IANA time zone database."""
AS_TEXT = BeforeValidator(str)
"""Lets a text be given as a number or a truth value."""
ONE_OR_SEVERAL = BeforeValidator(_as_texts)
"""Lets a list of texts be given as one value, and its values as numbers."""


class Settings(Documented):
    """Typed, immutable settings that refuse unknown names. A field's docstring is its help."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any], where: str = "the settings", spell: Callable[[str], str] = str) -> Self:
        """Validate what a user wrote. A mistake raises an `InputError` whose `setting` is the first at fault.

        Args:
            values: Each setting's name and value.
            where: Where the user wrote them, for the message.
            spell: Gives a setting's name as the user wrote it, such as a flag.
        """
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = error.errors()
        setting = next((str(name) for name in faults[0]["loc"]), None)
        if isinstance(worded := faults[0].get("ctx", {}).get("error"), InputError):
            raise InputError(*worded.args, setting=worded.setting or setting)
        raise InputError(f"Correct {where}: {'; '.join(cls._word(f, spell) for f in faults)}.", setting=setting)

    @classmethod
    def _word(cls, fault: Mapping[str, Any], spell: Callable[[str], str]) -> str:
        """One of Pydantic's faults. Only a known setting's own value is shown, since another may hold a password."""
        first, *inner = fault["loc"] or ["value"]
        name = ".".join([spell(str(first)), *(part for part in inner if isinstance(part, str))])
        if fault["type"] == "missing":
            return f"{name} is required"
        if fault["type"] == "extra_forbidden":
            near = [] if inner else get_close_matches(first, cls.model_fields, 1)
            return f"{name} is not known" + "".join(f" (did you mean {spell(other)}?)" for other in near)
        return f"{name} = {fault['input']!r:.80}: {fault['msg'].removeprefix('Value error, ')}"

    def changed(self, **changes: Any) -> Self:
        """A copy with each change that is not None, as flags override saved settings."""
        given = {name: value for name, value in changes.items() if value is not None}
        return self.checked(self.model_dump(exclude_unset=True) | given)

    def narrowed(self, model: type[S]) -> S:
        """Those of the settings given here that another model has, as that model."""
        return model.checked({name: getattr(self, name) for name in self.model_fields_set & model.model_fields.keys()})
