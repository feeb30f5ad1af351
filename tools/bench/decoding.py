"""What a message costs to decode, and how much of that the device conventions add.

python -m tools.bench.decoding
"""

import json
import time

from edgeclust.config import StreamConfig
from edgeclust.engine.context import Context
from edgeclust.engine.sensors.features import Features
from edgeclust.formats.messages.decoder import Decoder
from edgeclust.records import Message
from edgeclust.runtime.demo.home import START, Home

CALLS = 2000
ROUNDS = 25
FIELDS = ("power", "current", "voltage", "temperature", "humidity", "pressure", "flow", "speed")
BODY = {name: 20.25 + 7 * place for place, name in enumerate(FIELDS)}


def microseconds(jobs):
    """The best of several rounds for each job. They take turns, so that load falls on all alike."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(ROUNDS):
        for name, (function, *arguments) in jobs.items():
            start = time.process_time()
            for _ in range(CALLS):
                function(*arguments)
            best[name] = min(best[name], (time.process_time() - start) / CALLS * 1e6)
    return best


def decoding(topic, body=BODY, **settings):
    message = Message(START, topic, json.dumps(body).encode())
    return Decoder(StreamConfig(topics=("#",), **settings)).decode, message


def main():
    decode, message = decoding("plant/pump")
    costs = microseconds(
        {
            "conventions off": decoding("plant/pump", format="json"),
            "unknown topic": (decode, message),
            "Zigbee2MQTT topic": decoding("zigbee2mqtt/pump"),
            "Tasmota topic": decoding("tele/pump/SENSOR"),
            "with a time field": decoding("plant/pump", BODY | {"ts": START}, time="ts"),
            "json.loads alone": (json.loads, message.payload),
            "features of a reading": (Features().update, *decode(message), Context("bench", [])),
        }
    )
    print("A JSON message of 8 fields")
    for name, cost in costs.items():
        print(f"  {name:24}{cost:6.2f} µs  {cost / costs['conventions off']:5.0%}")

    print("The simulated home's messages")
    for name, cost in microseconds({m.topic: (decode, m) for m in Home().run(1)}).items():
        print(f"  {name:52}{cost:6.2f} µs")


if __name__ == "__main__":
    main()
