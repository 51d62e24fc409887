package u128

import (
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func (x Int) big() *big.Int {
	n := new(big.Int).SetUint64(x.Hi)
	return n.Or(n.Lsh(n, 64), new(big.Int).SetUint64(x.Lo))
}

func TestArithmeticMatchesMathBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.SliceOfN(rapid.Int64Range(0, 1<<62), 4, 4).Draw(t, "factors")
		x, y := Mul(n[0], n[1]), Mul(n[2], n[3])
		bx, by := new(big.Int).Mul(big.NewInt(n[0]), big.NewInt(n[1])), y.big()
		check := func(what string, got, want *big.Int) {
			if got.Cmp(want) != 0 {
				t.Fatalf("%s = %v, want %v", what, got, want)
			}
		}
		low, high := bx, by
		if bx.Cmp(by) > 0 {
			low, high = by, bx
		}
		check("Mul", x.big(), bx)
		check("Add", x.Add(y).big(), new(big.Int).Add(bx, by))
		check("Sub", x.Sub(y).big(), new(big.Int).Sub(bx, low))
		check("Min", Min(x, y).big(), low)
		check("Max", Max(x, y).big(), high)
		if x.IsZero() != (bx.Sign() == 0) || x.Less(x) {
			t.Fatalf("IsZero or Less is wrong for %v", bx)
		}
		d := max(n[0], n[2], 1)
		check("DivUp", big.NewInt(x.DivUp(d)), new(big.Int).Quo(new(big.Int).Add(bx, big.NewInt(d-1)), big.NewInt(d)))
	})
}
