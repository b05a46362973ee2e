from apps.daemon.pipelines import gain
from support.pipelines import write


def test_the_browser_example_streams_the_microphone_with_a_token(serve, browser, monkeypatch):
    monkeypatch.setenv("PULSELINE_TOKEN", "c2VjcmV0/+==")
    daemon = serve(write("overdrive.json", gain()))
    browser.driver.get(f"{daemon.url}/microphone.html")
    browser.find("[name=token]").send_keys("c2VjcmV0/+==")
    browser.press("Start")
    browser.until(lambda: browser.find("meter").get_property("value") > 0)
    browser.press("Stop")
    assert '"type":"end"' in browser.find("pre", "closed: end").text
