#!/usr/bin/env bash
# The example alerts fire when they should, and only then.
set -euo pipefail
if ! command -v promtool >/dev/null; then
	# Debian's package is unpacked and not installed, as installing it would start a server.
	tools=$PWD/.cache/prometheus
	if [ ! -x "$tools/usr/bin/promtool" ]; then
		mkdir -p "$tools"
		(cd "$tools" && { apt-get download -qq prometheus || { apt-get update -qq && apt-get download -qq prometheus; }; })
		dpkg-deb --extract "$tools"/prometheus_*.deb "$tools"
	fi
	PATH=$tools/usr/bin:$PATH
fi
promtool check rules packaging/alerts.yml
promtool test rules packaging/alerts_test.yml
