#!/usr/bin/env bash
# Checks lease.pml in full, then that removing any one safety rule breaks it. Needs spin and gcc.
set -euo pipefail
model=$(realpath "$(dirname "$0")/lease.pml")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# verify OPTIMISATION [SPIN FLAG]
verify() {
  spin "${@:2}" -a "$model" >/dev/null
  gcc "$1" -w -DSAFETY -DNOREDUCE -o pan pan.c
  ./pan -m1000000 -w24 -n >report || true
}

verify -O2
if ! grep -q 'errors: 0$' report || grep -q -e 'too small' -e 'not completed' report; then
  cat report
  exit 1
fi
echo "the model holds in all $(awk '/states, stored/ {printf "%d", $1}' report) states"

for variant in NO_WAIT NO_SYNC NO_TOKEN_CHECK SUMS NO_BURN NO_LESSON; do
  verify -O0 "-D$variant"
  if ! broken=$(grep -o -m1 'assertion violated .* (at' report); then
    echo "$variant: no assertion failed, so the model does not show that this rule is needed"
    exit 1
  fi
  echo "$variant: ${broken% (at}"
done
