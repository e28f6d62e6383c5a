"""Sphinx's settings for `make docs`."""

project = html_title = "minimlir"
extensions = ["myst_parser"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3


def setup(app):
    from pygments.lexers import LlvmLexer

    app.add_lexer("mlir", LlvmLexer)  # Near enough, and Pygments has none for MLIR.


suppress_warnings = ["misc.highlighting_failure"]
