package backend

import "github.com/weir/weir/clock"

type clientOptions struct {
	clock clock.Clock
}
