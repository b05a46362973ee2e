"""Pipelines in pipelines, and live parameters that are declared in full."""

import json
from pathlib import Path

import numpy as np
import pytest
from ops.running import assert_close, noise, run
from support.pipelines import pipeline, save_pipeline, write

X = noise(300, 2)
BAND = {
    "arguments": {"low": 8, "high": 13, "order": None},
    "nodes": [
        {"name": "filter", "op": "iir", "type": "bandpass", "order": "$order", "frequency": ["$low", "$high"]}
    ],
}


def inner(name, description, /, **keys):
    Path(name).parent.mkdir(exist_ok=True)
    return {"op": "pipeline", "file": write(name, description)} | keys


def gain(value, **top):
    return {"nodes": [{"op": "mul", "value": value}]} | top


def run_with(pulseline, nodes, *flags, channels=2, **top):
    np.save("x.npy", X)
    pulseline(
        "run", save_pipeline(nodes, channels=channels, dtype="float64", **top), "x.npy", "-o", "y.npy", *flags
    )
    return np.load("y.npy")


def test_an_inner_file_is_its_nodes_with_the_arguments_filled_in(pulseline):
    first = inner("band.json", BAND, arguments={"high": 200, "order": 3})
    written_out = [
        {"op": "iir", "type": "bandpass", "order": 3, "frequency": [8, 200]},
        {"op": "iir", "type": "bandpass", "frequency": [8, 13]},
    ]
    assert np.array_equal(run(pulseline, X, first, inner("band.json", BAND)), run(pulseline, X, *written_out))


def test_a_file_with_arguments_runs_by_itself_on_their_defaults(pulseline):
    assert_close(run_with(pulseline, [{"op": "mul", "value": "$by"}], arguments={"by": [2, 3]}), X * [2, 3])


def test_a_path_is_relative_to_the_file_that_it_is_written_in(pulseline):
    nodes = [{"op": "mul", "value": "$first"}, {"op": "add", "value": "$second"}]
    inner("lib/deep.json", {"arguments": {"first": None, "second": "v.npy"}, "nodes": nodes})
    middle = {
        "arguments": {"v": None},
        "nodes": [{"op": "pipeline", "file": "deep.json", "arguments": {"first": "$v"}}],
    }
    np.save("v.npy", [2.0])
    np.save("lib/v.npy", [5.0])
    assert_close(run(pulseline, X, inner("lib/middle.json", middle, arguments={"v": "v.npy"})), 2 * X + 5)


def test_inputs_and_outputs_go_by_name_or_in_order(pulseline):
    both = [{"name": "gap", "op": "sub"}, {"name": "ratio", "op": "div", "inputs": ["a", "b"]}]
    pair = inner(
        "pair.json", {"inputs": {"a": {}, "b": {"channels": 2}}, "nodes": both, "outputs": ["gap", "ratio"]}
    )
    exp = {"name": "e", "op": "exp"}
    assert_close(run(pulseline, X, exp, pair | {"inputs": ["x", "e"]}), X - np.exp(X))
    by_name = pair | {"name": "p", "inputs": {"b": "e", "a": "x"}}
    assert_close(run(pulseline, X, exp, by_name, {"op": "abs", "inputs": "p.ratio"}), np.abs(X / np.exp(X)))


def test_named_channels_are_matched_by_name(pulseline):
    node = inner("lr.json", gain([1, 10], inputs={"in": {"channels": ["L", "R"]}}))
    np.save("x.npy", X)
    pulseline("run", save_pipeline([node], channels=["r", "l"], dtype="float64"), "x.npy", "-o", "y.csv")
    assert Path("y.csv").read_text().startswith("L,R\n")
    assert_close(np.loadtxt("y.csv", delimiter=",", skiprows=1), X[:, ::-1] * [1, 10])


def test_an_inner_file_keeps_the_precision_that_it_states(pulseline):
    nodes = [{"op": "add", "value": 1e6}, {"op": "sub", "value": 1e6}]
    found = run(pulseline, X, inner("fine.json", {"dtype": "float64", "nodes": nodes}), dtype="float32")
    assert found.dtype == np.float32
    assert_close(found, X, 1e-7)


@pytest.mark.parametrize(("before", "op"), [([], "peaks"), ([{"op": "peaks"}], "interval")])
def test_events_do_not_pass_between_precisions(pulseline, before, op):
    nodes = [*before, inner("fine.json", {"dtype": "float64", "nodes": [{"op": op}]})]
    message = pulseline("inspect", save_pipeline(nodes), status=2).stderr
    assert "events of" in message and "the same 'dtype'" in message
    pulseline("inspect", save_pipeline(nodes, dtype="float64"))


def test_live_parameters_reach_in_and_out(pulseline):
    by_argument = inner("a.json", gain("$by", arguments={"by": 1}), arguments={"by": "$outer"})
    unbound = inner("b.json", gain("$outer"))
    own = inner("c.json", gain("$own", parameters={"own": 5}))
    nodes = [by_argument, unbound, own, own | {"arguments": {"own": 7}}]
    assert_close(run_with(pulseline, nodes, parameters={"outer": 2}), X * 2 * 2 * 5 * 7)
    found = run_with(pulseline, nodes, "--set", "outer=3", "--set", "own=-1@100", parameters={"outer": 2})
    assert_close(found, X * 3 * 3 * 7 * np.repeat([5, -1], [100, 200])[:, None])


