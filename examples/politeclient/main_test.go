package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

const want = `0s: page 1: 200 OK
100ms: page 2: 200 OK
200ms: page 3: 429 Too Many Requests
1.2s: page 3: 200 OK
1.3s: page 4: 200 OK
`

// direct calls a handler with no network, on which virtual time would stand still.
type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	d.ServeHTTP(w, r)
	return w.Result(), nil
}

func TestCallsArePacedAndBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		err := run(&out, direct{api()}, "http://127.0.0.1")
		if diff := cmp.Diff(want, out.String()); err != nil || diff != "" {
			t.Errorf("error %v (-want +got):\n%s", err, diff)
		}
	})
}
