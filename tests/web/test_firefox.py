"""A short pass in Firefox. Selenium drives it, since Playwright needs a build of its own."""

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from tests.support import samples
from tests.support.processes import PATIENCE, ok
from tests.support.programs import require

KEY = "se:cr@t/%41+key"


@pytest.fixture
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = require("firefox-esr")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # It looks up no host of its own.
    options.set_preference("network.proxy.type", 0)
    service = webdriver.FirefoxService(require("geckodriver"))
    with webdriver.Firefox(options, service) as driver:
        yield driver


def test_the_page_works_from_the_key_to_a_prediction(start_server, firefox, tmp_path):
    wait = WebDriverWait(firefox, PATIENCE, 0.1, [StaleElementReferenceException]).until

    def find(selector, text=""):
        def first(_):
            found = firefox.find_elements(By.CSS_SELECTOR, selector)
            return next((each for each in found if not text or text in each.text), None)

        return wait(first, f"There is no {selector} with {text!r}")

    server = start_server(api_key=KEY, slots=1)
    firefox.get(f"{server.url}/ui/models")
    find("#secret").send_keys("guess", Keys.ENTER)
    find(".alert", "key is wrong")
    find("#secret").clear()
    find("#secret").send_keys(KEY, Keys.ENTER)
    find("a", "Upload a table").click()

    samples.parts(60).drop(columns="grade").to_csv(tmp_path / "parts.csv", index=False)
    find("[type=file]").send_keys(str(tmp_path / "parts.csv"))
    Select(find("[aria-label='Type of tag']")).select_by_visible_text("category")
    find("button", "Apply the types").click()
    find("[name=kept]")
    find("[aria-label='Leave out tag']").click()
    find("summary", "More settings").click()
    for name, value in {"target": "size", "reducer": "none", "network": "linear"}.items():
        Select(find(f"[name={name}]")).select_by_value(value)
    find("button", "Fit the model").click()
    find("a", "Read the report")
    firefox.back()
    assert Select(find("[name=target]")).first_selected_option.text == "size"

    firefox.get(f"{server.url}/ui/models/parts")
    wait(lambda _: find(".plot img").get_property("naturalWidth"))
    find("a", "Samples").click()
    find(".chart:last-child circle").click()
    find("[name=row]:checked")
    find("a", "Predict").click()
    find("[name='0']").clear()
    find("[name='0']").send_keys("1,5", Keys.ENTER)
    answer = float(find("#answer .score").text)
    row = {each["name"]: each["example"] for each in ok(server.http.get("/models/parts"))["inputs"]}
    [expected] = server.predict("parts", [row | {"a": 1.5}])["predictions"]
    assert answer == pytest.approx(expected, 1e-3)
