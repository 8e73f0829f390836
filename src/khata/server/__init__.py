"""The OpenEnv server. It knows the registry and the `Env` contract, and no environment's rules."""

import os

# Importing OpenEnv loads Gradio and the Hub's client, which read these once.
os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
