"""What a person does on a page."""

import re

from playwright.sync_api import expect


def drop(page, name, table):
    content = table if isinstance(table, str | bytes) else table.to_csv(index=False)
    buffer = content if isinstance(content, bytes) else content.encode()
    field = page.get_by_label(re.compile("^\\s*Drop ")).locator("visible=true").first
    field.set_input_files({"name": name, "mimeType": "text/csv", "buffer": buffer})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def press_for_page(page, name):
    """Waits for the page that it leads to, which may look like this one."""
    before = page.url
    press(page, name)
    page.wait_for_url(lambda url: url != before)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def unfold(page, summary):
    page.locator("summary").filter(has_text=summary).click()


def field(page, label):
    """By the start of its label, which for a list goes on with the options."""
    return page.get_by_label(re.compile(f"^\\s*{re.escape(label)}(\\s|$)")).locator("visible=true")


def alert(page):
    return page.get_by_role("alert").filter(has_text=re.compile(r"\S"))


def row_of(page, table, text):
    return page.get_by_role("region", name=table).get_by_role("row").filter(has_text=text)


def shown_id(page):
    return page.url.partition("?")[0].rpartition("/")[2]


def set_up_fit(page, name, target, network="Linear"):
    field(page, "Column to predict").select_option(label=target)
    field(page, "Model name").fill(name)
    unfold(page, "More settings")
    field(page, "Reducer").select_option(label="PCA")
    field(page, "Components").fill("3")
    field(page, "Network").select_option(label=network)


def fit(page):
    press(page, "Fit the model")
    follow(page, "Read the report")
    expect(page.get_by_role("heading", name="How it was made")).to_be_visible()


def shown_plots(page):
    page.wait_for_load_state()
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    images = page.locator("main img").all()
    for image in images:
        image.scroll_into_view_if_needed()
        expect(image).to_have_js_property("complete", True)
        assert image.evaluate("image => image.naturalWidth")
    return [image.get_attribute("alt") for image in images]
