#!/usr/bin/env bash
# Majority mode: the model holds, and every broken variant of the model and of the code is caught.
# ci: aside
set -euo pipefail
model/check.sh
model/variants.sh
