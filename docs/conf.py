"""Sphinx configuration."""

from pathlib import Path

import mcwdfa

project = "mcwdfa"
author = "The mcwdfa developers"
copyright = "2027, the mcwdfa developers"
release = mcwdfa.__version__

extensions = [
    "matplotlib.sphinxext.plot_directive",
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
]
html_theme = "furo"
myst_heading_anchors = 3
autodoc_typehints = "none"
inherited_from_sklearn = (
    "get_metadata_routing, set_fit_request, set_predict_request, set_score_request"
)
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator",
    "exclude-members": f"{inherited_from_sklearn}, covariances_, tables",
}
numpydoc_show_class_members = False

plot_formats = [("png", 100)]
plot_html_show_formats = plot_html_show_source_link = False
plot_include_source = True
# The tutorial runs there, and leaves its summary there for the page to include.
plot_working_directory = str(Path(__file__).parent / "_generated")
Path(plot_working_directory).mkdir(exist_ok=True)
