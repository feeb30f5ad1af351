"""A browsing stream's model: all of its clients, their groups, and how strange each looks."""

from datetime import tzinfo
from math import nan

from edgeclust import config
from edgeclust.algorithms.nominal.population import MOST_PROFILE_BYTES, Population
from edgeclust.algorithms.nominal.rule import NominalParams
from edgeclust.algorithms.nominal.sites import site_of
from edgeclust.detection.constants import DAY, HOUR, UNUSUAL
from edgeclust.detection.finding import Finding
from edgeclust.detection.symptoms import Symptom
from edgeclust.engine.browsing.clients import NOBODY, Client, Names, alias
from edgeclust.engine.browsing.membership import announce
from edgeclust.engine.browsing.volume import BUCKET_SECONDS, VOLUME_BYTES, Volume
from edgeclust.engine.context import Context
from edgeclust.engine.model import ClusterStatus, ModelStatus, SourceStatus, Verdict
from edgeclust.engine.old_streams import upgraded_browsing
from edgeclust.errors import UserError
from edgeclust.events import duration
from edgeclust.records import Visit
from edgeclust.state import Pages, State, Stateful
from edgeclust.structures.tracker import NOISE, Tracker
from edgeclust.zones import find_zone, utc_offset

CLIENT_BYTES = 400 + VOLUME_BYTES
GROUP_BYTES = 1200
"""What the tracker holds for a client that is a group by itself, and has just been another."""
MOST_CLIENTS = 1024
"""Whatever the budget, since regrouping is quadratic."""
EVICTED_SHARE = 1 / 16
TENURE_PER_VISIT = HOUR
LONGEST_TENURE = 7 * DAY
"""In a full model, how long an idle client keeps its place. Passers-by soon lose theirs."""
REVEALED_SITES = 3