def test_saved_state_resumes_until_an_inner_file_changes(pulseline):
    nodes = [inner("band.json", BAND), {"op": "limiter", "threshold": -30}]
    whole = run_with(pulseline, nodes)
    np.save("first.npy", X[:100])
    np.save("second.npy", X[100:])
    pulseline("run", "pipeline.json", "first.npy", "-o", "a.npy", "--save-state", "s.state")
    resume = ["run", "pipeline.json", "second.npy", "-o", "b.npy", "--load-state", "s.state"]
    pulseline(*resume)
    assert np.array_equal(np.vstack([np.load("a.npy"), np.load("b.npy")]), whole)
    write("band.json", BAND | {"arguments": {"low": 9, "high": 13, "order": None}})
    assert "another pipeline" in pulseline(*resume, status=2).stderr


@pytest.mark.parametrize(
    ("description", "keys", "words"),
    [
        (
            BAND,
            {"arguments": {"low": 9000}},
            "node 'outer' (pipeline): in.json: node 'filter' (iir): 'frequency'",
        ),
        (BAND, {"arguments": {"lwo": 1}}, "in.json: it has no argument 'lwo'; did you mean 'low'?"),
        (gain("$by"), {}, "there is no parameter 'by'"),
        (gain(1, inputs={"a": {"channels": 3}}), {}, "input 'a': it takes frames of [3], and is given [1]"),
        (gain(1, inputs={"a": {"rate": 100}}), {}, '{"op": "resample", "rate": 100}'),
        (gain(1, inputs={"a": {}, "b": {}}), {}, "it takes the inputs 'a', 'b', and is given 1"),
        (gain(1, inputs={"a": {}}), {"inputs": {"b": "x"}}, "it has no input 'b'"),
        ({"nodes": [{"op": "pipeline", "file": "./in.json"}]}, {}, "in.json holds in.json"),
        (
            {"nodes": [{"op": "pipeline", "file": "pipeline.json"}]},
            {},
            "pipeline.json holds in.json holds pipeline.json",
        ),
        ({"nodes": [{"op": "pipeline", "file": "gone.json"}]}, {}, "gone.json"),
        ({"nodes": [{"op": "pipeline", "file": "amp.nam"}]}, {}, '"op": "model"'),
        ({"version": 2, "nodes": []}, {}, "in.json: the file's version is 2"),
    ],
)
def test_a_mistake_names_the_inner_file(pulseline, description, keys, words):
    outer = save_pipeline([inner("in.json", description, name="outer", **keys)])
    assert words in pulseline("inspect", outer, status=2).stderr


def test_two_inner_files_must_agree_on_a_parameter_that_the_outer_does_not_declare(pulseline):
    nodes = [inner(f"{value}.json", gain("$g", parameters={"g": value})) for value in (2, 3)]
    assert (
        "declares the parameter 'g' otherwise" in pulseline("inspect", save_pipeline(nodes), status=2).stderr
    )
    assert_close(run_with(pulseline, nodes, parameters={"g": 4}), 16 * X)


@pytest.mark.parametrize(
    ("copies", "argument", "depth", "limit"),
    [(1, "$a", 70, "'nesting'"), (2, "$a", 40, "'load_"), (1, ["$a", "$a"], 50, "'load_")],
)
def test_files_that_multiply_meet_a_limit(pulseline, copies, argument, depth, limit):
    for level in range(depth):
        node = {"op": "pipeline", "file": f"{level + 1}.json", "arguments": {"a": argument}}
        write(f"{level}.json", pipeline([node] * copies, arguments={"a": 1}))
    write(f"{depth}.json", pipeline([], arguments={"a": 1}))
    assert limit in pulseline("inspect", "0.json", "--limit", "load_work=4M", status=2).stderr


def test_a_parameter_can_have_a_range_and_a_unit(pulseline):
    declared = {"g": {"value": 1, "min": 0, "max": 2, "unit": "V"}}
    nodes = [{"op": "mul", "value": "$g"}]
    assert_close(run_with(pulseline, nodes, "--set", "g=2", parameters=declared), 2 * X)
    report = json.loads(pulseline("inspect", "pipeline.json", "--json").stdout)
    assert report["parameters"] == {"g": 1}
    assert report["parameter_ranges"] == {"g": {"min": 0, "max": 2, "unit": "V"}}
    refusal = pulseline("run", "pipeline.json", "x.npy", "-o", "z.npy", "--set", "g=3", status=2)
    assert "from 0 to 2 V" in refusal.stderr
    Path("changes.txt").write_text("g=3\n")
    assert_close(run_with(pulseline, nodes, "--set-file", "changes.txt", parameters=declared), 2 * X)
    outside = save_pipeline(nodes, parameters={"g": {"value": 3, "max": 2}})
    assert "cannot be 3" in pulseline("inspect", outside, status=2).stderr
