// Package systemd tests the Debian package under a real systemd, on hosts that share nothing with this
// machine but its programs. `.ci/steps/systemd.sh` builds the package and runs the tests.
package systemd
