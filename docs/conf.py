"""The manual as a site: python -m sphinx -W docs site"""

import re

from pygments.lexers.special import TextLexer

import cuelab

project = "cuelab"
author = copyright = "The cuelab developers"
release = cuelab.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["colon_fence"]
myst_heading_anchors = 4
default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
html_theme = "furo"
html_title = "cuelab"


def plain_equations(app, what, name, obj, options, lines):
    """Docstrings write |x| and `sd`², which reStructuredText would take for markup."""
    for index, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "...")) and not line.startswith("    "):
            lines[index] = re.sub(r"(`\w+`)(?=\w)", r"\1\\ ", line).replace("|", r"\|")


def setup(app):
    app.add_lexer("csv", TextLexer)  # Pygments has none for the manual's small files
    app.connect("autodoc-process-docstring", plain_equations)
