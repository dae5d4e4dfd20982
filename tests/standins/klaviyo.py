"""Klaviyo's profiles, lists and bulk imports. It knows no call that changes consent."""

import json
import re
from collections import defaultdict
from urllib.parse import urlencode

from standins.server import Reply, StandIn

TIME = "2024-01-01T00:00:00+00:00"
JOBS = "/api/profile-bulk-import-jobs"


def error(status, words, **headers):
    return Reply({"errors": [{"id": "e", "code": "error", "title": "Error", "detail": words}]}, status, headers)


class KlaviyoStandIn(StandIn):
    """`joins` has a list's name, an address and its properties for each time that someone entered a list."""

    name = "klaviyo"
    secrets = {"REGULARS_KLAVIYO_KEY": "pk_not_a_real_key"}
    page = 100
    imports_unset = False
    """Klaviyo's guide says that an import ignores a null, and does not say whether it heeds `unset`."""

    def __init__(self, shop):
        super().__init__(shop)
        self.profiles, self.names, self.members, self.jobs = {}, {}, defaultdict(set), {}
        self.joins, self.rejected, self.key = [], set(), self.secrets["REGULARS_KLAVIYO_KEY"]

    def enrol(self, email, consent="SUBSCRIBED", suppression=None, **properties):
        one = self.id_of(email) or f"P{len(self.profiles):05}"
        reasons = [{"reason": suppression, "timestamp": TIME}] * bool(suppression)
        marketing = {"can_receive_email_marketing": not reasons, "consent": consent, "suppression": reasons}
        properties = self.profiles.get(one, {}).get("properties", {}) | properties
        subscriptions = {"email": {"marketing": marketing}}
        self.profiles[one] = {"email": email, "properties": properties, "subscriptions": subscriptions}
        return one

    def id_of(self, email):
        return next((one for one, facts in self.profiles.items() if facts["email"] == email), None)

    def properties(self, email):
        return self.profiles[self.id_of(email)]["properties"]

    def listed(self):
        """The addresses in each list, by its name."""
        return {name: {self.profiles[p]["email"] for p in self.members[one]} for one, name in self.names.items()}

    def writes(self):
        return [request for request, _ in self.log if request.method != "GET"]

    def answer(self, request):
        if request.headers["Authorization"] != f"Klaviyo-API-Key {self.key}":
            return error(401, f"Incorrect authentication credentials: {request.headers['Authorization']}")
        routes = {
            "GET /api/profiles": self._profiles,
            r"(?:GET|PATCH) /api/profiles/(\w+)": self._profile,
            "GET /api/lists": self._lists,
            "POST /api/lists": self._make_list,
            r"GET /api/lists/(\w+)/profiles": self._members,
            r"(?:POST|DELETE) /api/lists/(\w+)/relationships/profiles": self._change,
            f"POST {JOBS}": self._start,
            rf"GET {JOBS}/(\w+)": self._poll,
            rf"GET {JOBS}/(\w+)/import-errors": lambda request, job: self._page(request, self.jobs[job]["errors"], 100),
        }
        for pattern, route in routes.items():
            if found := re.fullmatch(pattern, f"{request.method} {request.path}"):
                return route(request, *found.groups())
        return error(404, "Not found")

    def _resource(self, kind, one, attributes):
        return {"type": kind, "id": one, "attributes": attributes, "links": {"self": f"{self.url}/api/{kind}s/{one}"}}

    def _page(self, request, rows, most):
        if (size := int(request.query.get("page[size]", min(most, 20)))) > most:
            return error(400, "Page size is too large")
        start = int(request.query.get("page[cursor]", 0))
        end, here = start + min(size, self.page), f"{self.url}{request.path}"
        following = f"{here}?{urlencode(request.query | {'page[cursor]': end})}" if end < len(rows) else None
        return Reply({"data": rows[start:end], "links": {"self": here, "next": following}})

    def _profiles(self, request):
        fields = request.query.get("fields[profile]", "email,properties,subscriptions").split(",")
        fields = [f for f in fields if f != "subscriptions" or f in request.query.get("additional-fields[profile]", "")]
        rows = [self._resource("profile", one, {f: facts[f] for f in fields}) for one, facts in self.profiles.items()]
        return self._page(request, rows, 100)

    def _profile(self, request, one):
        if one not in self.profiles:
            return error(404, "No such profile")
        if request.method == "PATCH":
            self._apply(request.body["data"], unset=True)
        return Reply({"data": self._resource("profile", one, {"properties": self.profiles[one]["properties"]})})

    def _apply(self, row, unset):
        facts, given = self.profiles[row["id"]], row["attributes"].get("properties", {})
        gone = row["meta"]["patch_properties"]["unset"] if unset and "meta" in row else ()
        merged = facts["properties"] | {name: value for name, value in given.items() if value is not None}
        facts["properties"] = {name: value for name, value in merged.items() if name not in gone}

    def _lists(self, request):
        return self._page(request, [self._resource("list", one, {"name": n}) for one, n in self.names.items()], 10)

    def _make_list(self, request):
        self.names[one := f"L{len(self.names)}"] = request.body["data"]["attributes"]["name"]
        return Reply({"data": self._resource("list", one, {"name": self.names[one]})}, 201)

    def _members(self, request, one):
        facts = {p: {"email": self.profiles[p]["email"], "joined_group_at": TIME} for p in sorted(self.members[one])}
        return self._page(request, [self._resource("profile", p, own) for p, own in facts.items()], 100)

    def _change(self, request, one):
        ids = {row["id"] for row in request.body["data"]}
        if not 0 < len(ids) <= 1000 or ids - self.profiles.keys():
            return error(400, "Give from 1 to 1000 profiles that exist")
        if request.method == "DELETE":
            self.members[one] -= ids
        else:
            joining = (self.profiles[p] for p in sorted(ids - self.members[one]))
            self.joins += [(self.names[one], facts["email"], dict(facts["properties"])) for facts in joining]
            self.members[one] |= ids
        return Reply(b"", 204)

    def _start(self, request):
        rows = request.body["data"]["attributes"]["profiles"]["data"]
        if not 0 < len(rows) <= 10_000 or len(json.dumps(request.body)) > 5_000_000:
            return error(400, "Give up to 10,000 profiles and 5 MB")
        self.jobs[job := f"J{len(self.jobs)}"] = {"rows": rows, "status": "queued", "errors": []}
        return Reply(self._job(job), 202)

    def _poll(self, _, job):
        """An import takes effect only when it has been asked about twice."""
        state = self.jobs[job]
        for place, row in enumerate(state["rows"] if state["status"] == "processing" else ()):
            facts = self.profiles[row["id"]]
            if facts["email"] in self.rejected:
                source = {"pointer": f"/data/attributes/profiles/data/{place}"}
                fault = {"code": "invalid", "title": "Invalid", "detail": facts["email"], "source": source}
                state["errors"].append({"type": "import-error", "id": f"E{place}", "attributes": fault})
            else:
                self._apply(row, self.imports_unset)
        state["status"] = {"queued": "processing", "processing": "complete"}.get(state["status"], state["status"])
        return Reply(self._job(job))

    def _job(self, job):
        state = self.jobs[job]
        counts = {"total_count": len(state["rows"]), "failed_count": len(state["errors"])}
        facts = {"status": state["status"], "created_at": TIME, **counts}
        return {"data": self._resource("profile-bulk-import-job", job, facts)}
