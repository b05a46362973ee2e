"""What scripts, pipeline files and clients can name, a line each. Each list is asked of the built command."""

import json
import re

from apps.daemon.pipelines import detector, gain
from prometheus_client.parser import text_string_to_metric_families
from support.paths import ROOT
from support.pipelines import identity, pipeline, write
from support.signals import noise


def commands(pulseline):
    return re.findall(r"^  (\w+)  ", pulseline("--help").stdout.partition("Commands:")[2], re.MULTILINE)


def flags_of(pulseline, *command):
    """Later releases of CLI11 set the long spellings in a column of their own."""
    text = pulseline(*command, "--help").stdout
    listed = re.findall(r"^ {2,10}(-[\w-]+(?:, *-[\w-]+)*)", text, re.MULTILINE)
    return [flag for spellings in listed for flag in re.split(", *", spellings)]


def flags(pulseline):
    yield from flags_of(pulseline)
    for command in commands(pulseline):
        yield from (f"{command} {flag}" for flag in flags_of(pulseline, command))
    refusal = pulseline("run", "p", "x", "-o", "y", "--output-format", "?", status=2).stderr
    yield from (f"run --output-format {name}" for name in re.findall(r"'(\w+)'", refusal))


def keys_in(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys_in(item, f"{path}[]")
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys_in(item, f"{path}.{key}")


def reports(pulseline):
    for command, *options in [["inspect"], ["bench", "--seconds", 0.001, "--profile"]]:
        yield from keys_in(json.loads(pulseline(command, identity(), "--json", *options).stdout), command)


def choices_in(schema):
    yield from schema.get("enum", [])
    for part in schema.get("anyOf", []):
        yield from choices_in(part)


def properties_of(name, schema):
    for key, value in schema["properties"].items():
        default = f", by default {json.dumps(value['default'])}" if "default" in value else ""
        yield f"{name}.{key}{default}{', required' * (key in schema.get('required', []))}"
        yield from (f"{name}.{key} = {choice}" for choice in choices_in(value))


def pipeline_file(pulseline):
    schema = json.loads(pulseline("ops", "--schema").stdout)
    yield from properties_of("(file)", schema)
    yield from properties_of("(input)", schema["properties"]["inputs"]["additionalProperties"])
    yield from (f"(padding) = {choice}" for choice in choices_in(schema["$defs"]["padding"]))
    for op in schema["properties"]["nodes"]["items"]["properties"]["op"]["enum"]:
        node = schema["$defs"][f"op_{op}"]
        yield op
        yield from (f"(node).{key}" for key in ["op", "name", "inputs"] if node["properties"].pop(key))
        yield from properties_of(op, node)


def onnx_ops():
    """Another test holds this table to the importer."""
    rows = re.findall(r"^\| ([A-Z][\w, ]*) \|", (ROOT / "docs/onnx-ops.md").read_text(), re.MULTILINE)
    return [op for row in rows[1:] for op in row.split(", ")]


def routes(serve):
    """Another test holds this description to the routes that answer."""
    description = serve(identity()).json("GET", "/openapi.json")
    for path, item in description["paths"].items():
        for method in item.keys() - {"parameters"}:
            yield f"{path} {method.upper()}"
            keys = (each["name"] for each in item[method].get("parameters", []) if each.get("in") == "query")
            yield from (f"{path} {method.upper()} ?{key}" for key in keys)
    for name, schema in description["components"]["schemas"].items():
        yield from (f"{name}.{key}" for key in schema.get("properties", {}))


def messages(serve):
    """One stream that gives cause for each kind of message."""

    def described(height):
        return detector(height) | {"parameters": {"unused": 1}}

    daemon = serve(write("p.json", described(0.35)))
    stream = daemon.open(key="k")
    watcher = daemon.connect(f"/v1/streams/{stream.wait_for('ready')['id']}/watch?input=true")
    watcher.wait_for("ready")
    stream.say("set", name="unused", value=2).say("?").send(noise(500)).wait_for_values(500)
    daemon.put("p", described(0.3))
    stream.send(noise(500)).finish()
    daemon.put("alarm", pipeline([{"op": "segments", "on": 1}], channels=["x", "y"]), status=201)
    alarmed = daemon.open("alarm").send([2, 0, 0, 0])
    for message in [
        *stream.texts,
        watcher.wait_for("input"),
        alarmed.wait_for("active"),
        alarmed.wait_for("event"),
    ]:
        yield from (key for key in keys_in(message, message["type"]) if not key.endswith(".unused"))


def metrics(site):
    daemon = site.serve(gain())
    site.client().key().send([1], "?").flush().wait_for("errors")
    daemon.put("p", gain(2))
    for family in text_string_to_metric_families(daemon.request("GET", "/metrics").body.decode()):
        yield from (f"{sample.name}{sorted(sample.labels)}" for sample in family.samples)
