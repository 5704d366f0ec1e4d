import json
import xml.etree.ElementTree as ET

import pytest

import azoic_sql as az

LABELS = ["</script><b>", "=1+1", 'a"\\b', "it's\u2028"]


@pytest.fixture(scope="module")
def chart():
    book = {LABELS[2]: LABELS, "y": [1, 2, 3, 4], "s": [2] * 4}
    return az.plot_one_way(az.one_way_table(book, LABELS[2], "y", {LABELS[0]: "s"}))


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF")])
def test_pictures_are_of_the_kind_that_the_name_asks_for(chart, tmp_path, name, start):
    az.save(chart, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_labels_stay_text_in_svg_json_and_html(chart, tmp_path):
    for ending in ("svg", "json", "html"):
        az.save(chart, tmp_path / f"a.{ending}")
    assert set(LABELS[:3]) <= set(ET.parse(tmp_path / "a.svg").getroot().itertext())
    assert json.loads((tmp_path / "a.json").read_bytes()) == chart.to_dict()
    page = (tmp_path / "a.html").read_text("utf-8")
    assert page.count("</script>") == 2 and "<script src" not in page


def test_an_unknown_ending_or_a_table_is_refused(chart, tmp_path):
    with pytest.raises(az.UsageError, match=r"\.html, \.svg"):
        az.save(chart, tmp_path / "a.jpg")
    with pytest.raises(az.UsageError, match="takes a chart"):
        az.save({"y": [1]}, tmp_path / "a.png")
    assert not list(tmp_path.iterdir())
