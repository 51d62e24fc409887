package dynamodb

import (
	"crypto/rand"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/weir/weir/backend/txn"
)

// The attributes of an item.
const (
	keyName     = "key"
	stateName   = "state"
	versionName = "version"
	expiresName = "expires"
)

// grace keeps an item past its expiry, since TTL goes by AWS's clock and the
// expiry by ours.
const grace = time.Minute

// An item is empty if there is none.
type item = map[string]types.AttributeValue

func primaryKey(key string) item { return item{keyName: &types.AttributeValueMemberS{Value: key}} }

// state returns nil only for no item. One without a state is damaged, not unused.
func state(it item) []byte {
	if len(it) == 0 {
		return nil
	}
	if b, ok := it[stateName].(*types.AttributeValueMemberB); ok && b.Value != nil {
		return b.Value
	}
	return []byte{}
}

// An expression is the part that all kinds of write have in common.
type expression struct {
	condition, update *string
	names             map[string]string
	values            item
}

// unchanged returns the condition that old is still what is stored.
func unchanged(old item) expression {
	e := expression{names: map[string]string{"#v": versionName}}
	if version, ok := old[versionName]; ok {
		e.condition, e.values = new("#v = :old"), item{":old": version}
	} else {
		e.condition = new("attribute_not_exists(#v)")
	}
	return e
}

// replacing returns the update from old to w. The version is random: a counter
// would start again after a deletion, and could then match a stale read.
func replacing(old item, w txn.Write) expression {
	e := unchanged(old)
	e.update = new("SET #s = :s, #v = :v, #e = :e")
	e.names["#s"], e.names["#e"] = stateName, expiresName
	if e.values == nil {
		e.values = item{}
	}
	e.values[":s"] = &types.AttributeValueMemberB{Value: w.Value}
	e.values[":v"] = &types.AttributeValueMemberS{Value: rand.Text()}
	e.values[":e"] = &types.AttributeValueMemberN{Value: strconv.FormatInt(w.Expires.Add(grace).Unix(), 10)}
	return e
}
