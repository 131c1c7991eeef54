package main

import (
	"context"
	"maps"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/doyen/doyen"
	"github.com/doyen/doyen/doyentest"
)

func TestOnlyADeadNodesShardsMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		configs := doyentest.Configs(doyen.Config{}, "a", "b", "c", "d")
		for i := range configs {
			configs[i].Meta = configs[i].ID + ":8080"
		}
		group := doyentest.Start(t, configs...)
		var mu sync.Mutex
		workers := map[string]string{}
		for _, c := range configs {
			node := group.Node(c.ID)
			go func() {
				_ = holdShards(t.Context(), node, func(ctx context.Context, shard string) error {
					mu.Lock()
					workers[shard] = c.ID
					mu.Unlock()
					<-ctx.Done()
					return nil
				})
			}()
		}
		settled := func() map[string]string {
			time.Sleep(time.Minute)
			mu.Lock()
			defer mu.Unlock()
			return maps.Clone(workers)
		}

		before := settled()
		group.Crash("d")
		loads := map[string]int{}
		for shard, id := range settled() {
			if loads[id]++; id != before[shard] && before[shard] != "d" {
				t.Errorf("%s moved from %s to %s", shard, before[shard], id)
			}
		}
		if min(loads["a"], loads["b"], loads["c"]) != 21 || loads["a"]+loads["b"]+loads["c"] != shards {
			t.Errorf("the loads are %v", loads)
		}
		// The checksum of this key is 0xcbf43926, which is 38 modulo 64.
		if address, found := route(group.Node("a"), "123456789"); !found || address != settled()["shard-38"]+":8080" {
			t.Errorf("the key is routed to %q", address)
		}
	})
}
