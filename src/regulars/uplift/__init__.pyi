from .fitting import fit as fit
from .model import UpliftModel as UpliftModel
from .result import Uplift as Uplift
from .settings import UpliftSettings as UpliftSettings
