"""From findings to HTML."""

import math
import platform
from importlib.metadata import version
from typing import Any

import jinja2

from bayesnb.report import wording
from bayesnb.report.study import PROB, Study

_PACKAGES = ("bayesnb", "jax", "numpy", "scipy", "pandas", "scikit-learn")
_FILTERS = ("along", "between", "chance", "counted", "factor", "measure", "percent", "shortened", "small_percent")


def render(study: Study, **findings: Any) -> str:
    """The whole page. Autoescaping keeps every name and cell as text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(wording, name) for name in _FILTERS} | {"log": math.log}
    environment.tests["finite"] = math.isfinite
    environment.globals |= {"colours": {label: place for place, label in enumerate(study.shown_classes)}, "prob": PROB}
    return environment.get_template("report.html").render(
        study=study,
        target="the class" if study.labels.name is None else study.labels.name,
        versions={name: version(name) for name in _PACKAGES} | {"Python": platform.python_version()},
        **findings,
    )
