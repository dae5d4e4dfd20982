"""The sentences for a result's `why` and `caveats`. The ledger keeps only their names."""

_CLEARLY = "than the holdout, by more than chance explains."
REASONS = {
    "profit rose": f"Those mailed brought more profit {_CLEARLY}",
    "profit fell": f"Those mailed brought less profit {_CLEARLY}",
    "spend rose": f"Those mailed brought more spend {_CLEARLY}",
    "spend fell": f"Those mailed brought less spend {_CLEARLY}",
    "orders rose": f"Those mailed ordered more {_CLEARLY}",
    "orders fell": f"Those mailed ordered less {_CLEARLY}",
    "cost more than it brought": "The mailing cost more than it brought in.",
    "profit unclear": "Those mailed bought more than the holdout, but it is not clear that this made a profit.",
    "needs margin": "Those mailed bought more, but at lower prices. Whether that paid depends on the margin.",
    "chance": "The gap between those mailed and the holdout could be chance.",
    "no orders": "Nobody in either arm has ordered.",
    "not over": "The window is not over: it ends on {end}, and {seen} of its {days} days are in.",
    "gap": "The orders from {gap.first} to {gap.last} are missing, so only {seen} of its {days} days are in. Add them "
    "or, if the shop was closed, say so with “regulars imports”.",
    "fewer orders": "These orders are clearly fewer than those on which it was already measured, so some are missing.",
    "overlap": "A later campaign mailed some of its people and none of its holdout, so the gap between them is not its "
    "own doing.",
}
CAVEATS = {
    "no margin": "Profit needs the margin. Measure again with it, such as `--margin 0.4`.",
    "no cost": "Profit does not count the cost of mailing. Measure again with it per person, as --cost.",
    "discount assumed": "The orders show no discounts, so everyone mailed who ordered is taken to have had "
    "{discount:.0%} off.",
    "corrected": "{people:,} of those mailed were later drawn for {names}, which left out this campaign's holdout. "
    "They are represented by those among them who were held out of it, so the intervals are wider.",
    "can be corrected": "Measure it again to correct for that.",
}
