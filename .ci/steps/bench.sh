#!/usr/bin/env bash
# Checks the benchmark module, and runs a small version of it to show that it still works.
# etcd is left out, as it takes minutes to build. No figure is judged here: CI machines are too noisy.
set -euo pipefail
cd bench
go vet ./...
golangci-lint run ./...
go test ./...
go run . -contenders doyen,doyen-multicast,doyen-majority,keepalived,raft,memberlist \
  -measures failover,pair,loss,lossy-failover,seats,narrow,crowd,flood -trials 1 -beats 20 -crowd 8
