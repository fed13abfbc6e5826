import pandas as pd
from bs4 import BeautifulSoup

from metaphoricity.report import layout, marked
from metaphoricity.report.style import format_columns


def test_a_wide_table_continues_in_a_second_one_and_markup_is_escaped():
    measures = {f"measure{index}": [0.12345] for index in range(10)}
    cells = layout.format_cells(pd.DataFrame({"verb": ["<b>50% & $x_1$"], **measures}))
    latex = layout.render_latex(cells, "Wide")
    assert latex.count(r"$<$b$>$50\% \& \$x\_1\$ &") == latex.count(r"\begin{longtable}") == 2
    assert latex.count("0.123") == 10
    assert "&lt;b&gt;50% &amp; $x_1$" in layout.render_html(cells)


def test_formatted_columns_have_minus_signs_dashes_for_missing_values_and_no_p_of_zero():
    table = pd.DataFrame({"rho": [-0.5, None], "auc_p": [1e-9, 0.02], "gain": [0.0, 0.0]}, index=["a", "b"])
    actual = format_columns(table, {"rho": ".2f", "auc_p": ".3f", "gain": ".1f"})
    assert actual.to_dict("list") == {"ρ": ["−0.50", "–"], "AUC p": ["<0.001", "0.020"], "gain": ["0.0", "0.0"]}


def test_unicode_symbols_become_latex_commands():
    assert r"$\alpha$ $\geq$ $\chi$ $\omega$" in layout.render_latex(pd.DataFrame({"measure": ["α ≥ χ ω"]}), "Signs")


def test_a_mark_contains_the_original_text_and_not_the_normalized_word(tmp_path):
    texts = {"a": "Grief SWAL-\nLOWED him.", "b": "No metaphor."}
    metaphors = pd.DataFrame(
        [{"text": "a", "start": 6, "end": 17, "word": "swallowed", "metaphoricity": 0.9, "novelty": 0.2}]
    )
    urls = marked.write_pages(texts, metaphors, tmp_path)
    articles = [BeautifulSoup((tmp_path / url).read_text("utf-8"), "html.parser").article for url in urls.values()]
    assert [article.text for article in articles] == list(texts.values())
    assert [[mark.text for mark in article("mark")] for article in articles] == [["SWAL-\nLOWED"], []]
