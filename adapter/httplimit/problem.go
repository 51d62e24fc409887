package httplimit

import (
	"encoding/json"
	"net/http"

	"github.com/weir/weir/limit"
)

const quotaExceeded = "https://iana.org/assignments/http-problem-types#quota-exceeded"

// A problem is a body of RFC 9457.
type problem struct {
	Type     string   `json:"type"`
	Title    string   `json:"title"`
	Status   int      `json:"status"`
	Detail   string   `json:"detail"`
	Violated []string `json:"violated-policies,omitempty"`
}

func refusal(d *limit.Decision, violations []string) problem {
	detail := "Too many requests. Try again later."
	if d.RetryAfter == limit.Never {
		detail = "This request can never fit the limit. Do not retry it."
	}
	return problem{quotaExceeded, "Quota exceeded", http.StatusTooManyRequests, detail, violations}
}

// unavailable takes no error, because an error's text may quote a key.
func unavailable() problem {
	const status = http.StatusServiceUnavailable
	return problem{"about:blank", http.StatusText(status), status, "The rate limit could not be checked.", nil}
}

func (p problem) write(w http.ResponseWriter) {
	h := w.Header()
	delete(h, "Content-Length") // an outer handler's, for another body
	lines := []string{"application/problem+json", "nosniff"}
	h["Content-Type"], h["X-Content-Type-Options"] = lines[:1:1], lines[1:]
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // fails only if the client has gone
}
