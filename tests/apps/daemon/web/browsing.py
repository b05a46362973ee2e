"""Headless Chromium, which can reach nothing but loopback."""

import shutil
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from support.waiting import PATIENCE

FLAGS = [
    "--headless",
    # Chromium's sandbox does not start for root, nor in most containers.
    "--no-sandbox",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--mute-audio",
    "--use-fake-ui-for-media-stream",
    "--use-fake-device-for-media-stream",
]

DROP = """
const [target, picker] = arguments, dataTransfer = new DataTransfer();
for (const file of picker.files) dataTransfer.items.add(file);
picker.remove();
target.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
"""


class Browser:
    def __init__(self, microphone=None):
        """`microphone` is a WAV file for the fake one to play."""
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + [f"--use-file-for-fake-audio-capture={microphone}"] * bool(microphone):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
        self.run = self.driver.execute_script

    def open(self, daemon, address="", width=1360, height=900, scheme="light"):
        self.resize(width, height)
        self.use_scheme(scheme)
        self.command("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(Path.cwd()))
        self.driver.get(f"{daemon.url}/#/{address}")
        return self

    def command(self, name, **arguments):
        return self.driver.execute_cdp_cmd(name, arguments)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.command("Emulation.setDeviceMetricsOverride", **size)

    def use_scheme(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.command("Emulation.setEmulatedMedia", features=features)

    def until(self, condition):
        wait = WebDriverWait(self.driver, PATIENCE, 0.05, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def find(self, selector, text=""):
        """Waits for a visible element that holds the text."""
        script = """return [...document.querySelectorAll(arguments[0])].find(
            (element) => element.checkVisibility() && element.textContent.includes(arguments[1]))"""
        return self.until(lambda: self.run(script, selector, text))

    def texts(self, selector):
        script = """return [...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility())
            .map((e) => e.textContent)"""
        return self.run(script, selector)

    def press(self, name):
        self.find("button", name).click()

    def type(self, *keys):
        """To whatever has the focus, and returns what has it then."""
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()
        return self.driver.switch_to.active_element

    def choose(self, path, input=0):
        self.find("button", "Choose a file")
        self.driver.find_elements(By.CSS_SELECTOR, "[type=file]")[input].send_keys(str(Path(path).resolve()))

    def drop(self, *paths):
        target = self.find("[aria-label='Try it']")
        picker = self.run("""return document.body.appendChild(
            Object.assign(document.createElement("input"), {type: "file", multiple: true}))""")
        picker.send_keys("\n".join(str(Path(path).resolve()) for path in paths))
        self.run(DROP, target, picker)

    def save(self, name):
        """Downloads a result, once there is one."""
        Path(name).unlink(missing_ok=True)
        self.find("[data-state=done] button", f"Save {name}").click()
        self.until(lambda: Path(name).exists() and Path(name).stat().st_size > 0)
        return name

    def traces(self, lane):
        """What a lane's chart shows: for each line, its (time, value) points."""
        script = """const canvas = document.querySelectorAll(".lane canvas")[arguments[0]];
            const lines = Chart.getChart(canvas)?.data.datasets ?? [];
            return lines.map(({data}) => data.map(({x, y}) => [x, y]))"""
        return self.run(script, lane)

    def faults(self):
        """Exceptions, and breaches of the page's policy. A refused request is not one."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]
