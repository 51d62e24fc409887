package lua

import (
	"context"
	"crypto/sha1"
	"embed"
	"encoding/hex"
	"strings"
	"sync"
)

// A Runner runs a script on a store. It must be safe for concurrent use.
type Runner interface {
	// Run runs script atomically with keys as KEYS and args as ARGV, and returns
	// its reply, which is one string. Keys, args and reply may hold any bytes.
	// There is one key at least. Run must not modify the slices.
	//
	// Send EVALSHA, and EVAL if the store answers NOSCRIPT. Never send a script
	// again unless the store has said that it did not run: after a lost reply it
	// would charge twice. Run may ignore ctx, since callers do not wait for it.
	Run(ctx context.Context, script Script, keys, args []string) (string, error)
}

// A Script is a Lua program. It may change between releases, and each release
// reads what earlier ones stored.
type Script struct {
	// Source is the text, for EVAL.
	Source string
	// SHA1 is the digest of Source in hexadecimal, for EVALSHA.
	SHA1 string
}

//go:embed script
var files embed.FS

// script joins the files, each of which uses the locals of those before it.
var script = sync.OnceValue(func() Script {
	var joined []byte
	for name := range strings.FieldsSeq("state muldiv bucket_refund bucket fixed sliding log algorithm keys budget main") {
		text, _ := files.ReadFile("script/" + name + ".lua") // embedded, so it is there
		joined = append(joined, text...)
	}
	source := inline(string(joined))
	sum := sha1.Sum([]byte(source))
	return Script{Source: source, SHA1: hex.EncodeToString(sum[:])}
})