class BrowsingModel(Stateful):
    SAVED = (
        "population", "clients", "admitted", "evicted", "turned_away", "full_until", "quiet_until",
        "counted_from",
    )  # fmt: skip

    SHARED = True

    def __init__(self, settings: config.StreamConfig, pages: Pages, budget: int) -> None:
        if settings.algorithm_name != "nominal":
            raise UserError(f"a browsing stream uses 'nominal', not {settings.algorithm_name!r}")
        params = config.convert(settings.params, NominalParams, "params")
        self.population = Population(params, settings.sensitivity)
        self.names, self.most_idle = Names(settings), params.idle_days * DAY
        self.zone = find_zone(settings.timezone)
        room = (budget - self.population.shares.nbytes) // (
            MOST_PROFILE_BYTES + CLIENT_BYTES + GROUP_BYTES
        )
        self.capacity = min(max(room, 2), MOST_CLIENTS)
        self.clients: dict[str, Client] = {}
        """By identity."""
        self.admitted = self.evicted = self.turned_away = 0
        self.quiet_until: dict[str, float] = {}
        self.full_until = 0.0
        """No client can be evicted before this time, by the model's clock."""
        self.counted_from = 0.0
        """What was queued during an outage comes all at once, and is no flood."""

    def observe(self, record: Visit, context: Context) -> Verdict:
        now = context.now
        if context.resumed:
            self.counted_from = now + BUCKET_SECONDS
        client = self.clients.get(record.source) or self._admit(record.source, context)
        if client is None:
            return self._turn_away(record.source, context)
        population, profile, volume = self.population, client.profile, client.volume
        client.heard, client.last_visit = now, context.time
        learn = client.name not in context.frozen
        progress = profile.progress
        gain = population.sensitivity if progress == 1.0 else 0.0
        time = context.time if context.dated else nan
        volume_score = volume.visit(now, time, now >= self.counted_from, gain, learn)
        unusual = volume_score >= UNUSUAL
        if unusual and volume.flooding:  # it would soon outweigh all that is known of the client
            learn = False
        score = profile.visit(site_of(record.value), learn)
        group = population.tracker.ids.get(client.key, NOISE)
        if self.names.reveal and profile.met_untrusted and record.value not in client.sites:
            client.sites = [record.value, *client.sites][:REVEALED_SITES]
        population.visits += learn
        if population.visits >= population.due and population.advance():
            announce(population.tracker, self.clients.values(), context)
            self._expire(context)
        if unusual:
            score = max(score, volume_score)
            return Verdict(client.name, group, score, score >= 1, progress, True, volume.news)
        return Verdict(client.name, group, score, score >= 1.0, progress)

    def _admit(self, identity: str, context: Context) -> Client | None:
        identity = self.names.principal(identity)
        if identity not in self.clients:
            if len(self.clients) >= self.capacity and not self._make_room(context):
                return None
            self.admitted += 1
            self.full_until = min(self.full_until, context.now + TENURE_PER_VISIT)
            self.population.add(self.admitted)
            self._enrol(identity, self.admitted)
        return self.clients[identity]

    def _enrol(self, identity: str, key: int) -> Client:
        name, profile = self.names.public(identity, key), self.population.profiles[key]
        client = self.clients[identity] = Client(key, identity, name, profile, Volume(self.zone))
        return client

    def _make_room(self, context: Context) -> bool:
        """Only clients past their tenure make way. If all took turns, none would be learned."""
        excess = len(self.clients) - self.capacity  # after the memory limit was lowered
        if context.now < self.full_until and not excess:
            return False
        ranked = sorted(self.clients.values(), key=_tenure_ends)
        lapsed = sum(_tenure_ends(client) <= context.now for client in ranked)
        gone = ranked[: max(excess, min(lapsed, 1 + int(EVICTED_SHARE * self.capacity)))]
        self.full_until = _tenure_ends(ranked[len(gone)])
        if gone:
            self.evicted += len(gone)
            self._dismiss(gone, "dropped to make room for newer clients", context)
        return len(self.clients) < self.capacity

    def _turn_away(self, identity: str, context: Context) -> Verdict:
        """Say so once a day: of each client in `names`, and of all the others together."""
        self.turned_away += 1
        name = self.names.given.get(identity, NOBODY)
        if context.now >= self.quiet_until.get(name, 0.0):
            self.quiet_until[name] = context.now + DAY
            message = f"not watched: the stream is full, with {self.capacity} other clients"
            context.emit("source_unwatched", name, message)
        return Verdict(NOBODY)

    def _expire(self, context: Context) -> None:
        if gone := [c for c in self.clients.values() if context.now - c.heard > self.most_idle]:
            self._dismiss(gone, f"forgotten after {duration(self.most_idle)} idle", context)

    def _dismiss(self, clients: list[Client], why: str, context: Context) -> None:
        for client in clients:
            if client.key in self.tracker.ids:  # or else no event has ever named it
                context.emit("source_gone", client.name, why)
        self._remove(clients)

    def _remove(self, clients: list[Client]) -> None:
        for client in clients:
            del self.clients[client.identity]
        self.population.remove([client.key for client in clients])

    def _named(self, name: str) -> Client | None:
        return next((client for client in self.clients.values() if client.name == name), None)

    def explain(self, source: str) -> Finding:
        client = self._named(source)
        assert client
        profile, volume = client.profile, client.volume
        if volume.news or volume.score >= max(profile.score(), UNUSUAL):
            return volume.explain()
        such_as = f", such as {', '.join(client.sites)}" if client.sites else ""
        if profile.imposture() > profile.novelty():
            message = f"recent visits fit neither its own past nor its group{such_as}"
            return Finding("unfamiliar", message)
        now, usual = profile.untrusted, profile.usual_untrusted
        message = f"lately visited {now:.0f} unfamiliar sites{such_as}; {usual:.0f} is usual"
        return Finding("novel", message)

    def symptoms(self, source: str) -> list[Symptom]:
        client = self._named(source)
        return client.symptoms(self.population.sensitivity) if client else []

    def settle(self, source: str, *, accept: bool) -> None:
        if client := self._named(source):
            client.volume.settle(accept)

    def accept(self, source: str) -> None:
        if client := self._named(source):
            client.profile.warm_up_again()
            client.volume.settle(accept=True)

    def resolve(self, name: str) -> str | None:
        """The name in events of the client that an operator calls `name`, if it is known."""
        client = self._named(name) or self.clients.get(self.names.principal(name))
        client = client or next((c for c in self.clients.values() if alias(c.key) == name), None)
        return client.name if client else None

    def forget(self, source: str) -> None:
        """Erase all trace of a client."""
        if client := self._named(source):
            self._remove([client])
            self.population.pool()

    def describe(self) -> ModelStatus:
        sources = [
            SourceStatus(
                source=client.name,
                identity=client.identity,
                progress=client.profile.progress,
                cluster=self.tracker.ids.get(client.key, NOISE),
                last_message=client.last_visit,
            )
            for client in self.clients.values()
        ]
        members: dict[int, list[str]] = {}
        for status in sources:
            members.setdefault(status.cluster, []).append(status.source)
        clusters = [
            ClusterStatus(group.id, len(names) / len(sources), group.name, members=names)
            for group in self.tracker.clusters()
            if (names := members.get(group.id))
        ]
        details = {
            "hierarchy": self.population.hierarchy(),
            "evicted": self.evicted,
            "turned_away": self.turned_away,
        }
        return ModelStatus(sources, clusters, details)

    @property
    def tracker(self) -> Tracker:
        return self.population.tracker

    @property
    def width(self) -> int:
        return len(self.clients)

    def save(self) -> State:
        return super().save() | {"zone": str(self.zone)}

    def restore(self, state: State) -> None:
        """Names follow today's settings, so turning `reveal` off takes effect at once."""
        state = upgraded_browsing(state) if "parts" in state else state
        super().restore(state | {"clients": {}})
        for address, saved in state["clients"].items():
            if (identity := self.names.principal(address)) in self.clients:
                self.population.remove([saved["key"]])  # it has since been given another's name
                continue
            client = self._enrol(identity, saved["key"])
            client.restore(saved)
            if (learned_in := find_zone(state.get("zone"))) is not self.zone:
                _move_peaks(client.volume, learned_in, self.zone, client.last_visit)
            if not self.names.reveal:
                client.sites = []


def _move_peaks(volume: Volume, old: tzinfo, new: tzinfo, time: float) -> None:
    """A log that names no zone keeps its hours and any other moves, so both are allowed for now."""
    hours, peaks = round((utc_offset(time, new) - utc_offset(time, old)) / HOUR), list(volume.peaks)
    volume.peaks = [
        max(peak, peaks[(hour - hours) % len(peaks)]) for hour, peak in enumerate(peaks)
    ]


def _tenure_ends(client: Client) -> float:
    return client.heard + min(TENURE_PER_VISIT * max(client.profile.visits, 1), LONGEST_TENURE)
