"""The acknowledgements that we owe, and how many the broker will let us owe."""

ASKED = 1000
"""Our Receive Maximum in MQTT 5."""
BEFORE_MQTT_5 = 20
"""The broker alone decides then, and does not say. This is mosquitto's default."""


class Window:
    """For one connection: an old ack could match a different message in a new session.

    A broker may grant less than we asked, and MQTT gives it no way to say so. Some hold us to their
    own Receive Maximum (`suspected`), so we watch whether deliveries stop there or pass it.
    """

    def __init__(self, size: int = ASKED, suspected: int = 0) -> None:
        self.size, self.suspected = size, suspected if suspected < size else 0
        self.owed: list[int] = []

    @property
    def is_nearly_full(self) -> bool:
        return len(self.owed) >= 0.9 * self.size

    @property
    def may_be_full(self) -> bool:
        return len(self.owed) == self.suspected > 0

    def take(self) -> list[int]:
        if self.may_be_full:
            self.size = self.suspected
        elif len(self.owed) > self.suspected > 0:
            self.size, self.suspected = ASKED, 0
        owed, self.owed = self.owed, []
        return owed
