"""`inspect`, `verify`, `bench`, `ops`, and the help."""

import json
import re

import jsonschema
import pytest
from support.paths import EXAMPLES, ROOT
from support.pipelines import identity, save_pipeline, smoother
from support.signals import noise, save

EXAMPLE = EXAMPLES / "overdrive.json"


def row(table, first_cell):
    """The cells of the first row that starts so."""
    return next(re.split(r"  +", line) for line in table.splitlines() if line.startswith(first_cell + "  "))


def refused():
    nodes = [
        {"name": "peak", "op": "global_max_pool"},
        {"name": "scaled", "op": "div", "inputs": ["x", "peak"]},
    ]
    return save_pipeline(nodes)


def test_inspect_lists_each_node(pulseline):
    cells = row(pulseline("inspect", smoother()).stdout, "y")
    assert cells[:5] == ["y", "conv", "[1]", "8000 Hz", "2"]
    assert cells[-1] == "5"


def test_inspect_json_has_each_outputs_timing(pulseline):
    report = json.loads(pulseline("inspect", smoother(), "--json", "--pulse", 1).stdout)
    timing = {"lookahead": 2, "steady_lookahead": 2, "delay": 2}
    assert report["outputs"] == [{"name": "y", "shape": [1], "rate": 8000, **timing}]
    assert [(node["name"], node["inputs"]) for node in report["nodes"]] == [("x", []), ("y", ["x"])]
    assert (report["pulse"], report["obstacle"]) == (1, None)


def test_what_is_unbounded_or_unknown_is_null(pulseline):
    pipeline = save_pipeline([{"op": "global_max_pool"}], rate=None)
    [output] = json.loads(pulseline("inspect", pipeline, "--json").stdout)["outputs"]
    assert output["lookahead"] is output["delay"] is output["rate"] is None
    assert (
        json.loads(pulseline("bench", pipeline, "--json", "--seconds", 0.01).stdout)["realtime_factor"]
        is None
    )


def test_inspect_shows_what_it_can_of_a_refused_pipeline(pulseline):
    done = pulseline("inspect", refused(), status=2)
    assert row(done.stdout, "peak")[2:4] == ["[1]", "?"]
    assert "peak" in done.stderr
    report = json.loads(pulseline("inspect", refused(), "--json", status=2).stdout)
    assert report["obstacle"] in done.stderr
    assert "obstacle [label=" in pulseline("inspect", refused(), "--dot", status=2).stdout


def test_a_name_stays_text_in_a_graph_and_on_a_terminal(pulseline):
    pipeline = save_pipeline([{"name": 'a"];\\N&lt;\x1b', "op": "relu"}])
    dot = pulseline("inspect", pipeline, "--dot").stdout
    assert r'n1 [label="a\"];\\N&amp;lt;\\x1b\nrelu' in dot
    assert "n0 -> n1;" in dot
    assert "\x1b" not in pulseline("inspect", pipeline).stdout


def test_verify_passes_on_noise_and_on_a_file(pulseline):
    assert row(pulseline("verify", EXAMPLE).stdout, "out")[-1] == "ok"
    save("in.wav", noise(1234, 2))
    report = pulseline("verify", smoother(), "in.wav", "--pulse", 7).stdout
    assert "Channel 2" in report
    assert row(report, "y")[1] == "1234"


def test_verify_names_the_first_node_that_differs(pulseline):
    # As written, the offset rounds the signal away. The plan folds it into the bias, where it cancels.
    nodes = [
        {"name": "fine", "op": "tanh"},
        {"op": "conv", "weights": [[[1, 1]]], "bias": [1e7]},
        {"name": "restored", "op": "add", "value": -1e7},
        {"op": "max_pool", "size": 2},
    ]
    assert (
        "first node that differs is 'restored'" in pulseline("verify", save_pipeline(nodes), status=1).stdout
    )


@pytest.mark.parametrize(("streams", "threads"), [(1, 1), (5, 2)])
def test_bench_figures_agree_with_each_other(pulseline, streams, threads):
    flags = ["--pulse", 80, "--streams", streams, "--threads", threads, "--seconds", 0.05]
    report = json.loads(pulseline("bench", smoother(), "--json", "--profile", *flags).stdout)
    assert 0 < report["median_us"] <= report["p99_us"] <= report["p999_us"] <= report["max_us"]
    assert report["realtime_factor"] == pytest.approx(10_000 / report["mean_us"])
    assert report["gflops"] == pytest.approx(2 * 5 * 80 * streams / report["mean_us"] / 1000)
    assert sum(step["share"] for step in report["profile"]) == pytest.approx(1)
    assert "y" in [step["name"] for step in report["profile"]]


def test_bench_prints_a_table(pulseline):
    report = pulseline("bench", identity(), "--seconds", 0.01, "--profile").stdout
    assert float(row(report, "median")[1]) > 0
    assert row(report, "step")[-1] == "GFLOP/s"


@pytest.mark.parametrize("words", [["inspect"], ["verify"], ["bench", "--seconds", 0.001]])
def test_a_rate_without_effect_is_not_passed_over(pulseline, words):
    assert (
        "--rate: there is no input 'xx'" in pulseline(*words, identity(), "--rate", "xx=100", status=2).stderr
    )
    assert "input 'x' states 8000 Hz, which holds" in pulseline(*words, identity(), "--rate", 100).stderr
    assert pulseline(*words, identity(), "--rate", 100, "--resample").stderr == ""
    assert pulseline(*words, identity(rate=None), "--rate", "x=100").stderr == ""


def test_ops_describes_every_op_that_it_lists(pulseline):
    names = [line.split()[0] for line in pulseline("ops").stdout.split("\n\n")[0].splitlines()[1:]]
    assert {"conv", "max_pool", "tanh"} <= set(names)
    for name in names:
        assert pulseline("ops", name).stdout.startswith(f"{name}: ")
    assert re.search(r"dilation \(.*default 1\)", pulseline("ops", "conv").stdout)
    assert "did you mean 'conv'" in pulseline("ops", "cnov", status=2).stderr


def test_the_schema_accepts_the_example_and_refuses_a_misspelt_key(pulseline):
    schema = json.loads(pulseline("ops", "--schema").stdout)
    pipeline = json.loads(EXAMPLE.read_text())
    jsonschema.validate(pipeline, schema)
    pipeline["nodes"][0]["strides"] = 2
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(pipeline, schema)


@pytest.mark.parametrize("command", ["run", "inspect", "verify", "bench", "fit", "live", "ops", "serve"])
def test_the_manual_has_every_flag_of_the_help(pulseline, command):
    assert command in pulseline("--help").stdout
    flags = set(re.findall(r"--[a-z-]+", pulseline(command, "--help").stdout))
    assert flags > {"--help"}
    assert flags <= set(re.findall(r"--[a-z-]+", (ROOT / "docs/command-line.md").read_text()))


def test_version_and_a_missing_or_misspelt_command(pulseline):
    assert re.fullmatch(r"pulseline \d+\.\d+\.\d+\n", pulseline("--version").stdout)
    assert "pulseline [OPTIONS] COMMAND" in pulseline(status=2).stderr
    assert "did you mean 'inspect'" in pulseline("insepct", status=2).stderr
