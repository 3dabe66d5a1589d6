#!/usr/bin/env bash
# Print the README's example, and take the picture of its report. Needs Chromium.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
uv run basisforge fit data/clinic.csv --out "$scratch/clinic"
chromium --headless --no-sandbox --disable-background-networking --hide-scrollbars --user-data-dir="$scratch/profile" \
    --window-size=1100,600 --screenshot=docs/report.png "file://$scratch/clinic/report.html"
