package coalesce

// A Prompt backend returns as soon as its context ends, whatever its driver
// does, because every call goes through a Group. So a backend.Client needs no
// goroutine of its own to keep a deadline.
type Prompt interface{ ReturnsPromptly(Token) }

// A Token keeps packages outside weir from claiming to be Prompt.
type Token struct{}
