"""The `fleet` fixture comes from the installed plugin. The harness's own tests also run pytest inside pytest."""

pytest_plugins = ["pytester"]
