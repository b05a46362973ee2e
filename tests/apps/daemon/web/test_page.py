"""What holds for the whole page: the token, text, a narrow window, and a daemon that goes away."""

from pathlib import Path
from urllib.parse import quote

from selenium.webdriver import Keys
from support.pipelines import pipeline, write
from support.signals import noise, save

MARKUP = "<img src=x onerror=alert(1)><b>&amp;\"'"
# The elements that reach past the window.
OVERFLOWING = """return [...document.querySelectorAll("#content *")]
    .filter((e) => e.getBoundingClientRect().right > innerWidth).map((e) => e.outerHTML)"""


def test_the_token_guards_lists_files_and_streams_and_all_works_by_keyboard(serve, browser):
    token = "s3(r)et/+=%"
    Path("token").write_text(token)
    gain = pipeline([{"name": "y", "op": "mul", "value": "$gain"}], parameters={"gain": 0.5})
    daemon = serve(write("p.json", gain), "--token-file", "token")
    browser.open(daemon).find("h1", "needs its token")
    browser.type("wrong", Keys.ENTER)
    browser.find("[role=alert]", "did not accept")
    browser.type(token + " ", Keys.ENTER)
    browser.find("h1", "p")

    save("x.wav", noise(800))
    browser.choose("x.wav")
    browser.until(lambda: any(browser.traces(1)))
    assert "s3" not in browser.driver.current_url

    browser.run("document.querySelector('#skip').focus()")
    browser.type(Keys.ENTER)
    reached = [browser.type(Keys.TAB).accessible_name for _ in range(22)]
    wanted = [
        "Loop it live",
        "Use the microphone",
        "Choose a file",
        "Spectrogram",
        "Zoom in",
        "Save y.wav",
        "gain",
    ]
    assert [name for name in reached if name in wanted][: len(wanted)] == wanted

    browser.press("Forget the token")
    browser.find("h1", "needs its token")
    assert browser.texts("nav a") == []


def test_names_and_keys_stay_text_and_fit_a_narrow_window(serve, browser):
    name = MARKUP + "w" * 60
    nodes = [{"name": name, "op": "mul", "value": f"${name}"}, {"name": "e" + name, "op": "peaks"}]
    description = pipeline(nodes, parameters={name: 1}, outputs=[name, "e" + name])
    daemon = serve(write(f"{MARKUP} #?%.json", description))
    stream = daemon.open(quote(f"{MARKUP} #?%"), key=MARKUP)
    browser.open(daemon, width=360, height=700)
    save(f"{MARKUP}.wav", noise(800))
    browser.choose(f"{MARKUP}.wav")
    for selector in ["h1", "nav a", ".card", ".slider", ".lane", ".events td", ".files", ".streams a"]:
        browser.find(selector, MARKUP)
    assert browser.run("return document.querySelectorAll('main img, main b, nav img').length") == 0
    assert browser.run(OVERFLOWING) == []

    browser.find(".streams a").click()
    browser.find(".slider", MARKUP)
    stream.send(noise(800))
    for selector in ["h2", ".summary", ".events td"]:
        browser.find(selector, MARKUP)
    assert browser.run("return document.querySelectorAll('main img, main b').length") == 0
    assert browser.run(OVERFLOWING) == []


def test_the_page_says_when_the_daemon_is_away_and_carries_on_when_it_is_back(serve, browser):
    daemon = serve()
    browser.open(daemon, "streams/7").find(".notice", "has ended")
    browser.find(".empty", "No streams")
    loaded = browser.run("return performance.getEntriesByType('resource').map(({name}) => name)")
    assert all(url.startswith(daemon.url) for url in loaded) and f"{daemon.url}/vendor/chart.js" in loaded
    assert b"Permission is hereby granted" in daemon.request("GET", "/vendor/chart-license.txt").body

    daemon.stop()
    browser.find("#outage", "keeps trying")
    serve(write("back.json", pipeline([{"op": "relu"}])), "--listen", f"127.0.0.1:{daemon.port}")
    browser.find("nav a", "back")
    assert browser.texts("#outage") == []
