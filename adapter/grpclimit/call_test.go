package grpclimit_test

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"testing"

	"google.golang.org/grpc/peer"

	"github.com/weir/weir/adapter/grpclimit"
	"github.com/weir/weir/adapter/httplimit"
)

type textAddr string

func (textAddr) Network() string  { return "tcp" }
func (a textAddr) String() string { return string(a) }

func keyOf(addr net.Addr) string {
	return grpclimit.PeerIP(grpclimit.Call{Context: peer.NewContext(context.Background(), &peer.Peer{Addr: addr})})
}

var peerKeys = map[string]string{
	"192.0.2.1:50051":            "192.0.2.1",
	"[::ffff:192.0.2.1]:1":       "192.0.2.1",
	"[64:ff9b::192.0.2.1]:1":     "192.0.2.1",
	"[64:ff9b::192.0.2.1%en0]:1": "192.0.2.1",
	"[2001:db8:0:1:a:b:c:d]:1":   "2001:db8:0:1::/64",
	"[fe80::1%eth0]:1":           "fe80::/64",
}

func TestPeerIPDropsThePortAndTheHostsPartOfIPv6(t *testing.T) {
	for addr, want := range peerKeys {
		equal(t, want, keyOf(net.TCPAddrFromAddrPort(netip.MustParseAddrPort(addr))))
		equal(t, want, keyOf(textAddr(addr)))
	}
}

func TestPeersWithoutAnAddressShareOneKey(t *testing.T) {
	for _, addr := range []net.Addr{nil, (*net.TCPAddr)(nil), &net.UnixAddr{Name: "192.0.2.1:1"}, textAddr("bufconn")} {
		equal(t, "unknown", keyOf(addr))
	}
	equal(t, "unknown", grpclimit.PeerIP(grpclimit.Call{Context: t.Context()}))
}

// One client then has one key, whichever protocol it speaks.
func FuzzPeerIPAgreesWithClientIP(f *testing.F) {
	for addr := range peerKeys {
		f.Add(netip.MustParseAddrPort(addr).Addr().AsSlice())
	}
	clientIP := httplimit.ClientIP()
	f.Fuzz(func(t *testing.T, ip []byte) {
		addr := &net.TCPAddr{IP: ip, Port: 1}
		equal(t, clientIP(&http.Request{RemoteAddr: addr.String()}), keyOf(addr))
	})
}
