#!/usr/bin/env bash
# The adapters for other libraries, which are modules of their own. Their tests use only simulated time.
# ci: aside
set -euo pipefail
for module in examples/gocron examples/controller-runtime; do
  (
    cd "$module"
    golangci-lint run ./...
    go test ./...
  )
done
