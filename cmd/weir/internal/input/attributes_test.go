package input

import (
	"strings"
	"testing"
)

func forPolicy(attributes ...Attribute) Options {
	return Options{ForPolicy: true, Attributes: attributes}
}

// wantValues compares the values of one attribute, joined by bars.
func wantValues(t *testing.T, file string, a Attribute, want string) *Traffic {
	t.Helper()
	got, err := read(forPolicy(a), file)
	if err != nil {
		t.Fatalf("%q: %v", file, err)
	}
	var values []string
	for r := range got.Requests(0) {
		values = append(values, got.Attribute(r, 0))
	}
	if text := strings.Join(values, "|"); text != want || got.Count(0) != len(values) {
		t.Errorf("%s in %q: got %q in %d requests, want %q", a.Name, file, text, got.Count(0), want)
	}
	return got
}

func TestAnAttributeMayBeEmptyInSomeRowsButNotInAll(t *testing.T) {
	user, tokens := Attribute{Name: "user"}, Attribute{Name: "tokens", IsCost: true}
	wantNote(t, wantValues(t, "time,user\n2,b\n1,a\n", user, "a|b"), "")
	wantNote(t, wantValues(t, "time,user\n1,a\n2,\n3,a\n", user, "a||a"), "empty in 1 of 3 rows")
	wantValues(t, "time,tokens\n1,\"1,000\"\n2,\n3,2.0\n", tokens, "1000||2")
	wantError(t, "time,user\n1,\n2,\n", forPolicy(user), "no value in any row", "-attr user=none")
	wantRows(t, "time,user\n", forPolicy(user))
}

func TestACommaInACostGroupsDigitsOnlyWhereCommasSeparateColumns(t *testing.T) {
	tokens := Attribute{Name: "tokens", IsCost: true}
	wantValues(t, "time,tokens\n1,\"2,000\"\n", tokens, "2000")
	wantError(t, "time;tokens\n1;2,000\n", forPolicy(tokens), "-decimal")
}

func TestALogGivesTheAttributesOfForwardAuth(t *testing.T) {
	log := logs["Caddy"].text("192.0.2.1")
	for a, want := range map[Attribute]string{
		{Name: "address"}: "192.0.2.1", {Name: "address", Column: "request.remote_ip"}: "10.0.0.1",
		{Name: "path"}: "/a", {Name: "header.X-Api-Key"}: "k1", {Name: "user", Column: "request.host"}: "shop.example",
	} {
		wantValues(t, log, a, want)
	}
	key := Attribute{Name: "header.X-Api-Key"}
	wantValues(t, log+strings.Replace(log, "X-Api-Key", "Other", 1)+strings.Replace(log, "k1", "-", 1), key, "k1||")
	wantError(t, strings.Replace(log, "k1", "REDACTED", 1), forPolicy(key), "hides the value")
	wantError(t, log+`{"ts":1705140000,"status":200}`, forPolicy(Attribute{Name: "address"}), "line 2", "no address")
}

func TestAKeyThatIsReadAsAnAttributeHasForwardAuthsName(t *testing.T) {
	combined, caddy := logLine("2001:db8::1"), logs["Caddy"].text("2001:db8::1")
	for _, tt := range []struct{ file, key, name, value string }{
		{combined, "", "address", "2001:db8::/64"},
		{combined, "ip", "address", "2001:db8::/64"},
		{combined, "url", "path", "/a"},
		{combined, "status", "status", "200"},
		{caddy, "request.headers.X-Api-Key", "header.X-Api-Key", "k1"},
		{caddy, "request.remote_ip", "request.remote_ip", "10.0.0.1"},
		{`{"ts":1705140000,"request_X-Id":"a"}`, "request_X-Id", "header.X-Id", "a"},
		{`{"ts":1705140000,"request_id":"a"}`, "request_id", "request_id", "a"},
		{"time,url\n1705140000,2001:db8::1\n", "url", "url", "2001:db8::1"},
	} {
		if got := wantRows(t, tt.file, Options{Key: tt.key, KeyAsAttribute: true}, tt.value+sampleTime+"1"); got.KeyColumn != tt.name {
			t.Errorf("-key %q is the attribute %q, want %q", tt.key, got.KeyColumn, tt.name)
		}
	}
}
