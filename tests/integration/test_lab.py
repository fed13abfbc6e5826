"""`make lab` in a real browser."""

import os
import socket
import subprocess
import sys
import urllib.request
from contextlib import suppress

import nbformat
import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from metaphoricity.report import lab
from metaphoricity.report.notebooks import NOTEBOOKS
from metaphoricity.report.saving import LAB_DIRECTORY_VARIABLE

NOTEBOOK = "31_your_verbs.ipynb"
TIMEOUT = 120
IS_IN_VIEW_SCRIPT = """const {left, top} = arguments[0].getBoundingClientRect();
return arguments[0].contains(document.elementFromPoint(left + 5, top + 5))"""


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "workspace"


@pytest.fixture
def lab_url(tmp_path, workspace, browser):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=test"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    directories = {name: str(tmp_path / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")}
    environment = os.environ | directories | {LAB_DIRECTORY_VARIABLE: str(workspace)}
    url = f"http://127.0.0.1:{port}"

    def is_listening():
        with suppress(OSError):
            return urllib.request.urlopen(f"{url}/api").status == 200

    with subprocess.Popen([sys.executable, "-m", "metaphoricity.report", "lab", *options], env=environment) as server:
        try:
            wait_until(is_listening)
            yield url
            browser.get("about:blank")
        finally:
            server.terminate()


def wait_until(condition):
    return WebDriverWait(None, TIMEOUT).until(lambda _: condition())


def wait_for_element(browser, xpath):
    return wait_until(lambda: browser.find_element("xpath", xpath))


def open_notebook(browser, lab_url):
    browser.get(f"{lab_url}/lab/tree/{NOTEBOOK}?token=test")
    wait_for_element(browser, "//*[contains(., 'Python (metaphoricity) | Idle')]")


def run_all_cells(browser, parameter_code):
    """Append `parameter_code` to the parameters cell, and choose Run All Cells."""
    line = wait_for_element(browser, "//*[@class='cm-line'][starts-with(., 'seed')]")
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", line)
    line.click()
    ActionChains(browser).send_keys(Keys.END, Keys.ENTER, parameter_code).perform()
    wait_for_element(browser, "//*[@class='lm-MenuBar-itemLabel'][.='Run']").click()
    wait_for_element(browser, "//*[@class='lm-Menu-itemLabel'][.='Run All Cells']").click()


def download_results_in_new_tab(browser, download_directory):
    """Download the CSV file and the workbook from the results page in the second tab, and close that tab."""
    behavior = {"behavior": "allow", "downloadPath": str(download_directory)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", behavior)
    wait_until(lambda: len(browser.window_handles) == 2)
    browser.switch_to.window(browser.window_handles[1])
    wait_for_element(browser, "//td[.='obeyed']")
    assert not wait_for_element(browser, "//*[@class='viewer-help']").is_displayed()
    for name in ("verbs_results.csv", "verbs_results.xlsx"):
        wait_for_element(browser, f"//a[.='{name}']").click()
        wait_until((download_directory / name).exists)
    assert pd.read_excel(download_directory / "verbs_results.xlsx")["status"].tolist() == ["ok", "sparse"]
    browser.close()
    browser.switch_to.window(browser.window_handles[0])


def test_edit_a_parameter_run_the_notebook_and_open_its_result(browser, lab_url, workspace, tmp_path):
    tracked_notebook = (NOTEBOOKS / NOTEBOOK).read_bytes()
    (workspace / "my verbs.csv").write_text("verb\nobeyed\ntithe\n")
    browser.set_window_size(1400, 4000)
    open_notebook(browser, lab_url)
    run_all_cells(browser, "from pathlib import Path; name = 'my verbs'; verbs_file = Path(f'{name}.csv')")
    link_xpath = "//p[contains(., 'Saved in results/31_your_verbs-my_verbs-')]/a[.='verbs_results.html']"
    link = wait_for_element(browser, link_xpath)
    assert not browser.find_elements("css selector", "[data-mime-type='application/vnd.jupyter.stderr']")
    ActionChains(browser).key_down(Keys.CONTROL).send_keys("s").key_up(Keys.CONTROL).perform()
    wait_until(lambda: "my verbs" in (workspace / NOTEBOOK).read_text("utf-8"))
    assert (NOTEBOOKS / NOTEBOOK).read_bytes() == tracked_notebook

    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", link)
    link.click()
    download_results_in_new_tab(browser, tmp_path / "from the notebook")

    # JupyterLab's viewer displays instructions, whether or not the page is trusted.
    [page] = workspace.glob("results/*/verbs_results.html")
    browser.get(f"{lab_url}/lab/workspaces/other/tree/{page.relative_to(workspace)}")
    viewer_xpath = "//*[contains(@class, 'jp-HTMLViewer')]//iframe[starts-with(@src, 'blob')]"
    browser.switch_to.frame(wait_for_element(browser, viewer_xpath))
    assert "Open in New Browser Tab" in wait_for_element(browser, "//*[@class='viewer-help']").text
    browser.switch_to.default_content()
    untrusted_url = wait_for_element(browser, viewer_xpath).get_attribute("src")
    wait_for_element(browser, "//jp-button[contains(., 'Trust HTML')]").click()
    browser.switch_to.frame(wait_for_element(browser, f"{viewer_xpath}[@src != '{untrusted_url}']"))
    assert "Open in New Browser Tab" in wait_for_element(browser, "//*[@class='viewer-help']").text
    wait_for_element(browser, "//a[.='verbs_results.csv']").click()
    wait_for_element(browser, "//pre[contains(., 'obeyed,')][contains(., 'tithe,')]")
    browser.switch_to.default_content()

    # The instructions work.
    file_item = wait_for_element(browser, "//*[@class='jp-DirListing-itemText'][.='verbs_results.html']")
    ActionChains(browser).context_click(file_item).perform()
    wait_for_element(browser, "//*[@class='lm-Menu-itemLabel'][.='Open in New Browser Tab']").click()
    download_results_in_new_tab(browser, tmp_path / "from the file browser")

    # A request without authentication is still redirected to the login page.
    request = urllib.request.Request(f"{lab_url}/files/my%20verbs.csv", headers={"Sec-Fetch-Mode": "navigate"})
    assert "/login" in urllib.request.urlopen(request).url


def test_the_error_is_in_view_after_run_all_with_a_wrong_file_name(browser, lab_url):
    browser.set_window_size(1400, 800)
    open_notebook(browser, lab_url)
    run_all_cells(browser, "verbs_file = 'missing.csv'")
    error = wait_for_element(browser, "//pre[contains(., 'there is no missing.csv')]")
    wait_until(lambda: browser.execute_script(IS_IN_VIEW_SCRIPT, error))


def test_a_copy_is_updated_until_it_is_edited(tmp_path):
    lab.copy_notebooks(tmp_path)
    for name, edit in [("02_frequency", ""), ("03_abstractness", ", edited")]:
        copy = nbformat.read(tmp_path / f"{name}.ipynb", 4)
        copy.cells[0].source = "# Older"
        copy.metadata["copied_from"] = lab._hash_sources(copy)
        copy.cells[0].source += edit
        nbformat.write(copy, tmp_path / f"{name}.ipynb")
    assert lab.copy_notebooks(tmp_path) == ["03_abstractness.ipynb"]
    titles = [nbformat.read(file, 4).cells[0].source.splitlines()[0] for file in sorted(tmp_path.glob("0[23]*"))]
    assert titles == ["# Frequency", "# Older, edited"]
