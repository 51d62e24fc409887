package table_test

import (
	"fmt"
	"hash/maphash"

	"github.com/weir/weir/internal/table"
)

func Example() {
	type user struct{ name, plan string }
	seed := maphash.MakeSeed()
	users := table.New(func(u *user) uint64 { return maphash.String(seed, u.name) })

	h := maphash.String(seed, "ada")
	shard := users.Shard(h)
	shard.Lock()
	shard.Insert(h, &user{"ada", "pro"})
	shard.Unlock()

	fmt.Println(shard.Find(h, func(u *user) bool { return u.name == "ada" }).plan)
	// Output: pro
}
