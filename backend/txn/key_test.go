package txn

import (
	"strings"
	"testing"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/strategy"
)

func TestKeysKeepTheirStoredForm(t *testing.T) {
	for _, tt := range []struct {
		charge backend.Charge
		want   string
	}{
		{backend.Charge{Key: "user:42"}, "app:{user:42}:f"},
		{backend.Charge{Key: "k", Group: "a{b}", Strategy: strategy.SlidingLog}, "app:{a%7Bb%7D}:g:k"},
		{backend.Charge{Key: strings.Repeat("k", 187)}, "app:{" + strings.Repeat("k", 187) + "}:f"},
		{backend.Charge{Key: strings.Repeat("k", 188)}, "app:#cd3a17bc3edccc1cae557abfc1e136841fd9105de1e69d7c1a718121c5cb0afd"},
		{backend.Charge{Key: "\x00"}, "app:#aa1fec2571d0b3727d6391a04f225a838f8701ad5db02d599633cb8d729104e9"},
	} {
		if got := key("app:", tt.charge); got != tt.want {
			t.Errorf("key of %q is %q, want %q", tt.charge.Key, got, tt.want)
		}
	}
}

func TestPrefixesKeepBudgetsApart(t *testing.T) {
	plain, m, _ := onMap(t)
	for _, b := range []*Backend{plain, mustNew(t, m, WithPrefix("a")), mustNew(t, m, WithPrefix(strings.Repeat("p", 64)))} {
		for _, key := range []string{"k", strings.Repeat("k", 187), strings.Repeat("k", 4000)} {
			if d := take(t, b, key, perDay, 1); d.Used != 1 {
				t.Errorf("prefix %q, key of %d bytes: %d used, want 1", b.prefix, len(key), d.Used)
			}
		}
	}
}
