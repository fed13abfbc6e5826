"""Command-line entry point of the make targets: `run PROFILE`, `html`, `publish` and `lab`."""

import argparse
import sys
from pathlib import Path

from metaphoricity.report.lab import open_lab
from metaphoricity.report.pages import render_site
from metaphoricity.report.parameters import read_profile
from metaphoricity.report.publishing import publish_full_run
from metaphoricity.report.results import REPORTS
from metaphoricity.report.runner import run_profile
from metaphoricity.utils.errors import InputError, Unavailable

_SITE_DIRECTORIES = {"standard": REPORTS, "full": REPORTS, "demo": REPORTS / "demo"}


def _build_report(profile: str) -> Path:
    """Run the notebooks of `profile`, render them, and return the path of the index page."""
    site_directory = _SITE_DIRECTORIES.get(profile, REPORTS / "profiles" / profile)
    sample = read_profile(profile).get("sample", False)
    return render_site(site_directory, run_profile(profile), sample)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m metaphoricity.report", description=__doc__)
    parser.add_argument("command", choices=["run", "html", "publish", "lab"])
    parser.add_argument("options", nargs=argparse.REMAINDER, help="the profile for run, or JupyterLab options for lab")
    arguments = parser.parse_args()
    try:
        match arguments.command:
            case "run":
                print(_build_report(arguments.options[0] if arguments.options else "standard"))
            case "html":
                print(render_site(REPORTS / "published"))
            case "publish":
                publish_full_run()
            case "lab":
                open_lab(arguments.options)
    except (InputError, Unavailable, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
