"""Every command: what it is for, its request, and what runs it. Nothing that is named here loads until it is needed."""

from typing import NamedTuple


class Command(NamedTuple):
    """A command, or with only a summary, a group of them."""

    summary: str
    request: str = ""
    """Its module and class, under `regulars.requests`."""
    run: str = ""
    """A function of the request, under `regulars`. It returns something `Shown`, or None if it has nothing to add."""
    json: bool = True


COMMANDS = {
    "open": Command("Do the whole job in a browser.", "shop:OpenRequest", "app.run:open_app", json=False),
    "demo": Command("Simulate a pizza chain and build it.", "shop:DemoRequest", "api.demo:demo"),
    "inspect": Command(
        "Show how an export is read, from gross to net.", "orders:InspectRequest", "api.inspect:inspect"
    ),
    "build": Command(
        "Add orders to a shop, and build its forecasts, offers and report.", "orders:BuildRequest", "api.build:build"
    ),
    "imports": Command(
        "Show what a shop's history covers, or take the last import back.",
        "orders:ImportsRequest",
        "api.imports:imports",
    ),
    "changes": Command("What changed in a month, and why.", "sales:ChangesRequest", "api.sales:changes"),
    "worth": Command("What a new customer is worth, and when they pay back.", "sales:WorthRequest", "api.sales:worth"),
    "places": Command("How stores, channels and countries differ.", "sales:PlacesRequest", "api.sales:places"),
    "forecasts": Command(
        "The next months' sales, and whether earlier forecasts came true.", "sales:ShopRequest", "api.sales:forecasts"
    ),
    "products": Command(
        "What is rising, falling, earning and selling together.", "sales:ShopRequest", "api.sales:products"
    ),
    "hours": Command("Orders by weekday and hour.", "sales:ShopRequest", "api.sales:hours"),
    "customer": Command(
        "One customer's orders, scores, consent and mailings.", "sales:CustomerRequest", "api.customer:customer"
    ),
    "recommend": Command("What to offer a customer or a cart.", "shop:RecommendRequest", "cli.recommend:recommend"),
    "due": Command("Who is due to reorder what.", "shop:DueRequest", "api.due:due"),
    "repeat": Command("Which new buyers will come back.", "repeat:RepeatRequest", "api.repeat:predict_repeat"),
    "uplift": Command("Learn from a past campaign whom to mail."),
    "uplift fit": Command(
        "Fit a model of whose buying a mailing changes, and say whether to trust it.",
        "tables:FitUpliftRequest",
        "api.uplift:fit_uplift",
    ),
    "uplift score": Command(
        "Add an uplift column to a list of people.", "tables:ScoreUpliftRequest", "cli.written:score_uplift"
    ),
    "compare": Command("Analyse an A/B test.", "tables:CompareRequest", "api.compare:compare"),
    "power": Command("How many people a test needs.", "tables:PowerRequest", "api.compare:power"),
    "campaign": Command("Plan a mailing with a holdout, then measure it."),
    "campaign plan": Command(
        "Choose an audience, hold some out at random, and write the list.",
        "campaigns:PlanRequest",
        "api.campaign:plan_campaign",
    ),
    "campaign measure": Command(
        "Say whether a campaign worked, from the history or a newer export.",
        "campaigns:MeasureRequest",
        "api.campaign:measure_campaign",
    ),
    "campaign list": Command(
        "Show every campaign and how it stands.", "campaigns:CampaignsRequest", "api.campaign:list_campaigns"
    ),
    "campaign mark": Command(
        "Say that a campaign was sent on another day, or not at all.",
        "campaigns:MarkRequest",
        "api.campaign:mark_campaign",
    ),
    "campaign close": Command(
        "Give a campaign up, so that other lists may take its people.",
        "campaigns:CloseRequest",
        "api.campaign:close_campaign",
    ),
    "week": Command(
        "Give each customer the one message that pays best this week, or none.", "week:WeekRequest", "api.week:week"
    ),
    "scores": Command("Write everyone's scores for a mail tool.", "run:ScoresRequest", "api.scores:scores"),
    "run": Command("Fetch new orders, build, plan the week and push: for cron.", "run:RunRequest", "api.run:run"),
    "serve": Command(
        "Serve offers over HTTP, with a kiosk and live tests.", "shop:ServeRequest", "service.run:serve", json=False
    ),
    "erase": Command("Remove a customer for good.", "shop:EraseRequest", "api.erase:erase"),
    "backup": Command("Write all that a shop keeps to one file.", "shop:BackupRequest", "api.backup:backup"),
    "restore": Command(
        "Bring a shop, or its lost ledger, back from a backup.", "shop:RestoreRequest", "api.backup:restore"
    ),
    "accept-ledger": Command(
        "Go on with a new or unfamiliar ledger, when the shop's own is lost.",
        "shop:AcceptLedgerRequest",
        "api.backup:accept_ledger",
    ),
    "write-customers": Command(
        "Write the customer table to PostgreSQL or SQLite.", "shop:WriteCustomersRequest", "cli.written:write_customers"
    ),
    "completion": Command("Print the script that completes commands in your shell."),
}
