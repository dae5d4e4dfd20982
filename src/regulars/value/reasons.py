"""Why a customer's forecast is above or below the typical customer's, in plain words."""

from typing import Self

import numpy as np
import polars as pl

from regulars.core.record import Record
from regulars.value.btyd import BtydForecast
from regulars.value.corrections import FREQUENCY, RECENCY, RETURNS, SEASON, SIZE, TREND
from regulars.value.forecaster import Forecast
from regulars.value.interpurchase import SHORTEST_SILENCE, SLIPPING

WORDS = {
    FREQUENCY: ("Orders less often than most", "Orders more often than most"),
    SIZE: ("Places small orders", "Places large orders"),
    RECENCY: ("Has been away a long time", "Ordered recently"),
    TREND: ("Has been buying less lately", "Has been buying more lately"),
    SEASON: ("Bought little at this time last year", "Bought well at this time last year"),
    RETURNS: ("Had orders refunded", "Keeps what they order"),
}
"""For each reason: the words when it lowers the forecast, and when it raises it."""
ONCE, JUST_JOINED, TYPICAL, AS_BEFORE = (
    "Has ordered only once",
    "Joined recently",
    "Is like the typical customer",
    "Is expected to repeat last period",
)
AWAY = WORDS[RECENCY][0]
TEXTS = [*(words for reason in sorted(WORDS) for words in WORDS[reason]), ONCE, JUST_JOINED, TYPICAL, AS_BEFORE]
REASON = pl.Enum(TEXTS)
SMALLEST = np.log(1.1)  # a smaller effect is not worth a mention


def _logs(btyd: BtydForecast) -> np.ndarray:
    """The base's forecast as a sum: a row each for frequency, size, recency and refunds."""
    stats = btyd.stats
    kept = (stats.spend + btyd.size) / (stats.refunded + stats.spend + btyd.size)
    size = np.minimum(btyd.size / kept, np.maximum(btyd.size, btyd.usual_size))  # had nothing been refunded
    return np.log(np.array([btyd.rate, size, btyd.alive, btyd.size / size], np.float32) + 1e-20)


class Reasons(Record):
    """The typical customer: the median of each of the base's terms, and of the silence."""

    typical: np.ndarray
    silence: float

    @classmethod
    def fit(cls, btyd: BtydForecast) -> Self:
        """Find the middle of these customers."""
        return cls(typical=np.median(_logs(btyd), axis=1), silence=np.median(btyd.stats.silence))

    def columns(self, forecast: Forecast, stage: np.ndarray) -> list[pl.Series]:
        """`reason_1` and `reason_2`: the two largest effects on each customer's forecast."""
        stats, own = forecast.btyd.stats, _logs(forecast.btyd) - self.typical[:, None]
        parts = (
            np.zeros((len(WORDS), len(stats.count)), np.float32) if forecast.parts is None else forecast.parts.copy()
        )
        parts[[FREQUENCY, SIZE, RECENCY, RETURNS]] += own
        parts[:2] *= parts[:2] * own[:2] > 0  # a reason is given only where it is true of the customer
        recent = (stats.silence <= self.silence) & (stage < SLIPPING)
        parts[RECENCY] *= np.where(parts[RECENCY] > 0, recent, (own[2] < 0) & (stats.silence > SHORTEST_SILENCE))
        sizes, everyone, columns = np.abs(parts), np.arange(parts.shape[1]), []
        for name, otherwise in (("reason_1", TEXTS.index(TYPICAL)), ("reason_2", len(TEXTS))):
            reason = sizes.argmax(0)
            raises = parts[reason, everyone] > 0
            code = np.where((reason == FREQUENCY) & (stats.count == 1), TEXTS.index(ONCE), 2 * reason) + raises
            code = np.where(sizes[reason, everyone] > SMALLEST, code, otherwise)
            columns.append(pl.Series(name, [*TEXTS, None], REASON).gather(code))
            sizes[reason, everyone] = 0
        return columns
