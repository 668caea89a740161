pytest_plugins = ["tests.support.harness"]
