"""What libraries do when they are first imported."""

import os
import threading

from test_ordinary import PLUGINS

os.environ.setdefault("LAZY_LIBRARY_READY", "1")
threading.Thread(target=threading.Event().wait, daemon=True).start()
TABLE = {"cpu": [1, 2]}
PLUGINS.append(type("Plugin", (), {}))
