"""Gives Python the packages that were fetched, ahead of those of the machine, and runs their `.pth` files."""

import os
import site
import sys

FOLDER = os.environ.get("AGENT_SITE", "/opt/agent/packages/pypi")

if os.path.isdir(FOLDER):
    installed = (at for at, it in enumerate(sys.path) if it.endswith(("site-packages", "dist-packages")))
    sys.path.insert(next(installed, len(sys.path)), FOLDER)
    # The machine's own `.pth` files have run by now, and may have imported its version of one of these.
    fetched = {name.partition(".")[0] for name in os.listdir(FOLDER)}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in fetched and "-packages/" in (getattr(module, "__file__", None) or ""):
            del sys.modules[name]
    site.addsitedir(FOLDER)
