"""Whom to mail: learn from a randomised campaign whose buying a mailing changes."""

from regulars.uplift.fitting import fit
from regulars.uplift.model import UpliftModel
from regulars.uplift.result import Uplift
from regulars.uplift.settings import UpliftSettings

__all__ = ["Uplift", "UpliftModel", "UpliftSettings", "fit"]
