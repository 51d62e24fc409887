//go:build unix

package main

import (
	"crypto/tls"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/weir/weir/internal/testkit/testserver"
)

const (
	hit    = `{"domain": "d", "descriptors": [{"entries": [{"key": "k", "value": "v"}]}]}`
	refund = `{"domain": "d", "descriptors": [{"entries": [{"key": "k", "value": "v"}], "isNegativeHits": true}]}`
)

func domainOf(n int) string {
	return fmt.Sprintf("{domain: d, descriptors: [{key: k, rate_limit: {limit: %d/day, strategy: sliding_log}}]}", n)
}

// dial connects to the gRPC server, without TLS if c is nil.
func (p *process) dial(c *tls.Config) *grpc.ClientConn {
	security := insecure.NewCredentials()
	if c != nil {
		security = credentials.NewTLS(c)
	}
	target := "passthrough:///" + p.addrs["grpc"]
	if filepath.IsAbs(p.addrs["grpc"]) {
		target = "unix://" + p.addrs["grpc"]
	}
	conn, err := grpc.NewClient(target, grpc.WithTransportCredentials(security), grpc.WithNoProxy())
	testserver.Must(p.t, err)
	p.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// wantCode sends a request, and compares the response's overall code or the error's code.
func wantCode(t *testing.T, conn *grpc.ClientConn, request, want string) {
	t.Helper()
	var message rls.RateLimitRequest
	testserver.Must(t, protojson.Unmarshal([]byte(request), &message))
	response, err := rls.NewRateLimitServiceClient(conn).ShouldRateLimit(t.Context(), &message)
	got := response.GetOverallCode().String()
	if err != nil {
		got = status.Code(err).String()
	}
	if got != want {
		t.Errorf("%s: got %s and the error %v, want %s", request, got, err, want)
	}
}

func TestEnvoysFileIsServedBesidePoliciesByGRPCAndJSON(t *testing.T) {
	t.Parallel()
	dir := filepath.Dir(writeFile(t, "envoy.yaml", domainOf(2)))
	replaceFile(t, filepath.Join(dir, "weir.yaml"), perUser(1))
	p := startServe(t, "-config", dir)
	conn := p.dial(nil)
	wantCode(t, conn, hit, "OK")
	p.send("/json", hit).want(t, 200, "OK")
	wantCode(t, conn, refund, "PermissionDenied")
	wantCode(t, conn, hit, "OVER_LIMIT")
	wantCode(t, conn, "{}", "InvalidArgument")
	p.send("/json", hit, "Content-Type: text/plain").want(t, 415, "")
	p.ask("take", "ada").want(t, 200, "")

	stream, err := reflectionpb.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	testserver.Must(t, err)
	testserver.Must(t, stream.Send(&reflectionpb.ServerReflectionRequest{
		MessageRequest: &reflectionpb.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: rls.RateLimitService_ServiceDesc.ServiceName},
	}))
	if response, err := stream.Recv(); response.GetFileDescriptorResponse() == nil {
		t.Errorf("reflection gave %v and the error %v", response, err)
	}
}

func TestGRPCHealthFailsOnceTheServiceStopsAndAnOpenStreamIsThenDropped(t *testing.T) {
	t.Parallel()
	p := startServe(t)
	checks, err := healthpb.NewHealthClient(p.dial(nil)).Watch(t.Context(), &healthpb.HealthCheckRequest{Service: "ratelimit"})
	testserver.Must(t, err)
	for _, want := range []string{"SERVING", "NOT_SERVING"} {
		if got, err := checks.Recv(); got.GetStatus().String() != want {
			t.Fatalf("got %v and the error %v, want %s", got, err, want)
		}
		if want == "SERVING" {
			p.signal(syscall.SIGTERM)
		}
	}
	p.wait()
	if _, err := checks.Recv(); status.Code(err) != codes.Unavailable {
		t.Errorf("the stream ended with %v", err)
	}
}

func TestNegativeHitsNeedTheFlagOrAClientCertificate(t *testing.T) {
	t.Parallel()
	file, ca, other := writeFile(t, "envoy.yaml", domainOf(1)), newAuthority(t), newAuthority(t)
	conn := startServe(t, "-config", file, "-allow-negative-hits").dial(nil)
	for _, request := range []string{hit, refund, hit} {
		wantCode(t, conn, request, "OK")
	}

	cert, key := ca.issue("server")
	secure := []string{"-config", file, "-grpc-cert", cert, "-grpc-key", key}
	p := startServe(t, secure...)
	wantCode(t, p.dial(nil), hit, "Unavailable")
	wantCode(t, p.dial(ca.client()), hit, "OK")
	wantCode(t, p.dial(ca.client()), refund, "PermissionDenied")

	p = startServe(t, append(secure, "-grpc-client-ca", ca.file)...)
	stranger := ca.client(other.load(other.issue("envoy")))
	wantCode(t, p.dial(ca.client()), hit, "Unavailable")
	wantCode(t, p.dial(stranger), hit, "Unavailable")
	wantCode(t, p.dial(ca.client(ca.load(ca.issue("envoy")))), refund, "OK")

	replaceFile(t, ca.file, read(t, other.file))
	p.awaitMetric(`weir_reloads_total{files="tls",outcome="ok"} 1`)
	wantCode(t, p.dial(stranger), hit, "OK")
}

