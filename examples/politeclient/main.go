// Politeclient paces its calls to an API on loopback. When the API says to back
// off, the transport holds the next call for as long as it asked.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"time"

	"github.com/weir/weir/adapter/httplimit"
	"github.com/weir/weir/leakybucket"
)

func main() {
	server := httptest.NewServer(api())
	err := run(os.Stdout, server.Client().Transport, server.URL)
	server.Close()
	if err != nil {
		log.Fatal(err)
	}
}

// api is too busy for its third call.
func api() http.Handler {
	var calls atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 3 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
}

func run(out io.Writer, base http.RoundTripper, url string) error {
	pace := leakybucket.New(100*time.Millisecond, 1)
	client := &http.Client{Transport: httplimit.Transport(base, pace), Timeout: 30 * time.Second}

	start := time.Now()
	for page := 1; page <= 4; {
		resp, err := client.Get(fmt.Sprintf("%s/?page=%d", url, page))
		if err != nil {
			return err
		}
		resp.Body.Close()
		fmt.Fprintf(out, "%v: page %d: %s\n", time.Since(start).Round(100*time.Millisecond), page, resp.Status)
		// Asking again needs no sleep of its own.
		if resp.StatusCode != http.StatusTooManyRequests {
			page++
		}
	}
	return nil
}
