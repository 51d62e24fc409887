//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/truora/minidyn/server"

	"github.com/weir/weir/internal/testkit/testserver"
)

// A storeUnderTest is the value of -store, and any environment that it needs.
type storeUnderTest struct {
	url string
	env []string
}

func (s storeUnderTest) start(t *testing.T, args ...string) *process {
	t.Helper()
	return startWith(t, s.env, append([]string{"-store", s.url, "-http", "127.0.0.1:0", "-grpc", "off", "-log-level", "debug"}, args...)...)
}

// withPassword gives a server a user whose password is hunter2.
func withPassword(t *testing.T, s *testserver.Server) (userinfo string) {
	_, err := s.Do("ACL", "SETUSER", "weir", "on", ">hunter2/", "~*", "+@all")
	testserver.Must(t, err)
	return "weir:hunter2%2F@"
}

var stores = map[string]func(*testing.T) storeUnderTest{
	"Redis": func(t *testing.T) storeUnderTest {
		s := testserver.StartRedis(t, testserver.Redis)
		return storeUnderTest{url: "redis://" + withPassword(t, s) + s.Addr() + "/2?prefix=mine:"}
	},
	"TLS": func(t *testing.T) storeUnderTest {
		ca, port := newAuthority(t), strconv.Itoa(testserver.FreePort())
		cert, key := ca.issue("server")
		testserver.StartRedis(t, testserver.Redis, "--tls-port", port, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no")
		return storeUnderTest{"rediss://127.0.0.1:" + port, []string{"SSL_CERT_FILE=" + ca.file}}
	},
	"cluster": func(t *testing.T) storeUnderTest {
		return storeUnderTest{url: "redis://" + strings.Replace(strings.Join(testserver.StartCluster(t, testserver.Valkey).Addrs(), "&addr="), "&", "?", 1)}
	},
	"Sentinel": func(t *testing.T) storeUnderTest {
		return storeUnderTest{url: "redis://" + testserver.StartSentinel(t, testserver.Valkey).Addr() + "?master_name=" + testserver.MasterName}
	},
	"PostgreSQL": func(t *testing.T) storeUnderTest {
		return storeUnderTest{url: testserver.StartPostgres(t, "-c", "fsync=off").URL() + "&table=mine"}
	},
	"DynamoDB": func(t *testing.T) storeUnderTest {
		// The emulator has no settings for TTL, and is not made for several requests at once.
		var one sync.Mutex
		emulator := server.NewServer()
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			one.Lock()
			defer one.Unlock()
			if strings.HasSuffix(r.Header.Get("X-Amz-Target"), "TimeToLive") {
				fmt.Fprint(w, "{}")
			} else {
				emulator.ServeHTTP(w, r)
			}
		}))
		t.Cleanup(s.Close)
		return storeUnderTest{url: "dynamodb://limits?region=local&endpoint=" + s.URL}
	},
}

const sharedLimits = `policies:
  api: {rules: [{key: user, limit: 5/day, strategy: sliding_log}]}
  jobs: {rules: [{key: user, limit: 1 at once}]}`

// passPermit takes a permit on one replica, and renews and releases it on the other.
func passPermit(t *testing.T, one, other *process) {
	t.Helper()
	const jobs = "/v1/policies/jobs/"
	permit := fmt.Sprintf(`{"permit": %q}`, one.send(jobs+"take", "{}").want(t, 200, `"permit_life_ms":3600000`).Permit)
	other.send(jobs+"take", "{}").want(t, 429, "")
	other.send(jobs+"renew", permit).want(t, 200, "")
	other.send(jobs+"release", permit).want(t, 200, "")
	one.send(jobs+"renew", permit).want(t, 409, "")
	one.send(jobs+"take", "{}").want(t, 200, `"degraded":false`)
}

func TestTwoReplicasShareTheirLimitsThroughEachStore(t *testing.T) {
	t.Parallel()
	for name, open := range stores {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, file := open(t), writeFile(t, "weir.yaml", sharedLimits)
			var replicas [2]*process
			for i := range replicas {
				replicas[i] = store.start(t, "-config", file, "-store-timeout", "30s", "-permit-life", "1h")
				replicas[i].awaitLog("the store is ready")
			}
			for _, user := range []string{"ada", "bob", "cy", "{d}"} { // on several shards
				var admitted atomic.Int32
				var callers sync.WaitGroup
				for i := range 12 {
					callers.Go(func() {
						if a := replicas[i%2].ask("take", user); a.Degraded || len(a.Rules) != 1 {
							t.Errorf("got %d %s", a.status, a.text)
						} else if a.status == http.StatusOK {
							admitted.Add(1)
						}
					})
				}
				if callers.Wait(); admitted.Load() != 5 {
					t.Errorf("%s: %d were admitted, want 5", user, admitted.Load())
				}
			}
			passPermit(t, replicas[0], replicas[1])
			if output := replicas[0].output(); strings.Contains(output, "hunter2") || t.Failed() {
				t.Error(output)
			}
		})
	}
}

