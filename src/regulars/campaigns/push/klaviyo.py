"""Klaviyo's API. No call here subscribes anyone, lifts a suppression or makes a profile."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from regulars.ingest.connectors.client import Answer, Client, RemoteError, detail
from regulars.ingest.connectors.keys import Secrets
from regulars.ingest.connectors.settings import KlaviyoSettings

KEY, REVISION, MEDIA = "REGULARS_KLAVIYO_KEY", "2026-10-15", "application/vnd.api+json"
PAGE, LIST_CALL, JOB_PROFILES, JOB_BYTES = 100, 1000, 10_000, 4_500_000
PATIENCE = 1800
"""The seconds for which one import is waited for."""
_JOBS = "/profile-bulk-import-jobs"


class Profile(NamedTuple):
    """A person as Klaviyo has them."""

    id: str
    email: str | None
    consent: bool | None
    """True if subscribed and not suppressed, False if unsubscribed or suppressed, and None if never asked."""
    properties: dict[str, Any]


class Klaviyo(Client):
    """One account. Whatever goes wrong is a `RemoteError`."""

    def __init__(self, settings: KlaviyoSettings, secrets: Secrets) -> None:
        headers = {"Authorization": f"Klaviyo-API-Key {secrets.need(KEY)}", "revision": REVISION}
        super().__init__("Klaviyo", f"{settings.url}/api", secrets, headers | {"Accept": MEDIA, "Content-Type": MEDIA})

    def check(self) -> None:
        """Try the key on profiles and lists. Only a push can show that it may also write."""
        for path in ("/profiles", "/lists"):
            self._ask("GET", path, params={"page[size]": 1})

    def lists(self) -> list[tuple[str, str]]:
        """The id and name of every list, oldest first."""
        rows = self._pages("/lists", {"fields[list]": "name", "sort": "created"})
        return [(row["id"], row["attributes"].get("name") or "") for row in rows]

    def profiles(self, lists: Iterable[str]) -> Iterator[Profile]:
        """Everyone, perhaps some twice. Having unsubscribed from one of those lists counts as a no."""
        ours, fields = set(lists), "email,properties,subscriptions"
        asked = {"additional-fields[profile]": "subscriptions", "fields[profile]": fields, "page[size]": PAGE}
        for row in self._pages("/profiles", asked | {"sort": "id"}):
            facts = row["attributes"]
            said = ((facts.get("subscriptions") or {}).get("email") or {}).get("marketing") or {}
            left = any(one.get("list_id") in ours for one in said.get("list_suppressions") or ())
            barred = left or said.get("suppression") or said.get("can_receive_email_marketing") is False
            consent = False if barred else {"SUBSCRIBED": True, "UNSUBSCRIBED": False}.get(said.get("consent", ""))
            yield Profile(row["id"], facts.get("email"), consent, facts.get("properties") or {})

    def members(self, list_id: str) -> dict[str, str | None]:
        """The address of each profile in a list, by its id."""
        rows = self._pages(f"/lists/{list_id}/profiles", {"fields[profile]": "email", "page[size]": PAGE})
        return {row["id"]: row["attributes"].get("email") for row in rows}

    def make_list(self, name: str) -> str:
        """Gives its id."""
        body = {"data": {"type": "list", "attributes": {"name": name}}}
        return str(self._ask("POST", "/lists", json=body, once=True)["data"]["id"])

    def add(self, list_id: str, ids: Sequence[str]) -> None:
        """Put profiles in a list. One that is there already stays as it is."""
        self._change("POST", list_id, ids)

    def remove(self, list_id: str, ids: Sequence[str]) -> None:
        """Take profiles out of a list."""
        self._change("DELETE", list_id, ids)

    def update(self, changes: Iterable[tuple[str, dict[str, Any]]]) -> tuple[int, set[str]]:
        """Set properties by profile id, where None clears one, and wait. Gives the number sent and the ids refused."""
        jobs, clearing = [], list[dict[str, Any]]()
        for rows in _jobfuls(changes):
            clearing += (row | {"attributes": {}} for row in rows if "meta" in row)
            body = {"data": {"type": "profile-bulk-import-job", "attributes": {"profiles": {"data": rows}}}}
            jobs.append((self._ask("POST", _JOBS, json=body)["data"]["id"], [row["id"] for row in rows]))
        refused = {one for job, ids in jobs for one in self._refused(job, ids)}
        self._clear([row for row in clearing if row["id"] not in refused])
        return sum(len(ids) for _, ids in jobs), refused

    def _clear(self, rows: list[dict[str, Any]]) -> None:
        """An import's schema takes `unset`, but only an update is promised to clear. So one profile is looked at."""
        proven_needed = False
        for row in rows:
            path, stale = f"/profiles/{row['id']}", row["meta"]["patch_properties"]["unset"]
            try:
                if not proven_needed:
                    facts = self._ask("GET", path, params={"fields[profile]": "properties"})["data"]["attributes"]
                    if all((facts.get("properties") or {}).get(name) is None for name in stale):
                        return
                    proven_needed = True
                self._ask("PATCH", path, json={"data": row})
            except RemoteError as error:
                if error.status != 404:  # the profile has since been deleted
                    raise

    def _refused(self, job: str, ids: list[str]) -> set[str]:
        if not (failed := self._finished(job).get("failed_count")):
            return set()
        refused = set[str]()
        for row in self._pages(f"{_JOBS}/{job}/import-errors", {"page[size]": PAGE}):
            facts = row["attributes"]
            place = re.search(r"/profiles/data/(\d+)", (facts.get("source") or {}).get("pointer") or "")
            sent = (facts.get("original_payload") or {}).get("id")
            refused.update([sent] if sent else ids[int(place[1]) :][:1] if place else [])
        if len(refused := refused.intersection(ids)) < failed:
            raise RemoteError(self.says(f"refused {failed:,} profiles of import {job}, and does not say which."))
        return refused

    def _finished(self, job: str) -> dict[str, Any]:
        waited = 0
        for asked in count():
            facts: dict[str, Any] = self._ask("GET", f"{_JOBS}/{job}")["data"]["attributes"]
            if facts.get("status") not in ("queued", "processing") or waited >= PATIENCE:
                break
            self.pause(wait := min(2**asked, 30))
            waited += wait
        if facts.get("status") != "complete":
            raise RemoteError(self.says(f"has not completed import {job}: it is {facts.get('status')}."))
        return facts

    def _change(self, method: str, list_id: str, ids: Sequence[str]) -> None:
        for start in range(0, len(ids), LIST_CALL):
            body = {"data": [{"type": "profile", "id": one} for one in ids[start : start + LIST_CALL]]}
            self.call(method, f"/lists/{list_id}/relationships/profiles", json=body, check=self._no_errors)

    def _pages(self, path: str, asked: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Only a missing link ends it, since a page may be empty."""
        body, followed = self._ask("GET", path, params=asked), set()
        while True:
            yield from body["data"]
            if not (link := (body.get("links") or {}).get("next")):
                return
            if link in followed:
                raise RemoteError(self.says("gives the same page again and again."))
            followed.add(link)
            body = self._ask("GET", link)

    def _ask(self, method: str, path: str, **sent: Any) -> dict[str, Any]:
        body = self.call(method, path, check=self._no_errors, **sent).body
        if not isinstance(body, dict) or not isinstance(body.get("data"), dict | list):
            raise RemoteError(self.says(f"answered without data. Is {self.url} right?"))
        return body

    def _no_errors(self, answer: Answer) -> None:
        if isinstance(answer.body, dict) and answer.body.get("errors"):
            raise RemoteError(self.says(f"reported an error ({detail(answer.body)})."))


def _jobfuls(changes: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[list[dict[str, Any]]]:
    """As many at a time as one import takes."""
    rows, size = list[dict[str, Any]](), 0
    for one, properties in changes:
        values = {name: value for name, value in properties.items() if value is not None}
        row = {"type": "profile", "id": one, "attributes": {"properties": values}}
        if stale := [name for name in properties if name not in values]:  # an import ignores a null
            row["meta"] = {"patch_properties": {"unset": stale}}
        size += (own := len(json.dumps(row)) + 2)
        if len(rows) == JOB_PROFILES or (rows and size > JOB_BYTES):
            yield rows
            rows, size = [], own
        rows.append(row)
    if rows:
        yield rows
