package input

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestAnyFieldOfJSONCanBeTheKey(t *testing.T) {
	const line = `{"ts":1705140000,"user":{"id":9007199254740993,"name":"Ann \u00e9","team":null},"a.b":"dot","@k*":true}`
	for column, key := range map[string]string{"user.id": "9007199254740993", "User Name": "Ann é", "user.team": "", "a.b": "dot", "@k*": "true"} {
		wantRows(t, line, Options{Key: column}, key+sampleTime+"1")
	}
	for column, key := range map[string]string{"request.client_ip": "2001:db8::1", "request.remote_ip": "10.0.0.1", "request.headers.x-api-key": "k1", "agent": "curl/8", "vhost": "shop.example"} {
		wantRows(t, logs["Caddy"].text("2001:DB8:0::1"), Options{Key: column}, key+sampleTime+"1")
	}
	wantRows(t, logs["Traefik"].text("192.0.2.1"), Options{Key: "ClientAddr"}, "192.0.2.1"+sampleTime+"1")
	wantError(t, line, Options{Key: "name"}, `no column is called "name"`, `"user.name"`)
	wantError(t, line+"\n"+`{"ts":1705140000}`, Options{Key: "user.id"}, "line 2", `no "user.id"`, "-skip-bad")
}

func TestTheColumnsOfJSONAreBounded(t *testing.T) {
	nested := func(depth int) (line string, opts Options) {
		line = `{"ts":1705140000,` + strings.Repeat(`"a":{`, depth-1) + `"a":"k"` + strings.Repeat("}", depth)
		return line, Options{Key: strings.Repeat("a.", depth-1) + "a"}
	}
	line, opts := nested(8)
	wantRows(t, line, opts, "k"+sampleTime+"1")
	line, opts = nested(9)
	wantError(t, line, opts, "no column is called")

	var wide strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&wide, `,"c%d":"k"`, i+2)
	}
	line = `{"ts":1705140000` + wide.String() + "}"
	wantRows(t, line, Options{Key: "c1000"}, "k"+sampleTime+"1")
	wantError(t, line, Options{Key: "c1001"}, `"c50", ...`)
}

func TestJSONThatLeavesOutASizeMeansZero(t *testing.T) {
	log := logs["Google Cloud"].text("::1")
	wantRows(t, log+strings.Replace(log, `"responseSize":"512",`, "", 1), Options{Costs: []string{"bytes"}}, "::1"+sampleTime+"512", "::1"+sampleTime+"0")
}

func TestNullIsNoSize(t *testing.T) {
	wantError(t, `{"ts":1705140000,"size":null}`, Options{Costs: []string{"size"}}, "line 1", "empty")
}

func TestTwoSpellingsOfOneTimeLeaveNoDoubt(t *testing.T) {
	if got := wantRows(t, `{"time":"2024-01-13T10:00:00Z","timestamp":"1705140000.5"}`, Options{}, sampleTime+"1"); got.TimeColumn != "timestamp" {
		t.Errorf("the time is from %q, which has fewer digits", got.TimeColumn)
	}
	wantError(t, `{"time":"2024-01-13T10:00:00Z","timestamp":"1705140009"}`, Options{}, "more than one", "-time")
}

func TestObjectWithTheKeyIsARequest(t *testing.T) {
	const file = `{"ts":1705140000,"msg":"a","user":"ann","req":{"remoteAddress":"::1"}}` + "\n" + `{"ts":1705140000,"msg":"b","user":"bob"}`
	wantNote(t, wantRows(t, file, Options{}, "::1"+sampleTime+"1"), "passed over 1 of 2")
	wantNote(t, wantRows(t, file, Options{Key: "user"}, "ann"+sampleTime+"1", "bob"+sampleTime+"1"), "")
}

func TestAddressInJSONIsNeverAGuess(t *testing.T) {
	object := func(fields string) string { return `{"ts":1705140000,` + fields + "}\n" }
	for _, fields := range []string{
		`"a":"192.0.2.1","b":"192.0.2.2"`, `"server_addr":"192.0.2.1"`, `"host":"192.0.2.1"`, `"message":"192.0.2.1 - - [x]"`,
		`"remote_addr":"10.0.0.1","http_x_forwarded_for":"192.0.2.1"`, `"remote_addr":"10.0.0.1","headers":{"X-Real-IP":"192.0.2.1"}`,
	} {
		wantError(t, object(fields), Options{SkipBad: true}, "line 1", "-key")
	}
	proxied := object(`"remote_addr":"10.0.0.1","http_x_forwarded_for":"192.0.2.1, 10.0.0.2"`)
	wantError(t, object(`"a":"192.0.2.1","b":"192.0.2.2"`), Options{Key: "address"}, "in doubt")
	for _, key := range []string{"address", "forwarded"} {
		wantError(t, object(`"a":1`), Options{Key: key}, "no column is called")
	}
	wantRows(t, proxied, Options{Key: "forwarded"}, "192.0.2.1"+sampleTime+"1")
	wantRows(t, proxied, Options{Key: "remote_addr"}, "10.0.0.1"+sampleTime+"1")
	wantRows(t, proxied, Options{Key: "http_x_forwarded_for"}, "192.0.2.1"+sampleTime+"1")
	wantRows(t, object(`"who":"192.0.2.1:4000"`), Options{}, "192.0.2.1"+sampleTime+"1")
	wantRows(t, object(`"user":"192.0.2.1"`)+object(`"user":"team:7"`), Options{Key: "user"}, "192.0.2.1"+sampleTime+"1", "team:7"+sampleTime+"1")
	wantNote(t, wantRows(t, object(`"address":"1 High Street"`), Options{}, sampleTime+"1"), "all requests share one key")
}

func TestEachLayoutOfJSONReadsAlike(t *testing.T) {
	one, two := strings.TrimSpace(logs["Google Cloud"].text("192.0.2.1")), strings.TrimSpace(logs["Google Cloud"].text("::1"))
	indent := func(text string) string {
		var b bytes.Buffer
		if err := json.Indent(&b, []byte(text), "", "  "); err != nil {
			t.Fatal(err)
		}
		return b.String() + "\n"
	}
	array := "[" + one + "," + two + "]"
	for _, file := range []string{
		array, indent(array), indent(one) + indent(two), "[\n" + one + ",\n" + two + "\n]", "[" + one + "]\n[]\n[" + two + "]",
		one + ",\n" + two + ",\n", "// exported\n" + one + "\n" + two, "```json\n" + indent(array) + "```\n",
	} {
		wantRows(t, file, Options{}, "192.0.2.1"+sampleTime+"1", "::1"+sampleTime+"1")
	}
	skip := Options{SkipBad: true}
	wantError(t, array[:len(array)-1], skip, "cut short")
	wantError(t, array[:len(array)-2], skip, "cut short")
	wantError(t, "[\n"+one+",\n7]", skip, "line 3", "not an object")
	wantError(t, "[\n"+one+"\n"+two+"]", skip, "line 3", "not valid")
	wantError(t, "[\n"+one+",{\n"+strings.Repeat(`"a":"`+strings.Repeat("b", 1000)+"\",\n", 1100), skip, "1 MiB")
	wantError(t, one+"\n"+one+two, Options{}, "line 2", "valid JSON object")
	wantError(t, indent(`[{"ts":1705140000},{"ts":"soon"}]`), Options{}, `line 5: time "soon"`)
}
