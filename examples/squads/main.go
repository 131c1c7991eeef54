// Command squads runs one host of a fleet with two tiers. Each squad has a leader. The site is led by the base
// station, or while that is away by one of the squads' leaders.
//
// A robot is in two groups, its squad's and the site's, and both use one socket. The base is in the site's alone.
//
//	squads -key key -multicast wlan0 -id base
//	squads -key key -multicast wlan0 -id r1 -squad red
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/doyen/doyen"
)

// work starts a leader's duties, and returns what ends them. That may take its time, unless the cause is
// [doyen.ErrLost].
type work func() (finish func(cause error))

func (w work) lead(ctx context.Context, _ doyen.Term) error {
	finish := w()
	<-ctx.Done()
	finish(context.Cause(ctx))
	return nil
}

// runBase leads the site whenever it can, as a higher tier always takes over.
func runBase(ctx context.Context, config doyen.Config, siteWork work) (err error) {
	config.Group, config.Tier = "site", 1
	site, err := doyen.Start(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, site.Close()) }()
	return site.Lead(ctx, siteWork.lead)
}

// runRobot stands for the site only while it leads its squad. The rest of the time its site node still relays
// the election, and knows who leads.
func runRobot(ctx context.Context, config doyen.Config, squadName string, squadWork, siteWork work) (err error) {
	config.Group = "squad-" + squadName
	squad, err := doyen.Start(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, squad.Close()) }()

	config.Group, config.Ineligible = "site", true
	config.Share, config.Listen, config.Transport = squad, "", nil
	site, err := doyen.Start(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, site.Close()) }()

	return squad.Lead(ctx, func(ctx context.Context, _ doyen.Term) error {
		// The site's work may rely on the squad's, so that begins before it and ends after it.
		finish := squadWork()
		defer func() { finish(context.Cause(ctx)) }()
		return site.Stand(ctx, siteWork.lead)
	})
}

func announce(what string) work {
	return func() func(error) {
		log.Printf("leading %s", what)
		return func(cause error) { log.Printf("no longer leading %s: %v", what, cause) }
	}
}

func main() {
	var config doyen.Config
	flag.StringVar(&config.ID, "id", "", "this host's `name`")
	flag.StringVar(&config.Multicast, "multicast", "", "the `interface` on which the fleet meets")
	squad := flag.String("squad", "", "this robot's `squad`; leave it out on the base station")
	keyFile := flag.String("key", "", "a `file` from doyen keygen")
	flag.Parse()
	if err := run(config, *squad, *keyFile); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func run(config doyen.Config, squad, keyFile string) (err error) {
	if config.Keys, err = doyen.ReadKeyFile(keyFile); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if squad == "" {
		return runBase(ctx, config, announce("the site"))
	}
	return runRobot(ctx, config, squad, announce("squad "+squad), announce("the site"))
}