func TestEnvoysRouteGivesUpOnTheStoreByItsOwnTimeout(t *testing.T) {
	t.Parallel()
	s := testserver.StartRedis(t, testserver.Valkey)
	p := startWith(t, nil, "-config", writeFile(t, "envoy.yaml", domainOf(1)), "-store", "redis://"+s.Addr(),
		"-http", "127.0.0.1:0", "-grpc", "127.0.0.1:0", "-store-timeout", "1h")
	p.awaitLog("the store is ready")
	testserver.Must(t, s.Freeze())
	wantCode(t, p.dial(nil), hit, "OK")
	wantCode(t, p.dial(nil), hit, "OVER_LIMIT")
	// The driver's own timeout would count as another kind, and take seconds.
	p.awaitMetric(`weir_store_errors_total{kind="timeout",store="redis"} 2`)
	if metrics := p.send("/metrics", "").text; !strings.Contains(metrics, `weir_store_duration_seconds_bucket{op="take_all",store="redis",le="2.5"} 2`) {
		t.Error(metrics)
	}
}

func TestEnvoyEnvTakesTheSettingsOfThePeer(t *testing.T) {
	t.Parallel()
	root, s, ca := t.TempDir(), testserver.StartRedis(t, testserver.Valkey), newAuthority(t)
	publish := func(n int) {
		version := filepath.Join(root, fmt.Sprint(n))
		testserver.Must(t, os.MkdirAll(filepath.Join(version, "config"), 0o700))
		replaceFile(t, filepath.Join(version, "config", ".limits"), domainOf(n)) // the peer reads a file of any name
		testserver.Must(t, os.Symlink(version, filepath.Join(root, "next")))
		testserver.Must(t, os.Rename(filepath.Join(root, "next"), filepath.Join(root, "current")))
	}
	publish(1)
	withPassword(t, s)
	cert, key := ca.issue("server")
	env := []string{
		"HOST=127.0.0.1", "PORT=0", "GRPC_UDS=" + filepath.Join(filepath.Dir(weirPath), "grpc"), "USE_PROMETHEUS=true", "PROMETHEUS_ADDR=127.0.0.1:0",
		"RUNTIME_ROOT=" + filepath.Join(root, "current"), "LOG_LEVEL=debug", "LOG_FORMAT=json", "STATSD_PORT=1", "DEBUG_PORT=1",
		"REDIS_SOCKET_TYPE=tcp", "REDIS_URL=" + s.Addr(), "REDIS_AUTH=weir:hunter2/", "CACHE_KEY_PREFIX=mine:",
		"GRPC_SERVER_USE_TLS=true", "GRPC_SERVER_TLS_CERT=" + cert, "GRPC_SERVER_TLS_KEY=" + key, "GRPC_CLIENT_TLS_CACERT=" + ca.file, "GRPC_CLIENT_TLS_SAN=envoy",
	}
	p := startWith(t, env, "-envoy-env", "-envoy-timeout", "30s")
	as := func(name string) *grpc.ClientConn {
		c := ca.client(ca.load(ca.issue(name)))
		c.ServerName = "server"
		return p.dial(c)
	}
	wantCode(t, as("stranger"), hit, "Unavailable")
	wantCode(t, as("envoy"), hit, "OK")
	p.send("/json", hit, "Content-Type: application/x-www-form-urlencoded").want(t, 429, "OVER_LIMIT")
	fetch(t, "http://"+p.addrs["metrics"]+"/metrics", "").want(t, 200, "ratelimit_service_rate_limit_over_limit")
	if keys, err := s.Do("KEYS", "*"); !strings.HasPrefix(keys, "mine:") {
		t.Errorf("the store has the keys %q, and the error %v", keys, err)
	}

	publish(2)
	p.awaitLog(`"msg":"reloaded"`)
	p.send("/json", hit).want(t, 200, "")
	p.send("/json", hit).want(t, 429, "")
	if output := p.output(); strings.Count(output, "have no effect") != 1 || !strings.Contains(output, "STATSD_PORT") || strings.Contains(output, "hunter2") {
		t.Error(output)
	}

	cmd := exec.CommandContext(t.Context(), weirPath, "serve", "-envoy-env")
	cmd.Env = environment(slices.Concat(env, []string{"BACKEND_TYPE=memcache"})...)
	if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), "BACKEND_TYPE") {
		t.Errorf("with memcached: %v\n%s", err, output)
	}
}

func TestEnvoyEnvReachesAClusterAndSentinel(t *testing.T) {
	t.Parallel()
	for kind, url := range map[string]string{
		"cluster":  strings.Join(testserver.StartCluster(t, testserver.Valkey).Addrs(), ","),
		"sentinel": testserver.MasterName + "," + testserver.StartSentinel(t, testserver.Valkey).Addr(),
	} {
		env := []string{"REDIS_SOCKET_TYPE=tcp", "REDIS_TYPE=" + kind, "REDIS_URL=" + url, "LOG_LEVEL=info"}
		args := append([]string{"-envoy-env", "-config", writeFile(t, "envoy.yaml", domainOf(1))}, patient...)
		startWith(t, env, args...).send("/json", hit).want(t, 200, "")
		startWith(t, env, args...).send("/json", hit).want(t, 429, "")
	}
}
