"""The base of every settings model: one model serves Python, TOML, the command line and HTTP."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from regulars.core.errors import InputError


class Settings(BaseModel):
    """Typed, immutable settings that refuse unknown names."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any], where: str = "the settings") -> Self:
        """Validate what a user wrote, turning a mistake into an `InputError` that names it."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'value'} = {fault['input']!r:.80}: {fault['msg']}"
                for fault in error.errors()
            )
            raise InputError(f"Correct {where}: {'; '.join(faults)}.") from None

    def changed(self, **changes: Any) -> Self:
        """A copy with each change that is not None, as flags override saved settings."""
        given = {name: value for name, value in changes.items() if value is not None}
        return self.checked(self.model_dump(exclude_unset=True) | given)
