package keyed

import (
	"testing"
	"testing/synctest"
)

func TestACallThatArrivesAsTheBuildingEndsDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := &newNode(1).Entry
		e.built()
		if alive, err := e.await(t.Context()); !alive || err != nil {
			t.Errorf("await = %v, %v", alive, err)
		}
		e.wake() // as the builder may, having seen the call
		if _, left := builds.Load(e); left {
			t.Error("its channel is left behind")
		}
	})
}
