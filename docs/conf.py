"""Sphinx's settings."""

import os

project = "skgp_social"
copyright = "2027, the skgp_social developers"
extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx_gallery.gen_gallery"]
html_theme = "pydata_sphinx_theme"
html_theme_options = {"header_links_before_dropdown": 4}
html_sidebars: dict[str, list[str]] = {"**": []}
default_role = "py:obj"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator,ClassifierMixin,RegressorMixin,Kernel,BaseCrossValidator",
    "exclude-members": "get_metadata_routing,set_fit_request,"
    "set_predict_request,set_score_request,classes_,answers_,cutpoints_,dispersion_",
}
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": ["../examples", "../course"],
    "gallery_dirs": ["examples", "course"],
    "filename_pattern": r".*",
    "ignore_pattern": r"__init__" if os.environ.get("SKGP_SOCIAL_DATA") else r"real_",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "capture_repr": (),
    "write_computation_times": False,
}
