package lua

import (
	"context"
	"crypto/sha1"
	_ "embed" // for the script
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

var (
	//go:embed script/state.lua
	stateLua string
	//go:embed script/muldiv.lua
	muldivLua string
	//go:embed script/bucket_refund.lua
	refundLua string
	//go:embed script/bucket.lua
	bucketLua string
	//go:embed script/fixed.lua
	fixedLua string
	//go:embed script/sliding.lua
	slidingLua string
	//go:embed script/log.lua
	logLua string
	//go:embed script/budget.lua
	budgetLua string
	//go:embed script/main.lua
	mainLua string
)

// script joins the files, each of which uses the locals of those before it.
var script = sync.OnceValue(func() Script {
	return join(stateLua, muldivLua, refundLua, bucketLua, fixedLua, slidingLua, logLua, budgetLua, mainLua)
})

// join drops comment lines and indentation, so that neither they nor a
// checkout's line endings change the digest.
func join(files ...string) Script {
	var source strings.Builder
	for line := range strings.Lines(strings.Join(files, "\n")) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			source.WriteString(line)
			source.WriteByte('\n')
		}
	}
	sum := sha1.Sum([]byte(source.String()))
	return Script{Source: source.String(), SHA1: hex.EncodeToString(sum[:])}
}
