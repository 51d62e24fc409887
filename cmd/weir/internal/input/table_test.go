package input

import (
	"strings"
	"testing"
)

func TestTablesAsPeopleSaveThemReadAlike(t *testing.T) {
	const (
		head = "time,user_id,tokens\n"
		one  = "2024-01-13 10:00:00,ann,1200\n"
		two  = "2024-01-13 10:00:01,bob,5\n"
		file = head + one + two
	)
	separated := func(by string) string { return strings.ReplaceAll(file, ",", by) }
	for _, file := range []string{
		file, separated(";"), separated("\t"), separated("|"), separated(" , "),
		"sep=;\n" + separated(";"), "sep=^\n" + separated("^"),
		"```csv\n" + file + "```\n",
		"Traffic over time\n\n" + file,
		"Report,,\nDate,2024-02-01,\n,,\n" + file,
		"Traffic, by user, by day, January\n" + separated(";"),
		"# exported\n" + head + "# first\n" + one + ",,\n" + two + ",,\n",
		"# exported today, by hand\n" + file, head + "# exported today, by hand\n" + one + "#a,b,c,d\n" + two + `# 2 rows, "all of them`,
		"# exported today, by hand, time\n" + file, "# by hand, for ann, 2\nZeit,user_id,tokens\n" + one + two,
		"user_id,time,tokens\n# exported by hand, 2, rows\nann,1705140000,1200\nbob,1705140001,5\n", "# " + file,
		`Filter: {"user": "all"}` + "\n" + file, "#Fields: when and who\n" + file,
		head + one + "\ufeff" + head + two,
		strings.ReplaceAll(file, "\n", ",,\n"),
		"TIME (UTC), User ID ,Tokens\n" + one + two,
		"created,UserId,tokens\n" + one + two,
		`"time","user_id","tokens"` + "\n" + `"Jan 13, 2024 10:00", "ann" ,"1,200"` + "\n" + `="2024-01-13 10:00:01",bob,5.0`,
		"time,user_id,tokens,note\n2024-01-13 10:00:00,ann,1200,\"a \"\"b\"\",\n\nc\"\n" + two,
		"Datum;Uhrzeit;User-ID;Tokens\n13.01.2024;10:00:00;ann;1.200,00\n13.01.2024;10:00:01;bob;5,00\n",
		"id,created_at,user_id,tokens\n1900000000,1705140000,ann,1200\n1900000001,1705140001000,bob,5\n",
		"time  user_id  tokens\n1705140000  ann  1200\n1705140001  bob  5\n",
		"| time | user_id | tokens |\n|---|---|---|\n| 1705140000 | ann | 1200 |\n| 1705140001 | bob | 5 |\n",
		"| time | user_id | tokens |\n|:---|:---:|---:|\n| 1705140000 | ann | 1200 |\n| 1705140001 | bob | 5 |\n+---+---+---+\n",
		"note\ttime\tuser_id\ttokens\n\t1705140000\tann\t1200\n\t1705140001\tbob\t5\n",
		"time,user_id,tokens\n\t\"1705140000\",\t\"ann\",1200\n" + two,
		"tag,time,user_id,tokens\n#two words,1705140000,ann,1200\n# a note, no more\n#b,1705140001,bob,5\n",
		"user_id,tokens,time\nann,1200,1705140000\n# a note, no more\nbob,5,1705140001\n",
		strings.Repeat("Exported,2024-02-01\n", 10) + file,
		"time,timestamp,user_id,tokens\n0.25,1705140000,ann,1200\n0.5,1705140001,bob,5\n",
		"time,user_id,tokens,raw\n1705140000,ann,1200," + logLine("::1") + "1705140001,bob,5," + logLine("::1"),
	} {
		wantRows(t, file, Options{Key: "user id", Costs: []string{"TOKENS"}}, "ann 2024-01-13 10:00:00 1200", "bob 2024-01-13 10:00:01 5")
	}
}

func TestSingleColumnMayHoldCommas(t *testing.T) {
	wantRows(t, "Title\nTime\nJan 13, 2024 10:00\n", Options{}, " 2024-01-13 10:00:00 1")
	wantRows(t, "Zeit\n2024-01-13 10:00:00,5\n", Options{}, " 2024-01-13 10:00:00 1")
}

func TestKeysAreTakenAsWritten(t *testing.T) {
	const at = " 1970-01-01 00:00:01 1"
	wantRows(t, "cl\xe9,time\na,1\nA,1\n\"a \",1\n,1\n#a,1\n\"x\"\"\ny\",1\n", Options{Key: "Clé"},
		"a"+at, "A"+at, "a "+at, at, "#a"+at, "x\"\ny"+at)
}

func TestUnclearColumnsAreListed(t *testing.T) {
	const two = "start,end\n2024-01-13 10:00,2024-01-13 11:00\n"
	wantError(t, two, Options{}, "more than one", "-time", `"start", "end"`)
	wantRows(t, two, Options{Time: "End"}, " 2024-01-13 11:00:00 1")
	wantError(t, two, Options{Time: "when"}, `no column is called "when"`, `"start", "end"`)
	wantError(t, two, Options{Key: "user", Time: "end"}, `no column is called "user"`, `"start", "end"`)
	wantError(t, "id,size\n1705140000,3\n", Options{}, "no column is evidently the time", `"id", "size"`)
	wantError(t, "time,Key,KEY\n1,a,b\n", Options{Key: "key"}, "ambiguous")
	wantRows(t, "time,Key,KEY\n1,a,b\n", Options{Key: "KEY"}, "b 1970-01-01 00:00:01 1")
	wantRows(t, "a,b,c\n2024-01-13,10:00,11:00\n", Options{Time: "a+c"}, " 2024-01-13 11:00:00 1")
	wantError(t, "time,key\n10:00:00,a\n", Options{}, "line 2", "no date")
}

func TestBadFirstRowIsNotTakenForATitle(t *testing.T) {
	for _, name := range []string{"time", "created", "Zeit"} {
		wantError(t, name+",key\noops,a\n2024-01-13 10:00,a\n", Options{}, `line 2: time "oops"`)
	}
}

func TestSpreadsheetErrorIsNoComment(t *testing.T) {
	wantError(t, "time,key\n1,a\n#VALUE!,a\n", Options{}, `line 3: time "#VALUE!"`)
}

func TestStrayQuoteDoesNotSwallowTheFile(t *testing.T) {
	file := "time,key\n1,\"a\n" + strings.Repeat("2,"+strings.Repeat("b", 2000)+"\n", 600)
	wantError(t, file, Options{}, "line 2", "1 MiB")
	if got, err := read(Options{SkipBad: true}, file); err != nil || got.Len() != 600 || got.Skipped != 1 {
		t.Errorf("skipping: error %v, or not 600 rows and 1 skipped", err)
	}
}
