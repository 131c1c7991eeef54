// Package daemon is `doyen run`: one node, with its duties, its API, its events file and its log.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/internal/daemon/api"
	"github.com/doyen/doyen/internal/daemon/bounded"
	"github.com/doyen/doyen/internal/daemon/config"
	"github.com/doyen/doyen/internal/daemon/duty"
	"github.com/doyen/doyen/internal/daemon/events"
	"github.com/doyen/doyen/internal/daemon/report"
	"github.com/doyen/doyen/internal/daemon/spool"
)

// Options is what the program gives the daemon.
type Options struct {
	Settings *config.Settings
	// Reload reads the settings again, each time that something arrives on Reloads.
	Reload  func() (*config.Settings, error)
	Reloads <-chan os.Signal

	Page           http.Handler
	Version        string
	Stdout, Stderr io.Writer
}

type daemon struct {
	Options
	config doyen.Config // as at the start
	duty   *duty.Duty
	node   *doyen.Node

	log        *slog.Logger
	logOut     *spool.Writer
	journal    *events.Journal
	eventsFile *events.File // nil unless events go to a path

	adminToken   atomic.Pointer[string]
	reloadFailed atomic.Bool
	reads        bounded.Series // of the files, for a reload

	serving  atomic.Bool
	stopping chan time.Duration // delivers the time that the stop may take, once it has begun
}

// Run runs the node until ctx ends, which is a planned stop, or until its command ends. Everything that can
// be refused is refused before the node sends a packet, as a [*config.Error] or a [*duty.ExitError].
func Run(ctx context.Context, o Options) error {
	d := &daemon{Options: o, logOut: spool.New(o.Stderr, nil), stopping: make(chan time.Duration, 1)}
	defer d.logOut.Close()
	d.log = newLogger(d.logOut, o.Settings, isJournal(o.Stderr))
	result := make(chan error, 1)
	go func() { result <- d.run(ctx) }()
	return d.awaitEnd(ctx, result)
}

func (d *daemon) run(ctx context.Context) error {
	if err := d.check(); err != nil {
		return err
	}
	if err := d.duty.Permitted(); err != nil {
		return d.Settings.Explain(err)
	}
	if err := d.awaitNetwork(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	listener, err := d.listen()
	if err != nil {
		return err
	}
	if listener != nil {
		defer listener.Close() //nolint:errcheck // the server may have closed it already
	}
	if err := d.openJournal(); err != nil {
		return err
	}
	defer d.journal.Close()

	d.config.Logger = d.log
	d.config.Ineligible = !d.duty.Ready(ctx)
	if ctx.Err() != nil {
		return nil
	}
	if d.node, err = doyen.Start(d.config); err != nil {
		return d.Settings.Explain(err)
	}
	return d.serve(ctx, listener)
}

func (d *daemon) check() (err error) {
	s := d.Settings
	if d.config, err = s.Node(); err != nil {
		return err
	}
	token, err := s.AdminTokenBeside(d.config.Keys)
	if err != nil {
		return err
	}
	d.adminToken.Store(&token)
	if err := checkVIPsApart(s, d.config); err != nil {
		return err
	}
	commandOut := d.Stdout
	switch s.Events {
	case "", config.Off:
	case "-":
		commandOut = d.Stderr
	default:
		if err := events.CheckPath(s.Events); err != nil {
			return d.blameEvents(err)
		}
	}
	d.duty, err = s.Duty(d.config, commandOut, d.log)
	return err
}

// listen returns nil if the API is off.
func (d *daemon) listen() (net.Listener, error) {
	if d.Settings.HTTP == config.Off {
		return nil, nil
	}
	listener, err := net.Listen("tcp", d.Settings.HTTP)
	if err != nil {
		return nil, d.Settings.Blame("http", fmt.Errorf("%w; choose another address, or use --http off", err))
	}
	return listener, nil
}

func (d *daemon) openJournal() (err error) {
	out := io.Discard
	switch d.Settings.Events {
	case "", config.Off:
	case "-":
		out = d.Stdout
	default:
		if d.eventsFile, err = events.Open(d.Settings.Events); err != nil {
			return d.blameEvents(err)
		}
		out = d.eventsFile
	}
	d.journal = events.NewJournal(out, d.log)
	return nil
}

func (d *daemon) blameEvents(err error) error {
	return d.Settings.Blame("events", fmt.Errorf("%w; name a file that this user can write, in a folder that exists", err))
}

// serve returns when the node has closed and its last event is in the journal.
func (d *daemon) serve(ctx context.Context, listener net.Listener) error {
	d.serving.Store(true)
	watch := d.node.Watch(context.Background())
	d.announce(listener)
	if listener != nil {
		defer api.Serve(listener, d.routes(), d.log)()
	}

	running, stop := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	tasks.Go(func() {
		defer stop()
		for event := range watch {
			d.journal.Add(report.NewEvent(event, d.config.Mode))
		}
	})
	tasks.Go(func() {
		<-running.Done()
		d.stopping <- d.duty.StopLimit()
		if ctx.Err() != nil {
			d.log.Info("stopping", "reason", context.Cause(ctx))
		}
		_ = d.node.Close() // its result is collected below
	})
	// These two may be stuck on a file or a socket, so nothing waits for them.
	go d.reloadOnRequest(running)
	go d.informSystemd(running)

	err := d.duty.Run(d.node)
	stop()
	tasks.Wait()
	if closing := d.node.Close(); closing != nil {
		d.log.Warn("the node did not close cleanly", "error", closing)
	}
	if exit, ok := errors.AsType[*duty.ExitError](err); ok && exit.Code == 0 {
		return nil
	}
	return err
}

func (d *daemon) announce(listener net.Listener) {
	c := d.config
	address := config.Off
	if listener != nil {
		address = listener.Addr().String()
	}
	d.log.Info("started", "node", c.ID, "group", c.Group, "listen", d.node.Addr(), "http", address,
		"algorithm", c.Algorithm, "mode", c.Mode, "heartbeat", c.Heartbeat.String(), "version", d.Version)
	for _, warning := range Warnings(d.Settings, c) {
		d.log.Warn(warning)
	}
}

// httpHosts are the names by which the API may be reached.
func (d *daemon) httpHosts() []string {
	hostname, _ := os.Hostname() // empty if unknown, and that names nobody
	listening, _, _ := net.SplitHostPort(d.Settings.HTTP)
	short, _, _ := strings.Cut(hostname, ".")
	return append([]string{hostname, short, listening}, d.Settings.HTTPHosts...)
}

func (d *daemon) routes() http.Handler {
	return api.Handler(api.Options{
		Node: d.node, Journal: d.journal, Page: d.Page, Version: d.Version,
		Hosts:        d.httpHosts(),
		Problem:      d.duty.Problem,
		AdminToken:   func() string { return *d.adminToken.Load() },
		LogLinesLost: d.logOut.Lost,
		ReloadFailed: d.reloadFailed.Load,
	})
}
