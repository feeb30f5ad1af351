"""The scripts that a user would write instead. Each is run as its own process.

python peers.py live floor|dbstream|trees PORT PROTOCOL
python peers.py replay dbstream|trees FILE.csv
"""

import csv
import json
import signal
import sys
from collections import defaultdict


def pipeline(scaler, model, judge):
    def step(x):
        scaler.learn_one(x)
        x = scaler.transform_one(x)
        judge(x)
        model.learn_one(x)

    return step


def dbstream():
    from river import cluster, preprocessing

    model = cluster.DBSTREAM()
    return pipeline(preprocessing.StandardScaler(), model, model.predict_one)


def trees():
    from river import anomaly, preprocessing

    model = anomaly.HalfSpaceTrees(seed=1)
    return pipeline(preprocessing.MinMaxScaler(), model, model.score_one)


def live(make, port, protocol):
    from paho.mqtt.client import CallbackAPIVersion, Client

    models, count = defaultdict(make), 0

    def on_message(client, userdata, message):
        nonlocal count
        count += 1
        x = json.loads(message.payload)
        if make:
            models[message.topic](x)

    if make:
        make()  # import river before the clock starts
    client = Client(CallbackAPIVersion.VERSION2, protocol=int(protocol))
    client.on_connect = lambda *_: client.subscribe("bench/#", 1)
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.on_message = on_message
    signal.signal(signal.SIGUSR1, lambda *_: print(count, flush=True))
    client.connect("127.0.0.1", int(port), keepalive=3600)
    client.loop_forever()


def replay(make, path):
    step = make()
    with open(path, newline="") as text:  # noqa: PTH123
        for row in csv.DictReader(text):
            step({name: float(cell) for name, cell in row.items() if name != "timestamp" and cell})


if __name__ == "__main__":
    job, model, *rest = sys.argv[1:]
    {"live": live, "replay": replay}[job]({"dbstream": dbstream, "trees": trees}.get(model), *rest)
