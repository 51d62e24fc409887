package memstore

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"hash/maphash"

	"github.com/weir/weir/internal/budget"
	"github.com/weir/weir/internal/engine"
)

// maxName is the most bytes of a group and a key that are kept as they are. A
// longer name is kept as its digest, so that long keys cannot fill the memory.
const maxName = 255

// A name identifies a budget in a Store.
type name struct {
	group, key string // the group is empty if it equals the key
	kind       engine.Kind
	hash       uint64
}

// setName makes n the name of c's budget. Returning a name instead would be slower, since
// the processor waits when a struct is copied just after its fields were written.
func (n *name) setName(seed maphash.Seed, c *budget.Charge) {
	group, key := c.Group, c.Key
	if group == key {
		group = ""
	}
	if len(group)+len(key) > maxName {
		group, key = "", digest(group, key)
	}
	n.group, n.key, n.kind = group, key, c.Kind()
	n.hash = budget.Hash(seed, group, key, n.kind)
}

// salt keeps anyone from choosing a short key that equals the digest of a long one.
var salt = rand.Text()

func digest(group, key string) string {
	h := sha256.New()
	fmt.Fprint(h, salt, len(group), ":", group, key)
	return string(h.Sum(nil))
}
