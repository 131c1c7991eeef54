#!/bin/sh
set -e
getent group doyen >/dev/null || groupadd --system doyen
getent passwd doyen >/dev/null ||
	useradd --system --gid doyen --home-dir /var/lib/doyen --no-create-home --shell /usr/sbin/nologin doyen
# systemd would make these at the first start, but `doyen check` and `doyen force-new-group` come before it.
[ -e /var/lib/doyen ] || install -d -o doyen -g doyen -m 0700 /var/lib/doyen
[ -e /var/log/doyen ] || install -d -o doyen -g doyen -m 0755 /var/log/doyen
# The service is neither started nor restarted: it has no key at first, and later the operator should
# choose when the leader hands over.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true # no reason to leave the package half installed
fi
