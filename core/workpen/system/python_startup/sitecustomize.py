"""Python runs this at start-up in a workspace, whose `env` puts this folder on PYTHONPATH.

Any version of Python may read it, so it has no newer syntax.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
if sys.version_info >= (3, 7) and "WORKPEN_PATH" in os.environ:
    import workpen_imports
sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _here]
if "workpen_imports" in sys.modules:
    workpen_imports.redirect(os.environ["WORKPEN_SOURCE"], os.environ["WORKPEN_PATH"])
    if "WORKPEN_TRIAL_OF" in os.environ:
        workpen_imports.redirect(os.environ["WORKPEN_TRIAL_OF"], os.environ["WORKPEN_PATH"])

# Run the `sitecustomize` that this one hides, if there is one.
_this = sys.modules.pop(__name__)
try:
    import sitecustomize  # noqa: F401
except ImportError as _error:
    sys.modules["sitecustomize"] = _this
    if "sitecustomize" not in str(_error):
        raise
