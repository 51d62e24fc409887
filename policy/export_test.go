package policy

// Lines returns the number of lines that p holds.
func (p *Policy[R]) Lines() int {
	p.lines.mu.Lock()
	defer p.lines.mu.Unlock()
	return len(p.lines.byName)
}
