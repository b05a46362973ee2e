"""How the benchmark's figures are stored, shown and put into a page."""

from harness.findings import Comparison, Omission, Table
from report.page import block_names, fill
from report.results import Results
from report.tables import blocks
from support.paths import ROOT


def against_peer(our_us, rival_us):
    return [Comparison(Table.SMALL_MODELS, "Model", 64, our_us, "peer", rival_us)]


def cells(table):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def test_a_ratio_is_the_quotient_of_the_times_as_shown_and_a_loss_is_bold():
    rows = {"win": against_peer(1.004, 9.996), "loss": against_peer(12_345, 6_170)}
    assert cells(blocks(Results("CPU", {}, rows))["small-models"]) == [
        ["Model", "64", "peer", "1.00", "10.0", "10.0x"],
        ["Model", "64", "peer", "12,300", "6,170", "**0.50x**"],
    ]


def test_rows_that_are_left_out_for_one_reason_share_a_line():
    rows = {"a": [Omission("no file")], "b": [Omission("no file")], "c": [Omission("no driver")]}
    assert blocks(Results("CPU", {}, rows))["left-out"].splitlines() == [
        "- Left out of `a`, `b`: no file.",
        "- Left out of `c`: no driver.",
    ]


def test_measuring_again_replaces_only_the_rows_that_gave_figures(tmp_path):
    old, new = against_peer(1, 2), against_peer(3, 4)
    rows = dict.fromkeys(["kept", "again", "missing"], old)
    Results("CPU", {"peer": "1", "player": "1"}, rows, rough=list(rows)).write(tmp_path / "results.json")
    newer = Results("CPU", {"peer": "2"}, {"added": new, "again": new, "missing": [Omission("no file")]})

    merged = Results.read(tmp_path / "results.json").updated(newer, ["kept", "added", "again", "missing"])

    assert list(merged.rows.items()) == [("kept", old), ("added", new), ("again", new), ("missing", old)]
    assert merged.rough == ["kept", "missing"]
    assert merged.software == {"peer": "2", "player": "1"}


def test_filling_a_page_changes_only_its_blocks(tmp_path):
    page = tmp_path / "page.md"
    text = "".join(f"Prose\n<!-- scripts/bench: {name} -->\n{{}}<!-- to here -->\n" for name in "ab")
    page.write_text(text.format("", "old\n"))
    fill(page, {"a": r"new \1", "b": ""})
    assert page.read_text() == text.format("\nnew \\1\n\n", "")


def test_the_manual_has_a_place_for_each_block():
    places = block_names(ROOT / "docs/performance.md") | block_names(ROOT / "README.md")
    assert places == {"chart", *blocks(Results.read(ROOT / "docs/performance.json"))}
