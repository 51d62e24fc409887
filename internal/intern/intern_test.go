package intern

import (
	"runtime"
	"strings"
	"testing"
)

func build(key string) *string { return new(strings.Clone(key)) }

func TestEqualKeysShareOneValue(t *testing.T) {
	var p Pool[string, string]
	a := p.Get("a", build)
	p.forget("a") // as a late cleanup of an earlier value would
	if p.Get("a", build) != a || *p.Get("b", build) != "b" {
		t.Error("values are not shared by key")
	}
}

func TestAnUnusedValueIsForgotten(t *testing.T) {
	var p Pool[string, string]
	p.Get("a", build)
	for range 1000 {
		runtime.GC()
		runtime.Gosched()
		p.mu.RLock()
		left := len(p.values)
		p.mu.RUnlock()
		if left == 0 {
			return
		}
	}
	t.Error("the pool holds on to its key")
}
