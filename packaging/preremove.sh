#!/bin/sh
set -e
# dpkg says "remove" and rpm says "0" when this is no upgrade. The user and /var/lib/doyen stay: a voter's
# state must outlive its package.
[ "$1" = remove ] || [ "$1" = 0 ] || exit 0
if [ -d /run/systemd/system ]; then
	if [ "$1" = remove ]; then
		deb-systemd-invoke stop doyen.service || true # it asks policy-rc.d first
	else
		systemctl stop doyen.service || true
	fi
fi
# This needs no running systemd, and a host that has none has nothing to disable.
systemctl --no-reload disable doyen.service 2>/dev/null || true
