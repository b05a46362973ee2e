"""Remakes docs/browser.png, after scripts/build-web. From tests/: python3 -m web.screenshot MODEL"""

import io
import sys
import time
from pathlib import Path

from apps.daemon.web.browsing import Browser
from PIL import Image
from selenium.webdriver.common.by import By
from support.paths import ROOT
from web.built import SITE, serving


def main(model):
    browser = Browser()
    try:
        with serving(SITE) as server:
            browser.resize(880, 1080)
            browser.use_scheme("light")
            browser.driver.get(server.url)
            browser.driver.find_element(By.ID, "model-files").send_keys(str(Path(model).resolve()))
            browser.find("#status", "is ready")
            browser.press("Guitar riff")
            time.sleep(4.5)
            browser.run("scrollTo(0, 0); document.documentElement.style.overflow = 'hidden'")
            picture = Image.open(io.BytesIO(browser.driver.get_screenshot_as_png())).convert("RGB")
    finally:
        browser.driver.quit()
    picture.quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=1).save(ROOT / "docs/browser.png", optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
