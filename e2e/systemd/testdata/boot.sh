#!/usr/bin/env bash
# Boots systemd as process 1 of a throwaway host, prints that process's id, and ends the host when standard
# input closes. Run it in the network namespace that the host is to have.
#
#   boot.sh NAME FOLDER
#
# The host sees this machine's /usr, /etc and /var through overlays whose changes stay in memory, and
# FOLDER as /shared. It starts none of this machine's services.
set -euo pipefail
[ "$1" = --unshared ] || exec unshare --mount --cgroup bash "$0" --unshared "$@"
name=$2 shared=$3
mount -t tmpfs tmpfs /run
root=/run/root
for dir in usr etc var; do
	mkdir -p $root/$dir /run/$dir.upper /run/$dir.work
	mount -t overlay overlay -o lowerdir=/$dir,upperdir=/run/$dir.upper,workdir=/run/$dir.work $root/$dir
done
for dir in bin sbin lib lib64; do ln -s usr/$dir $root/$dir; done
rm -rf $root/etc/systemd/system/* $root/usr/lib/systemd/system/*.target.wants $root/usr/lib/systemd/system-generators \
	$root/etc/{machine-id,hostname,doyen} $root/usr/sbin/policy-rc.d $root/var/{lib/doyen,log/doyen,log/journal}
systemd-id128 new >$root/etc/machine-id
printf '[Unit]\nWants=systemd-journald.service dbus.socket\n' >$root/etc/systemd/system/test.target

# The host gets a control group of its own, below the one that this script is in.
mount -t tmpfs tmpfs /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup
group=$(mktemp -d /sys/fs/cgroup/doyen-test.XXXXXX)
chmod 755 "$group"
finish() {
	echo 1 >"$group/cgroup.kill"
	while grep -q 'populated 1' "$group/cgroup.events"; do sleep 0.05; done
	find "$group" -depth -type d -delete
}
trap finish EXIT
(
	echo $BASHPID >"$group/cgroup.procs"
	SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 exec systemd-nspawn --quiet --directory $root --machine "$name" \
		--register=no --keep-unit --link-journal=no --resolv-conf=off --timezone=off --console=pipe \
		--capability=CAP_NET_ADMIN --bind "$shared:/shared" --boot -- --unit=test.target </dev/null >&2
) &
disown
until init=$(grep -s . "$group/payload/init.scope/cgroup.procs"); do
	kill -0 $!
	sleep 0.05
done
echo "${init%%$'\n'*}"
read -r || true
