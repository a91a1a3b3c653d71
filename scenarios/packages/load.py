"""Imports the given modules, and fails only if none can be imported: a wheel may ship some for other systems."""

import importlib
import os
import runpy
import sys
import traceback

loaded = not sys.argv[1:]
names, sys.argv[1:] = sys.argv[1:], []
for name in names:
    try:
        if name == "sitecustomize":
            # Ours has taken its name. Installed as usual, it would run at every start.
            path = os.path.join(os.environ["AGENT_SITE"], name)
            runpy.run_path(f"{path}/__init__.py" if os.path.isdir(path) else f"{path}.py")
        else:
            importlib.import_module(name)
        loaded = True
    except SystemExit:
        loaded = True
    except Exception:
        traceback.print_exc()
sys.exit(0 if loaded else 1)
