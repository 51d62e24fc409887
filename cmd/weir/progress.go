package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/weir/weir/clock"
)

const progressInterval = 200 * time.Millisecond

// progress keeps one line up to date on a terminal. A quick run shows none.
type progress struct {
	console console
	clock   clock.Clock
	last    time.Time
	width   int // of the longest line shown; spaces erase it on any terminal
}

func newProgress(c console, clk clock.Clock) *progress {
	return &progress{console: c, clock: clk, last: clk.Now()}
}

// show reports a stage that has done so much of total, which is 0 if unknown.
func (p *progress) show(stage string, rows int, done, total int64) {
	now := p.clock.Now()
	if !p.console.errTerminal || now.Sub(p.last) < progressInterval {
		return
	}
	line := fmt.Sprintf("%s: %d rows", stage, rows)
	if total > 0 {
		line += fmt.Sprintf(", %d%%", min(100*done/total, 100))
	}
	p.last, p.width = now, max(p.width, len(line))
	p.console.warn(fmt.Sprintf("\r%-*s", p.width, line))
}

func (p *progress) clear() {
	if p.width > 0 {
		p.console.warn("\r" + strings.Repeat(" ", p.width) + "\r")
	}
}

type countingReader struct {
	r     io.Reader
	bytes int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.bytes += int64(n)
	return n, err
}
