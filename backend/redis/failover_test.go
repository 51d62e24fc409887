package redis

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/luatest"
	"github.com/weir/weir/internal/storetest"
	"github.com/weir/weir/internal/testserver"
)

// A dead primary sends no MOVED, so the client has to ask who has its slots.
func TestFindsTheHeirOfADeadPrimaryInACluster(t *testing.T) {
	const key, slot = "b", "3300" // on the first node
	cluster := testserver.StartCluster(t, testserver.Valkey)
	option := redis.ClusterOptions{Addrs: cluster.Addrs(), ClusterStateReloadInterval: time.Hour}
	b := open(t, redis.NewClusterClient(&option))
	_, err := b.Take(t.Context(), key, storetest.Lasting(9), 1)
	testserver.Must(t, err)

	testserver.Must(t, cluster.Nodes[0].Kill())
	heir := luatest.Dial(t, cluster.Nodes[1].Addr()).Must(t, "CLUSTER", "MYID")
	for _, node := range cluster.Nodes[1:] {
		luatest.Dial(t, node.Addr()).Must(t, "CLUSTER", "SETSLOT", slot, "NODE", heir)
	}
	storetest.Eventually(t, "a decision by the slot's new owner", func() bool {
		_, err := b.Take(t.Context(), key, storetest.Lasting(9), 1)
		return err == nil
	})
}
