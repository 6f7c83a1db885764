"""Pretrained networks: finding their files, and running them."""

import os

# Left alone, ONNX Runtime reports to its maker, and the hub's client describes this machine. Both read these
# when they are imported.
for _name in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
    os.environ.setdefault(_name, "1")
