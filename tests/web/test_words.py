"""The pages' own words for figures, settings and lists."""

import numpy as np
import pytest

from fewdim.wording import span
from fewdim_service.web.forms import entries
from fewdim_service.web.labels import remedy, reworded
from fewdim_service.web.wording import cell
from tests.support.processes import problem


def test_the_ends_of_a_range_keep_its_width():
    random = np.random.default_rng(0)
    for centre, share in 10 ** random.uniform([-8, -9], [12, 1], size=(2000, 2)):
        low = float(centre * random.choice([-1, 1]))
        width = float(centre * share)
        ends = [float(end.replace(",", "")) for end in span(low, low + width).split(" to ")]
        assert ends[1] - ends[0] == pytest.approx(width, rel=0.11)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("-1, -2", ["-1", "-2"]), ("-1,-2;n/a", ["-1", "-2", "n/a"]), ("-9,99", ["-9,99"])],
)
def test_a_list_is_split_but_a_decimal_comma_is_not(typed, meant):
    assert entries(typed) == meant


def test_a_cell_has_the_digits_of_its_file():
    cells = [float(np.float32(-0.050193)), 0.1 + 0.2, 2.0**60, 1e300, 7.0]
    assert [float(cell(each)) for each in cells] == [-0.050193, *cells[1:]]


def test_settings_get_their_labels_and_a_users_words_stay():
    said = reworded("`validation.column` names '`seed`'. Set the option 'separator' or 'header'.")
    assert said == "“Group, order or mark by” names '`seed`'. Set “Separator” or “Header row”."
    assert reworded("The target is 'seed'.") == "The target is 'seed'."
    note = "It is read as missing. To undo this, set undo=a, b:sentinel."
    assert remedy(note) == "undo=a, b:sentinel"
    assert "=" not in reworded(note)


@pytest.mark.slow
def test_advice_about_a_route_becomes_advice_about_a_page(server, size_model):
    fields = {"add": (None, "log")}
    said = problem(server.http.post(f"/ui/models/{size_model}/refit", files=fields), 404)
    assert "PUT" in said
    assert reworded(said).endswith("keeps no log. Start one on its Live tab.")
