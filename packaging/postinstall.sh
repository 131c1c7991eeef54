#!/bin/sh
set -e
getent group doyen >/dev/null || groupadd --system doyen
getent passwd doyen >/dev/null ||
	useradd --system --gid doyen --home-dir /var/lib/doyen --no-create-home --shell /usr/sbin/nologin doyen
# The service is neither started nor restarted: it has no key at first, and later the operator should
# choose when the leader hands over.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
