package coalesce

// A Prompt backend returns as soon as its context ends, whatever its driver
// does, because every call goes through a Group. So a backend.Client needs no
// goroutine of its own to keep a deadline.
type Prompt interface{ prompt() }

// Promptness makes a type that embeds it Prompt, and adds no exported method.
type Promptness struct{}

func (Promptness) prompt() {}
