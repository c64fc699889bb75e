"""Makes docs/report.png, the README's picture: the verdict and the first charts of `rankwise demo`.

Run `python -m scripts.report_picture` from the repository's root, with Chromium on PATH.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.browser import chromium, find_chromium, visit

PICTURE = Path(__file__).parent.parent / "docs" / "report.png"
WIDTH = 1160


def screenshot(report: Path) -> bytes:
    """The verdict, the table that decides, and the first heat map and dendrogram."""
    with chromium() as browser:
        page = visit(browser, report, width=WIDTH).page
        later = "section:not(:first-of-type)"
        page.add_style_tag(content=f"{later}:not(:has(.rw-dendrogram)), {later} .rw-table {{display: none}}")
        box = page.locator(".rw-dendrogram").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 12}
        return page.screenshot(full_page=True, clip=clip)


def main() -> None:
    if not find_chromium():
        sys.exit("This needs Chromium on PATH.")
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "rankwise", "demo", "--html", "report.html"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        PICTURE.write_bytes(screenshot(Path(folder, "report.html")))
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
