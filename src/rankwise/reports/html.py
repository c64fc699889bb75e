"""A view as one offline page, or as a fragment for a notebook."""

import base64
import hashlib
import platform
from functools import cache
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from rankwise.reports.labels import joints, plain, shortened
from rankwise.reports.view import View

_PACKAGES = ("rankwise", "numpy", "scipy", "numba", "scikit-learn")


def page(view: View) -> str:
    script = template("report.js").render()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return template("page.html").render(script_digest=digest, **_context(view))


def notebook(view: View) -> str:
    """An HTML fragment with no ids and only scoped styles, so a notebook may hold any number of them."""
    return template("notebook.html").render(_context(view))


def template(name: str, package: str = "rankwise.reports") -> Template:
    """A template from the package's `templates` folder. It escapes every value."""
    return _environment(package).get_template(name)


def _context(view: View) -> dict[str, object]:
    from rankwise.reports.html_parts import Parts

    versions = {"Python": platform.python_version()} | {package: version(package) for package in _PACKAGES}
    return {"view": view, "parts": Parts(view), "versions": versions}


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: plain(value) if type(value) is str else value,
    )
    environment.filters.update(breakable=_breakable, shortened=shortened)
    return environment


def _breakable(name: str) -> str:
    """A long spec or path, with the places marked where a line may end."""
    return Markup("<wbr>").join(joints(plain(name))) if len(name) > 14 else name
