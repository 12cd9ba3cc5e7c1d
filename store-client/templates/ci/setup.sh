#!/usr/bin/env bash
# Installs and builds what `execute` and `extract` need. No job that holds a credential runs this.
set -euo pipefail

if [[ -f requirements.txt ]]; then
    python3 -m pip install --requirement requirements.txt
fi
