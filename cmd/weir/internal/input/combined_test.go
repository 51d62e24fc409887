package input

import (
	"slices"
	"strings"
	"testing"
)

const logTail = ` [13/Jan/2024:12:00:00 +0200] "GET /a?b=\"c\" HTTP/1.1" 200 512`

func logLine(address string) string { return address + " - -" + logTail + "\n" }

func TestLogsAreKeyedByAddress(t *testing.T) {
	for line, key := range map[string]string{
		logLine("192.0.2.1"):                   "192.0.2.1",
		logLine("client.example"):              "client.example",
		logLine("192.0.2.1:5000"):              "192.0.2.1",
		logLine("::ffff:192.0.2.1"):            "192.0.2.1",
		logLine("2001:DB8:0::1"):               "2001:db8::1",
		logLine("[2001:db8::1]:443"):           "2001:db8::1",
		logLine("example.org:443 192.0.2.1"):   "192.0.2.1",
		logLine("example.org [2001:db8::1]"):   "2001:db8::1",
		logLine("192.0.2.1, 10.0.0.1"):         "192.0.2.1",
		"# a comment\n" + logLine("192.0.2.1"): "192.0.2.1",
		logLine("shop.example 192.0.2.1, 10.0.0.1") + logLine("shop.example 192.0.2.1"): "192.0.2.1",
		logLine("shop.example 192.0.2.1,10.0.0.1,  10.0.0.2"):                           "192.0.2.1",
		logLine("10.0.0.1 192.0.2.1, 10.0.0.2"):                                         "192.0.2.1",
		logLine("192.0.2.1, 10.0.0.2 10.0.0.1"):                                         "192.0.2.1",
		logLine("10.0.0.5:443 192.0.2.1"):                                               "192.0.2.1",
		logLine("10.0.0.5 192.0.2.1") + logLine("_ 192.0.2.1"):                          "192.0.2.1",
		logLine("shop.example client.example:5000"):                                     "client.example",
		logLine("192.0.2.1 shop.example"):                                               "192.0.2.1",
		logLine("192.0.2.1 443"):                                                        "192.0.2.1",
		logLine("192.0.2.1 - [192.0.2.1]"):                                              "192.0.2.1",
		logLine("INFO [2024-01-01 00:00:00] web 192.0.2.1"):                             "192.0.2.1",
		logLine("192.000.002.001"):                                                      "192.000.002.001",
		logLine("unix:"):                                                                "unix:",
		"shop.example 192.0.2.1 -" + logTail:                                            "192.0.2.1",
		"shop.example 192.0.2.1 - 198.51.100.1" + logTail:                               "192.0.2.1",
		"shop.example client.example - ann" + logTail:                                   "client.example",
		"shop.example client.example ident ann" + logTail:                               "client.example",
		"client.example ident ann" + logTail:                                            "client.example",
		"192.0.2.1" + logTail:                                                           "192.0.2.1",
		"192.0.2.1 - 198.51.100.1" + logTail:                                            "192.0.2.1",
		"192.0.2.1 - admin: a|" + logTail:                                               "192.0.2.1",
		"192.0.2.1 - Ann Lee" + logTail:                                                 "192.0.2.1",
		"192.0.2.1 - -" + logTail + ` "-" "a, b; [c]"`:                                  "192.0.2.1",
	} {
		wantRows(t, line, Options{}, slices.Repeat([]string{key + " 2024-01-13 10:00:00 1"}, strings.Count(line, logTail))...)
	}
}

func TestLogColumnsServeAsKeyAndCost(t *testing.T) {
	const line = "example.org:443 192.0.2.1 - ann" + logTail + ` "https://example.org/" "curl/8 (x)"`
	for column, key := range map[string]string{
		"IP": "192.0.2.1", "vhost": "example.org:443", "user": "ann", "method": "GET", "path": "/a", "status": "200",
		"referer": "https://example.org/", "User-Agent": "curl/8 (x)", "none": "",
	} {
		wantRows(t, line, Options{Key: column, Costs: []string{"bytes"}}, key+" 2024-01-13 10:00:00 512")
	}
	wantRows(t, `::1 - - [13/Jan/2024:10:00:00 +0000] "-" 408 -`, Options{Costs: []string{"bytes"}}, "::1 2024-01-13 10:00:00 0")
	wantRows(t, "192.0.2.1 ann"+logTail, Options{Key: "user"}, "ann 2024-01-13 10:00:00 1")
	wantError(t, line, Options{Key: "tenant"}, `"tenant"`, `"address"`, `"method" and "path"`)
	wantError(t, line, Options{Time: "bytes"}, "not the time")
	wantError(t, logLine("::1"), Options{Key: "agent"}, "line 1", `no "agent"`)
}