func TestAStoreThatIsDownAtTheStartOrLaterOnlyDegradesAnswers(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) (*testserver.Server, string){
		"Valkey": func(t *testing.T) (*testserver.Server, string) {
			s := testserver.StartRedis(t, testserver.Valkey)
			return s, "redis://default:hunter2@" + s.Addr()
		},
		"PostgreSQL": func(t *testing.T) (*testserver.Server, string) {
			s := testserver.StartPostgres(t, "-c", "fsync=off")
			return s, s.URL() + "&password=hunter2"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, url := open(t)
			testserver.Must(t, s.Kill())
			p := storeUnderTest{url: url}.start(t, "-config", writeFile(t, "weir.yaml", perUser(1)))
			p.awaitLog("the store is not ready")
			p.ask("take", "ada").want(t, 200, `"degraded":true`)
			p.ask("take", "ada").want(t, 429, `"degraded":true`)
			p.send("/healthcheck", "").want(t, 200, "OK")

			testserver.Must(t, s.Restart())
			p.await("the store decides", func() bool { return !p.ask("take", "bob").Degraded })
			testserver.Must(t, s.Freeze())
			for range 10 {
				p.ask("take", "bob").want(t, 429, `"degraded":true`)
			}
			p.await("it logs the outage", func() bool {
				return p.ask("peek", "bob").Degraded && strings.Contains(p.output(), "the store does not answer")
			})
			p.send("/healthcheck", "").want(t, 200, "OK")

			testserver.Must(t, s.Thaw())
			p.await("it logs the outage's end", func() bool {
				return !p.ask("peek", "bob").Degraded && strings.Contains(p.output(), "the store answers again")
			})
			if p.stop(); strings.Contains(p.output(), "hunter2") || driverLine.MatchString(p.output()) {
				t.Error(p.output())
			}
		})
	}
}

// driverLine matches a line that go-redis has printed by itself, and not through slog.
var driverLine = regexp.MustCompile(`(?m)^redis: `)

func TestAStoreThatHangsAtTheStartDoesNotStopTheService(t *testing.T) {
	t.Parallel()
	s := testserver.StartRedis(t, testserver.Valkey)
	testserver.Must(t, s.Freeze())
	p := storeUnderTest{url: "redis://" + s.Addr() + "?read_timeout=1m"}.start(t)
	p.awaitLog("the store is slow to answer")
	p.ask("take", "ada").want(t, 200, `"degraded":true`)
	testserver.Must(t, s.Thaw())
	p.awaitLog("the store is ready")
}

func TestTheLogSaysWhyAStoreCannotBeReached(t *testing.T) {
	t.Parallel()
	s := testserver.StartRedis(t, testserver.Valkey)
	outage := regexp.MustCompile(`the store does not answer.*`)
	var line string
	for range 10 { // since on a busy machine the calls may time out first
		p := storeUnderTest{url: "redis://" + s.Addr()}.start(t)
		testserver.Must(t, s.Kill())
		p.await("it logs the outage", func() bool { return p.ask("peek", "ada").Degraded && outage.MatchString(p.output()) })
		if line = outage.FindString(p.output()); strings.Contains(line, "connection refused") {
			return
		}
		testserver.Must(t, s.Restart())
	}
	t.Error(line)
}

func TestMigrateFalseMakesNoTable(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"PostgreSQL", "DynamoDB"} {
		store := stores[name](t)
		store.url += "&migrate=false"
		store.start(t).awaitLog("the store is not ready")
	}
}

func TestAWrongPasswordIsLoggedButNotShown(t *testing.T) {
	t.Parallel()
	url := "redis://nobody:hunter2@" + testserver.StartRedis(t, testserver.Valkey).Addr()
	p := startWith(t, []string{"WEIR_STORE=" + url}, append([]string{"-fallback", "closed", "-log-level", "debug"}, patient...)...)
	p.awaitLog("WRONGPASS")
	p.ask("take", "ada").want(t, 429, `"degraded":true`)
	if strings.Contains(p.output(), "hunter2") {
		t.Error(p.output())
	}
}
