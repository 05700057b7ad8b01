"""Ways to ask a running console, and to read and work its page."""

import contextlib
import http.client
import json
from urllib.parse import urlencode, urlsplit

import pytest
from browser import chromium, console
from conftest import BERTH, ROOT
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

CASES = ROOT / "tests/e2e/console_cases"
DEMO = ROOT / "examples/demo"


def send(served, target, method="GET", body=None, headers=None, tls=None):
    port = urlsplit(served.url).port
    connection = (
        http.client.HTTPSConnection("127.0.0.1", port, context=tls)
        if tls
        else http.client.HTTPConnection("127.0.0.1", port)
    )
    connection.request(method, target, body, headers or {})
    reply = connection.getresponse()
    reply.text = reply.read().decode()
    connection.close()
    return reply


def ask(served, route, body=None, **parameters):
    reply = send(served, f"/api/{route}?{urlencode(parameters)}", "POST" if body else "GET", body)
    assert reply.status == 200, reply.text
    return json.loads(reply.text)


class Page:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        ignored = [StaleElementReferenceException]
        return WebDriverWait(self.driver, 60, 0.05, ignored).until(lambda _: condition())

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def says(self, selector, *texts):
        def shown():
            return " ".join(" ".join(each.text for each in self.all(selector)).split())

        with contextlib.suppress(Exception):
            return self.until(lambda: all(text in shown() for text in texts))
        pytest.fail(f"{selector} lacks one of {texts}: {shown()!r}")

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

    def paste(self, text):
        """Into the view that checks a manifest, which then tries it."""
        box = self.one("#manifest")
        edit = "new Event('input', {bubbles: true})"
        typed = f"arguments[0].value = arguments[1]; arguments[0].dispatchEvent({edit})"
        self.script(typed, box, text)
        box.send_keys(Keys.CONTROL, Keys.ENTER)

    def tone(self, selector):
        classes = self.one(selector).get_attribute("class").split()
        return next(each for each in classes if each in ("good", "warning", "error"))

    @contextlib.contextmanager
    def narrow(self):
        phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        try:
            yield
        finally:
            self.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})

    def go(self, address):
        self.driver.execute_script("location.hash = arguments[0]", address)

    @contextlib.contextmanager
    def showing(self, *flags, at=""):
        with console(BERTH, *flags) as served:
            self.driver.get(f"{served.url}/#/{at}")
            yield served
            self.driver.get("about:blank")

    def incident(self, name, at=""):
        return self.showing("-f", ROOT / f"examples/incidents/{name}.yaml", at=at)

    def case(self, name, at=""):
        return self.showing("-f", CASES / name, at=at)


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


@pytest.fixture
def page(driver):
    """Afterwards, no script may have failed, nor the content security policy have been broken."""
    yield Page(driver)
    log = driver.get_log("browser")
    assert [each for each in log if each["source"] not in ("network", "recommendation")] == []
