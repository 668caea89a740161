"""Headless Chromium that can reach this machine only."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

PATIENCE_SECONDS = 60
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    *("--disable-dev-shm-usage", "--hide-scrollbars"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)


class Browser(webdriver.Chrome):
    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText.trim())"
        return self.execute_script(script, selector)

    def text(self, selector="main"):
        return "\n".join(self.texts(selector))

    def until(self, condition):
        WebDriverWait(self, PATIENCE_SECONDS, 0.05).until(lambda _: condition())

    def press(self, label):
        """Follows the first link or button with this label, and waits for the next page."""
        named = f"//*[self::a or self::button][normalize-space()='{label}']"
        self.execute_script("window.isOld = true")
        self.find_element(By.XPATH, named).click()
        arrived = "return !window.isOld && document.readyState === 'complete'"
        self.until(lambda: self.execute_script(arrived))

    def sign_in(self, url, login):
        self.get(url)
        self.press("Sign in with GitHub")
        self.press(login)

    def look(self, width=1280, height=900, scheme="light", scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def forget(self):
        self.get("about:blank")
        self.execute_cdp_cmd("Network.clearBrowserCookies", {})
        self.get_log("browser")
        self.look()


@contextmanager
def chromium():
    driver = shutil.which("chromedriver")
    assert driver, "Install Chromium and ChromeDriver. On Debian: chromium and chromium-driver."
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Chromium does not start as root with its own sandbox.
    for flag in FLAGS + (("--no-sandbox",) if os.geteuid() == 0 else ()):
        options.add_argument(flag)
    with Browser(options, webdriver.ChromeService(driver)) as browser:
        yield browser
