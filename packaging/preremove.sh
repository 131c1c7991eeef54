#!/bin/sh
set -e
# dpkg says "remove" and rpm says "0" when this is no upgrade. The user and /var/lib/doyen stay: a voter's
# state must outlive its package.
if [ -d /run/systemd/system ] && { [ "$1" = remove ] || [ "$1" = 0 ]; }; then
	systemctl disable --now doyen.service
fi
