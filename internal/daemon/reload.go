package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon/bounded"
	"github.com/doyen/doyen/internal/daemon/config"
)

// readLimit is how long a reload may wait for its files.
const readLimit = 10 * time.Second

// reloadable are the settings that take effect with no restart.
var reloadable = []string{"key-file", "peer", "priority", "admin-token-file"}

func (d *daemon) reloadOnRequest(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.Reloads:
		}
		if d.eventsFile != nil {
			d.eventsFile.Reopen()
		}
		err := d.reload()
		d.reloadFailed.Store(err != nil)
		if err != nil {
			d.log.Error("reload failed; the old settings stay", "error", err)
		}
	}
}

// readSettings gives up on a file that is a pipe or on a hung disk, so that the failure is reported.
func (d *daemon) readSettings() (*config.Settings, doyen.Config, string, error) {
	var (
		settings *config.Settings
		node     doyen.Config
		token    string
	)
	err := d.reads.Do(readLimit, func() (err error) {
		if settings, err = d.Reload(); err != nil {
			return err
		}
		if node, err = settings.Node(); err != nil {
			return err
		}
		token, err = settings.AdminTokenBeside(node.Keys)
		return err
	})
	if errors.Is(err, bounded.ErrStuck) {
		return nil, doyen.Config{}, "", fmt.Errorf("reading the settings and the keys: %w", err)
	}
	return settings, node, token, err
}

// reload changes everything or nothing.
func (d *daemon) reload() error {
	settings, wanted, token, err := d.readSettings()
	if err != nil {
		return err
	}
	// The new values must also suit the settings that stay.
	next := d.config
	next.Keys, next.Peers, next.Priority = wanted.Keys, wanted.Peers, wanted.Priority
	if _, err := config.Resolve(next); err != nil {
		return settings.Explain(err)
	}
	// Only the peers can still be refused, so they go first.
	if err := d.node.SetPeers(next.Peers); err != nil {
		return settings.Explain(err)
	}
	if err := d.node.SetKeys(next.Keys); err != nil {
		return settings.Explain(err)
	}
	if next.Algorithm == doyen.Mesh {
		if err := d.node.SetPriority(settings.Priority); err != nil {
			return settings.Explain(err)
		}
	}
	d.adminToken.Store(&token)
	d.log.Info("reloaded", "keys", len(next.Keys), "peers", len(next.Peers), "priority", settings.Priority)

	waiting := slices.DeleteFunc(d.Settings.Differences(settings), func(name string) bool { return slices.Contains(reloadable, name) })
	if !slices.Equal(wanted.Voters, d.config.Voters) && !slices.Contains(waiting, "voters") {
		waiting = append(waiting, "voters") // they derive from the peers
	}
	if len(waiting) > 0 {
		d.log.Warn("some changes need a restart", "settings", strings.Join(waiting, ","))
	}
	return nil
}
