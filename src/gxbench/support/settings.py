"""The base of everything that carries hyperparameters."""

from numbers import Integral
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict


def _as_int(value: object) -> object:
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else value


Whole = Annotated[int, BeforeValidator(_as_int)]  # NumPy's integers too


class Settings(BaseModel):
    """Immutable, and checked on construction: no unknown keys, no coerced types, no NaN."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Method(Settings):
    """An explainer or an attack."""

    @property
    def name(self) -> str:
        """A built-in method goes by its file's name, any other by its class's."""
        package, _, file = type(self).__module__.rpartition(".")
        return (
            file.replace("_", "-")
            if package in ("gxbench.explainers", "gxbench.attacks")
            else type(self).__name__
        )
