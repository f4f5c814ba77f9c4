"""Prepare the docstrings for the API reference."""

import re

import griffe

SEVERAL_NAMES = re.compile(r"^(\w+(?:, \w+)+)((?: : .*)?(?:\n    .*)*)$", re.MULTILINE)


class PreparedDocstrings(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if not obj.docstring:
            return
        text = obj.docstring.value
        if obj.is_function and "\n{options}" in text:  # filled in on import
            text = griffe.dynamic_import(obj.path).__doc__
        # Parameters that share an entry would all be shown with the default of the first.
        obj.docstring.value = SEVERAL_NAMES.sub(
            lambda entry: "\n".join(name + entry[2] for name in entry[1].split(", ")), text
        )
