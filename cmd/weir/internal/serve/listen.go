package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// The limits on slow and large requests.
const (
	headerTimeout  = 5 * time.Second
	requestTimeout = 10 * time.Second
	answerTimeout  = 30 * time.Second
	idleTimeout    = 3 * time.Minute // longer than proxies keep a connection, so that they close it first
	maxHeader      = 64 << 10
	// stopTimeout is how long the requests in progress get to finish.
	stopTimeout = 10 * time.Second
)

// A server is one of the ports.
type server struct {
	name, network, addr string
	listener            net.Listener

	serve func(net.Listener) error
	drain func()                // makes its health check fail
	stop  func(context.Context) // finishes the requests in progress, or drops them when the context ends
}

func (one *server) setBy() string {
	if one.name == "metrics" {
		return "PROMETHEUS_ADDR"
	}
	return "-" + one.name
}

func (s *service) httpServer(name, addr string, handler http.Handler) *server {
	h := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: answerTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeader, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	return &server{name: name, network: "tcp", addr: addr, serve: h.Serve, drain: s.api.Drain, stop: func(ctx context.Context) {
		if h.Shutdown(ctx) != nil {
			_ = h.Close()
		}
	}}
}

func (s *service) servers() []*server {
	metrics := promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{})
	all := []*server{
		s.httpServer("http", s.HTTPAddr, s.api),
		s.grpcServer(),
		s.httpServer("metrics", s.MetricsAddr, http.StripPrefix(s.MetricsPath, metrics)),
	}
	return slices.DeleteFunc(all, func(one *server) bool { return one.addr == "" })
}

func (s *service) listenAndServe(ctx context.Context, out io.Writer) (err error) {
	servers := s.servers()
	var addresses []any
	for _, one := range servers {
		if one.listener, err = listen(one.network, one.addr); err != nil {
			return fmt.Errorf("the %s server, whose address is set by %s: %w", one.name, one.setBy(), err)
		}
		defer one.listener.Close()
		addresses = append(addresses, one.name, one.listener.Addr().String())
	}
	failed := make(chan error, len(servers))
	for _, one := range servers {
		go func() { failed <- fmt.Errorf("the %s server: %w", one.name, one.serve(one.listener)) }()
	}
	if s.Config.Path == "" && s.HTTPAddr != "" {
		s.printHowToTry(out, servers[0].listener.Addr().(*net.TCPAddr))
	}
	s.log.Info("listening", addresses...)

	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	s.stop(servers)
	return err
}

// listen is net.Listen, but replaces the socket file of a process that was killed.
func listen(network, addr string) (net.Listener, error) {
	if network == "unix" && isAbandonedSocket(addr) {
		_ = os.Remove(addr) // If this fails, so does Listen.
	}
	return net.Listen(network, addr)
}

func isAbandonedSocket(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return false
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

// stop fails the health checks, goes on serving for the time of Drain, and then finishes
// the requests in progress.
func (s *service) stop(servers []*server) {
	for _, one := range servers {
		one.drain()
	}
	s.log.Info("stopping")
	time.Sleep(s.Drain)
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	var stopped sync.WaitGroup
	for _, one := range servers {
		stopped.Go(func() { one.stop(ctx) })
	}
	stopped.Wait()
}

func (s *service) printHowToTry(out io.Writer, bound *net.TCPAddr) {
	addr, token := *bound, ""
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	if s.TokenFile != "" {
		token = ` -H "Authorization: Bearer $TOKEN"`
	}
	_, _ = fmt.Fprintf(out, "There is no -config, so weir serves this policy:\n\n%s\nTry it:\n\n"+
		`curl http://%s/v1/policies/api/take%s -H 'Content-Type: application/json' -d '{"attributes": {"user": "ada"}}'`+"\n\n",
		builtIn, &addr, token)
}
