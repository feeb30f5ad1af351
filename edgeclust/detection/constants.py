"""Every tuned constant of detection, and what it trades. Detectors have none of their own."""

HOUR = 3600.0
DAY = 24 * HOUR
WEEK = 7 * DAY

# Sizes that serve throughout.
FEW = 8
"""Samples in a quick average, and runs or blocks in a habit: more is steadier but slower.
Arrays in the compiled modules are sized to match."""
MANY = 64
"""Samples in a slow average, or in a wait: more sees smaller shifts, but sees them later."""
MUCH = 4.0
"""The factor that sets something apart from the usual: less is quicker to call it an outlier."""
MEMORY = 32 * DAY
"""How long anything is remembered: longer is quieter, but slower to tighten again."""
WARM_UP = 250
"""Samples before a field is judged: fewer protects it sooner, from a thinner history."""
SLOW_WARM_UP = 100
"""Fewer samples will do if they span days: less serves hourly sensors sooner, and worse."""

# The tail model.
MARGIN = 0.56
"""The room beyond the usual extreme, as a share of its distance from the centre: more is
quieter, and misses more."""
RANGE_CROSSINGS = 30.0
"""A statistic that has crossed its range only this often gets twice the margin: more spares
young and wandering signals, but is longer blind to their faults."""
WANDER = 4.0
"""The same for a field's quick mean, which noise cannot help across: more spares a slow signal
that is also noisy, and misses more of its drift."""
FIELD_COUNT_POWER = 0.3
"""Margins grow as the number of fields to this power: more keeps a wide source as quiet as a
narrow one, at the cost of each field's watch."""

# The combined score.
AGREEMENT = 0.3
"""The weight of the second and third highest statistics: more favours faults that show in
several ways over those that show in one."""
RELEASE = 0.5
"""A statistic stops firing below this score: lower flaps less, and ends later."""
UNUSUAL = 0.85
"""The combined score that earns a notice: lower tells of more that comes to nothing."""
SCORE_DECAY = 0.995
"""The share of a score that the next keeps: more ranks whole episodes, and less ranks moments."""
LONE_SECONDS = 240.0
"""A source that reports more often than this needs a second odd reading: longer shrugs off more
garbled readings, and misses more brief faults."""

# Things that rest and run.
FLOOR_BAND = 0.02
"""A field this share of its range above its floor is running: less sees a smaller leak, and
takes more drifting standby for one."""
NEAR_ZERO = 0.1
"""A floor under this share of the range means that the device is off: more is quiet about more
appliances, and sees less of their shapes."""
STANDBY = 25.0
"""The most that an idle appliance draws, in watts: more excuses more first uses, and more faults
of a small steady load."""
IRREGULAR = 0.2
"""Rests whose logarithms vary more than this are a person's doing: more misses fewer dead
machines, and alerts on more holidays."""
DURATION_POWER = 0.8
"""Durations are judged to this power: less lets a stay run longer before it alerts."""

# Particular detectors.
SHAPES = 32
"""Micro-clusters of windows at each scale: more tells finer shapes apart, in more memory."""
RIDGE = 0.01
"""Added to each variance in a regression: more is safer with fields that copy each other, and
blunter."""
PEER_CORRELATION = 0.4
"""The correlation that makes two sources peers: less finds more peers, which excuse more."""

# The alarm.
CALM_SECONDS = HOUR
"""The least calm that ends an incident: longer joins more of a fitful fault, and tells of its
end later."""
LASTING = 1.5 * DAY
"""Trouble that returns within this time is the same incident, and a change that lasts half of it
is normal: longer keeps a fault open, and a harmless change too."""
