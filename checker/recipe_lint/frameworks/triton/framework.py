"""Triton as the core sees it."""

from recipe_lint.frameworks.interface import Framework


class Triton(Framework):
    name, modules, compiler = "triton", ("triton",), "Triton"
    shown_variables = suspect_variables = ("TRITON_PTXAS_PATH", "TRITON_LIBDEVICE_PATH")


FRAMEWORK = Triton()
