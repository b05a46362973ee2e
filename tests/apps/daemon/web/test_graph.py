"""Pipelines as drawn graphs."""

from selenium.webdriver import Keys
from support.pipelines import pipeline, write

# The ends of each wire, as the positions of the cards that they touch.
WIRES = """
const cards = [...document.querySelectorAll(".card")];
const cardAt = ({y}) => cards.findIndex((c) => y >= c.offsetTop - 7 && y <= c.offsetTop + c.offsetHeight + 1);
return [...document.querySelectorAll(".sheet path")].map((path) =>
    [0, path.getTotalLength()].map((length) => cardAt(path.getPointAtLength(length))));
"""


def test_each_node_has_its_shape_delay_cost_and_wires_and_follows_a_reload(serve, browser):
    nodes = [
        {"name": "wide", "op": "conv", "weights": [[[1] * 5], [[2] * 5]], "padding": [2, 2]},
        {"name": "soft", "op": "tanh"},
        {"name": "sum", "op": "add", "inputs": ["soft", "x"]},
        {"name": "slow", "op": "max_pool", "size": 4},
    ]
    daemon = serve(write("p.json", pipeline(nodes, rate=1000)))
    browser.open(daemon).find(".card", "slow")
    assert browser.texts(".card .label") == ["x", "wide", "soft", "sum", "slow", "slow"]
    assert browser.texts(".card .shape") == ["[1] 1 kHz", "[2]", "[2]", "[2]", "[2] 250 Hz", "[2] 250 Hz"]
    assert browser.texts(".card .delay") == ["0 ms", "2 ms", "2 ms", "2 ms", "5 ms", "5 ms"]
    assert browser.texts(".card .added") == ["2 ms", "5 ms"]
    assert browser.texts(".card .cost")[:3] == ["–", "10 kMAC/s", "–"]
    assert sorted(browser.run(WIRES)) == [[0, 1], [0, 3], [1, 2], [2, 3], [3, 4], [4, 5]]

    daemon.put("p", pipeline([{"name": "other", "op": "mul", "value": "$g"}], 1000, parameters={"g": 1}))
    browser.find(".card", "other")
    assert browser.texts(".card .op") == ["input", "mul · live", "output"]
    assert browser.texts(".tag") == ["revision 2"]
    daemon.request("DELETE", "/v1/pipelines/p", status=204)
    browser.find(".empty", "There is no pipeline “p”")


def test_hundreds_of_nodes_fold_into_a_few_blocks_that_keys_open(serve, browser):
    layer = {"op": "conv", "weights": [[[0.5, 0.5]]], "padding": "causal"}
    names = [f"stack.{s}.layer.{n}.{part}" for s in range(3) for n in range(20) for part in "abcd"]
    daemon = serve(
        write("named.json", pipeline([layer | {"name": name} for name in names])),
        write("plain.json", pipeline([{"op": "tanh"}] * 200)),
    )
    browser.open(daemon, "pipelines/named").find(".card", "80 nodes")
    assert browser.texts(".card .op") == ["input", "80 nodes", "80 nodes", "80 nodes", "output"]
    assert browser.texts(".card .cost")[1:4] == ["1.28 MMAC/s"] * 3

    browser.run("document.querySelector('[role=tree] [tabindex=\"0\"]').focus()")
    assert browser.type(Keys.DOWN, Keys.DOWN, Keys.RIGHT).get_attribute("aria-expanded") == "true"
    assert browser.texts(".card .op").count("4 nodes") == 20
    browser.type(Keys.DOWN, Keys.ENTER, Keys.DOWN)
    assert browser.texts(".details strong") == ["stack.0.layer.0.a"]
    browser.type(*[Keys.LEFT] * 4)
    assert len(browser.texts(".card")) == 5
    browser.press("Open all")
    assert sorted(browser.run(WIRES)) == [[n, n + 1] for n in range(241)]

    browser.find("nav a", "plain").click()
    browser.find(".card", "16 nodes")
    assert browser.texts(".card .op") == ["input", *["16 nodes"] * 12, "8 nodes", "output"]