func TestBadLogLineIsReportedWhereverItStands(t *testing.T) {
	good := logLine("::1")
	wantError(t, "ET /a HTTP/1.1\" 200 5, 6\n"+good, Options{}, "line 1: not a line of an access log")
	wantError(t, good+"::1 - - [13/Jan/2024:1\n", Options{}, "line 2: not a line of an access log")
	wantError(t, good+`::1 - - [32/Jan/2024:10:00:00 +0000] "-" 200 1`, Options{}, "line 2", "no such date")
}

func TestAddressInDoubtIsAnErrorThatNamesTheFlag(t *testing.T) {
	for _, file := range []string{
		logLine("192.0.2.1 10.0.0.1"), logLine("shop.example 192.0.2.1 10.0.0.1"), logLine("10.0.0.1 - 192.0.2.1"), logLine("10.0.0.1 (192.0.2.1)"),
		logLine("10.0.0.5 client.example") + logLine("shop.example client.example"),
		logLine("-"), logLine("shop.example -"), logLine("14"), logLine("999.0.2.1"), logLine("shop.example a/b"),
		logLine("shop.example unknown, 192.0.2.1"), logLine("some words client.example"),
		"10.0.0.1 192.0.2.1 -" + logTail, "INFO web access" + logTail, "Mar INFO web access" + logTail, "shop.example - 192.0.2.1" + logTail,
	} {
		wantError(t, file, Options{}, "line 1", "-log-format", file[:10])
		if _, err := read(Options{Key: "path"}, file); err != nil {
			t.Errorf("the address is not needed, but: %v", err)
		}
	}
	wantError(t, "owner bucket"+logTail, Options{}, "-log-format")
}

func TestAddedFieldsMoveNoOther(t *testing.T) {
	const front, request, client = "192.0.2.1 - - [13/Jan/2024:10:00:00 +0000] ", ` "GET /a?b HTTP/1.1" `, ` "https://example.org/" "curl/8" `
	for _, back := range []string{
		"0.012" + request + "200 512" + client, "204" + request + "200 512" + client, `"0.012"` + request + "200 512" + client,
		`rt=0.1 "shop.example" 301` + request + "200 512" + client, request + "200 512 0.012" + client + "0.5",
		request + `"200" "512" "0.012"` + client, request + "200 512 https://example.org/ curl/8", request + `200 512 "" "curl/8"`,
	} {
		for column, key := range map[string]string{"method": "GET", "path": "/a", "status": "200", "agent": "curl/8"} {
			wantRows(t, front+back, Options{Key: column, Costs: []string{"bytes"}}, key+" 2024-01-13 10:00:00 512")
		}
	}
	wantRows(t, "192.0.2.1:4000"+logTail+client, Options{Costs: []string{"bytes"}}, "192.0.2.1 2024-01-13 10:00:00 512") // it begins as HAProxy's does
	wantRows(t, front+`0.5 "\x16\x03" 400 0 "-" "-"`, Options{Key: "status"}, "400 2024-01-13 10:00:00 1")
	wantRows(t, front+request+"200", Options{Key: "status"}, "200 2024-01-13 10:00:00 1")
	wantRows(t, front+`"a" 400 0 "b" 200 "c"`, Options{Key: "request"}, "a 2024-01-13 10:00:00 1")
	wantError(t, front+request+"0.012 200 512", Options{Key: "status"}, "line 1", "-log-format")
	wantError(t, front+request+"200 0.012 512", Options{Costs: []string{"bytes"}}, "line 1", "-log-format")
	wantError(t, front+"200"+request+"512"+client, Options{Key: "status"}, "line 1", "-log-format")
}

func TestForwardedClientIsPointedOut(t *testing.T) {
	const at = " 2024-01-13 10:00:00 1"
	line := func(peer, forwarded string) string {
		return peer + " - -" + logTail + ` "-" "curl/8" "` + forwarded + "\"\n"
	}
	file := line("10.0.0.1", "192.0.2.1, 10.0.0.2") + line("10.0.0.3", "-")
	wantNote(t, wantRows(t, file, Options{}, "10.0.0.1"+at, "10.0.0.3"+at), "-key forwarded")
	wantNote(t, wantRows(t, file, Options{Key: "forwarded"}, "192.0.2.1"+at, "10.0.0.3"+at), "")
	first := strings.Repeat(line("10.0.0.1", "192.0.2.1"), 10_000)
	if got, err := read(Options{}, first+strings.Repeat(line("192.0.2.1", "-"), 10_001)); err != nil || len(got.Notes) != 1 {
		t.Errorf("error %v, or the first 10,000 rows did not decide", err)
	}
	// One client that sends the header is no proxy, and nor is an upstream server.
	wantNote(t, wantRows(t, line("192.0.2.1", "192.0.2.9")+line("192.0.2.1", "-"), Options{}, "192.0.2.1"+at, "192.0.2.1"+at), "")
	wantNote(t, wantRows(t, line("192.0.2.1", "10.0.0.9:80"), Options{}, "192.0.2.1"+at), "")
}
