//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/cmd/weir/internal/serve"
	"github.com/weir/weir/internal/testkit/testserver"
)

func TestServeByDefaultListensOnlyOnLoopback(t *testing.T) {
	o, _, err := parseServeArgs(nil, serve.Defaults())
	if got, want := fmt.Sprint(o.HTTPAddr, " ", o.GRPC.Addr, o.Trusted, o.EnvoyTimeout, err), "127.0.0.1:8080 127.0.0.1:8081[127.0.0.0/8 ::1/128] 15ms <nil>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestServeSaysWhyItCannotStart(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	testserver.Must(t, err)
	defer taken.Close()
	const secret = "redis://:hunter2@127.0.0.1:1"
	empty := writeFile(t, "empty", "")
	for args, want := range map[string]string{
		secret:                                        "2 serve takes only flags",
		"-store " + secret + " -store " + secret:      "2 -store is given twice",
		"-store " + secret + "/x":                     "1 invalid database number",
		"-http 8080":                                  "2 want HOST:PORT",
		"-http off -grpc off":                         "2 both off",
		"-trusted 10.0.0.0/8,proxy":                   "2 want an address",
		"-fallback share:0":                           "2 want local",
		"-store-timeout 5":                            "2 want a duration",
		"-log-level loud":                             "2 want debug",
		"-config=":                                    "2 it is empty",
		"-grpc-client-ca a":                           "2 TLS needs both",
		"-config " + empty:                            "1 empty:1: the file is empty",
		"-token-file " + empty:                        "1 empty: the file has no token",
		"-grpc off -http " + taken.Addr().String():    "1 set by -http: listen",
		"-grpc-cert " + empty + " -grpc-key " + empty: "1 failed to find any PEM data",
	} {
		_, stderr, code := weir("", append([]string{"serve"}, strings.Fields(args)...)...)
		if fmt.Sprint(code) != want[:1] || !strings.Contains(stderr, want[2:]) || strings.Contains(stderr, "hunter2") {
			t.Errorf("%s: exit %d, want %s:\n%s", args, code, want, stderr)
		}
	}
}

func TestAReloadKeepsUsageAndABadFileKeepsTheLimits(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "weir.yaml", perUser(1))
	p := startServe(t, "-config", file)
	p.ask("take", "ada").want(t, 200, "")

	// Each of the 12 rules has a bad limit, and 11 of them repeat a name.
	manyFaults := "policies: {api: {rules: [" + strings.Repeat("{name: r, limit: 5/huor}, ", 12) + "]}}"
	for i, bad := range []string{"", manyFaults} {
		replaceFile(t, file, bad)
		p.awaitMetric(fmt.Sprint(`weir_reloads_total{files="config",outcome="error"} `, i+1))
		p.ask("take", "ada").want(t, 429, `"1/day"`)
	}
	p.awaitLog("weir.yaml:1: the file is empty")
	p.awaitLog("and 13 more, which weir check lists")
	p.awaitMetric("ratelimit_service_config_load_error 2")

	replaceFile(t, file, perUser(3))
	p.awaitMetric(`weir_reloads_total{files="config",outcome="ok"} 1`)
	p.ask("take", "ada").want(t, 200, `"limit":"3/day","used":2`)
	p.signal(syscall.SIGHUP)
	p.awaitMetric(`weir_reloads_total{files="config",outcome="ok"} 2`)
	p.ask("take", "ada").want(t, 200, `"used":3`)
}

func TestTokensChangeWithTheirFileAndAreNeverLogged(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "token", "\ufeffhunter2\r\n")
	p := startServe(t, "-token-file", file, "-log-level", "debug", "-log-json")
	p.ask("take", "ada").want(t, 401, "")
	p.ask("take", "ada", "Authorization: Bearer hunter2").want(t, 200, "")
	replaceFile(t, file, "hunter3 and more")
	p.awaitMetric(`weir_reloads_total{files="token",outcome="error"} 1`)
	replaceFile(t, file, "hunter4")
	p.awaitMetric(`weir_reloads_total{files="token",outcome="ok"} 1`)
	p.ask("take", "ada", "Authorization: Bearer hunter2").want(t, 401, "")
	p.ask("take", "ada", "Authorization: Bearer hunter4").want(t, 200, "")
	if strings.Contains(p.output(), "hunter") {
		t.Error(p.output())
	}
}

func TestTrustedReplacesLoopback(t *testing.T) {
	t.Parallel()
	startServe(t, "-trusted", "192.0.2.0/24").send("/v1/auth/api", "").want(t, 403, "-trusted")
	startServe(t, "-trusted", "192.0.2.0/24", "-trusted", "::1, 127.0.0.1").send("/v1/auth/api", "").want(t, 200, "")
}

// startRequest sends the head of a take, and returns once the handler waits for the body.
func startRequest(t *testing.T, p *process) (net.Conn, *bufio.Reader) {
	t.Helper()
	conn, err := net.Dial("tcp", p.addrs["http"])
	testserver.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	testserver.Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	fmt.Fprint(conn, "POST /v1/policies/api/take HTTP/1.1\r\nHost: weir\r\nContent-Type: application/json\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n")
	replies := bufio.NewReader(conn)
	wantStatus(t, replies, http.StatusContinue)
	return conn, replies
}

func wantStatus(t *testing.T, replies *bufio.Reader, status int) {
	t.Helper()
	if response, err := http.ReadResponse(replies, nil); err != nil || response.StatusCode != status {
		t.Fatalf("got %v and the error %v, want %d", response, err, status)
	}
}

func TestSIGTERMLetsARequestInProgressFinish(t *testing.T) {
	t.Parallel()
	p := startServe(t)
	p.signal(syscall.SIGHUP) // which does nothing without a file
	conn, replies := startRequest(t, p)
	p.signal(syscall.SIGTERM)
	p.await("it stops listening", func() bool {
		other, err := net.Dial("tcp", p.addrs["http"])
		return err != nil || other.Close() != nil
	})
	fmt.Fprint(conn, "{}")
	wantStatus(t, replies, http.StatusOK)
	p.wait()
}

func TestADrainingServiceFailsItsHealthCheckAndStillDecides(t *testing.T) {
	t.Parallel()
	p := startServe(t, "-drain", "3s")
	p.send("/healthcheck", "").want(t, 200, "OK")
	p.signal(syscall.SIGTERM)
	p.awaitLog("stopping")
	p.send("/healthcheck", "").want(t, 500, "")
	p.ask("take", "ada").want(t, 200, "")
	p.wait()
}

func TestSlowAndLargeRequestsAreCutOff(t *testing.T) {
	t.Parallel()
	p := startServe(t)
	p.send("/v1/auth/api", "", "Cookie: "+strings.Repeat("a", 60<<10)).want(t, 200, "")
	p.send("/v1/auth/api", "", "Cookie: "+strings.Repeat("a", 70<<10)).want(t, 431, "")
	var silent []net.Conn
	for _, addr := range p.addrs {
		conn, err := net.Dial("tcp", addr)
		testserver.Must(t, err)
		defer conn.Close()
		testserver.Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		silent = append(silent, conn)
	}
	_, replies := startRequest(t, p)
	wantStatus(t, replies, http.StatusRequestTimeout)
	for _, conn := range silent {
		if _, err := io.Copy(io.Discard, conn); err != nil {
			t.Errorf("%v did not hang up: %v", conn.RemoteAddr(), err)
		}
	}
}
