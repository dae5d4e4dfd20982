from .estimators import BGNBD as BGNBD
from .estimators import GammaGamma as GammaGamma
from .estimators import ParetoNBD as ParetoNBD
from .summary import summarise as summarise
