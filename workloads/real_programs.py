"""real_programs.py tests|web|numpy: runs other people's Python on one thread, for about ten seconds."""

import importlib
import io
import sys
import time
import unittest
import wsgiref.util
from typing import Any, Callable


def tests() -> None:
    """A part of CPython's own test suite."""
    names = [f"test.test_{name}" for name in ("textwrap", "difflib", "fractions", "configparser", "pprint")]
    unittest.TextTestRunner(io.StringIO()).run(unittest.defaultTestLoader.loadTestsFromNames(names))


def web() -> None:
    """A Flask application, which gets its requests without a network."""
    flask = importlib.import_module("flask")
    application = flask.Flask("shop")
    page = application.jinja_env.from_string("{% for row in rows %}<li>{{ row|title }} {{ name }}{% endfor %}")
    application.add_url_rule("/<name>", "cart", lambda name: flask.render_template(page, name=name, rows=["a b"] * 20))
    for _ in range(2000):
        request: dict[str, Any] = {"PATH_INFO": "/cart"}
        wsgiref.util.setup_testing_defaults(request)
        b"".join(application(request, lambda status, headers: None))


def numpy() -> None:
    np = importlib.import_module("numpy")
    values = np.random.default_rng(1).random((300, 300))
    for _ in range(20):
        np.sort(values), np.fft.fft2(values), np.percentile(values, 30, axis=0), np.histogram(values), np.std(values)


scenes: dict[str, Callable[[], None]] = {"tests": tests, "web": web, "numpy": numpy}
while time.process_time() < 10:
    scenes[sys.argv[1]]()
