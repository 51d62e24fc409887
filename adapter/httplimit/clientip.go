package httplimit

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// unknownClient is the key of all peers that have no IP address. Their RemoteAddr
// will not do: the client of a Unix socket can bind to any name.
const unknownClient = "unknown"

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// ClientIP returns a function that gives the key of a request's client, for
// [Keyed] or a policy's rule: "192.0.2.1" for IPv4, and "2001:db8::/64" for IPv6,
// where one client owns the whole prefix. An IPv6 address that stands for an IPv4
// one (mapped, or NAT64) has that one's key. All peers without an address, as on a
// Unix socket, are "unknown".
//
// The client is the peer, unless the peer is trusted. Then X-Forwarded-For is read
// from the right, up to the first address that is not trusted, or else to its
// start. If an entry on the way is no address, is over 1,024 bytes or is the 65th,
// the client is the peer after all.
//
// Trust only proxies that write the header: whoever is trusted can choose any key.
// ClientIP panics on a prefix that is not valid.
func ClientIP(trusted ...netip.Prefix) func(*http.Request) string {
	return ClientIPWith(WithTrusted(trusted...))
}

// ClientIPWith is [ClientIP] with the options [WithTrusted], [TrustUnixSockets],
// [WithClientHeader] and [WithIPv6Prefix]. It panics on any other.
func ClientIPWith(opts ...Option) func(*http.Request) string {
	return newConfig("ClientIPWith", forAddresses, opts).clients.key
}

// clients tells the clients of a server apart.
type clients struct {
	trusted   []netip.Prefix
	trustUnix bool
	header    string // canonical
	ipv6Bits  int
}

func (c *clients) key(r *http.Request) string {
	peer, text := parseAddress(r.RemoteAddr)
	if c.trusts(peer) || c.trustUnix && !peer.IsValid() && overUnixSocket(r) {
		if client := c.forwarded(r.Header[c.header]); client.IsValid() {
			return c.format(client)
		}
	}
	if peer.Is4() && !strings.Contains(text, ":") {
		return text // IPv4 has one spelling, so the common case need not allocate
	}
	return c.format(peer)
}

func (c *clients) trusts(a netip.Addr) bool {
	return slices.ContainsFunc(c.trusted, func(p netip.Prefix) bool { return p.Contains(a) })
}

// format returns a new string, so that a kept key never holds on to a header.
func (c *clients) format(a netip.Addr) string {
	switch {
	case !a.IsValid():
		return unknownClient
	case nat64.Contains(a):
		// Only here, and not before trusts: a translator's clients are not our proxies.
		b := a.As16()
		return netip.AddrFrom4([4]byte(b[12:])).String()
	case a.Is4() || c.ipv6Bits == a.BitLen():
		return a.String()
	}
	var buf [64]byte
	return string(netip.PrefixFrom(a, c.ipv6Bits).Masked().AppendTo(buf[:0]))
}

func overUnixSocket(r *http.Request) bool {
	_, ok := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	return ok
}

// trustedPrefix returns p in the form that contains the results of parseAddress.
func trustedPrefix(p netip.Prefix) netip.Prefix {
	require(p.IsValid(), "a trusted proxy is an %v: want one such as 10.0.0.0/8", p)
	if p.Addr().Is4In6() && p.Bits() >= 96 {
		return netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-96)
	}
	return p
}

// parseAddress returns the address in s, unmapped, and the part of s that spells
// it. It drops brackets, a port and a zone. Anything else gives the zero Addr.
func parseAddress(s string) (_ netip.Addr, text string) {
	port, hasPort := "", false
	if inner, ok := strings.CutPrefix(s, "["); ok {
		s, port, ok = strings.Cut(inner, "]")
		if port, hasPort = strings.CutPrefix(port, ":"); !ok || !hasPort && port != "" {
			return netip.Addr{}, ""
		}
	} else if i := strings.LastIndexByte(s, ':'); i >= 0 && strings.IndexByte(s, ':') == i {
		s, port, hasPort = s[:i], s[i+1:], true
	}
	if zone := strings.IndexByte(s, '%'); zone >= 0 {
		s = s[:zone]
	}
	a, err := netip.ParseAddr(s)
	if err != nil || hasPort && !isPort(port) {
		return netip.Addr{}, ""
	}
	return a.Unmap(), s
}

// isPort also takes the obfuscated ports of RFC 7239, such as "_a1".
func isPort(s string) bool {
	if strings.HasPrefix(s, "_") {
		return isToken(s)
	}
	return isDigits(s)
}

func isDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// isToken reports whether s is a token of RFC 9110, as a field's name is.
func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}
