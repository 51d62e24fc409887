// Middleware protects a server on loopback with one line, gives its login route a
// stricter limit besides, and shows what a client then sees.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/weir/weir/adapter/httplimit"
	"github.com/weir/weir/limit"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func routes() http.Handler {
	perClient := httplimit.ByIP(limit.MustParse("100/day burst 10"), httplimit.WithName("site"))
	logins := httplimit.ByIP(limit.MustParse("5/day burst 2"), httplimit.WithName("login"))
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") })

	mux := http.NewServeMux()
	mux.Handle("/", hello)
	mux.Handle("/login", logins(hello))
	return perClient(mux)
}

func run(out io.Writer) error {
	server := httptest.NewServer(routes())
	defer server.Close()

	for _, path := range []string{"/login", "/login", "/login", "/"} {
		resp, err := server.Client().Get(server.URL + path)
		if err != nil {
			return err
		}
		fmt.Fprintln(out, path, resp.Status)
		for _, field := range []string{"RateLimit", "Retry-After"} {
			for _, line := range resp.Header.Values(field) {
				fmt.Fprintf(out, "  %s: %s\n", field, line)
			}
		}
		fmt.Fprint(out, "  ")
		_, err = io.Copy(out, resp.Body)
		resp.Body.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
