package limit_test

import (
	"archive/zip"
	"go/build"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	_ "time/tzdata" // the tests must not depend on the system's database

	"github.com/weir/weir/limit"
)

// zoneNames lists the zones that come with Go.
func zoneNames(t *testing.T) []string {
	t.Helper()
	archive, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skipf("no list of zones: %v", err)
	}
	var names []string
	for _, f := range archive.File {
		names = append(names, f.Name)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return names
}

func TestEveryZoneParsesInAnyLetterCase(t *testing.T) {
	for _, name := range zoneNames(t) {
		want := strings.Replace(name, "Etc/UTC", "UTC", 1)
		// The true spelling comes last, since it would serve the others once loaded.
		for _, typed := range []string{strings.ToLower(name), strings.ToUpper(name), name} {
			if l, err := limit.Parse("1/day in " + typed); err != nil || l.Location().String() != want {
				t.Errorf("%s: got zone %v, %v", typed, l.Location(), err)
			}
		}
	}
}

func TestRacersForANewZoneGetEqualLimits(t *testing.T) {
	var got [8]limit.Limit
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() { got[i] = limit.MustParse("1/day in Asia/Thimphu") })
	}
	wg.Wait()
	for _, l := range got {
		if l != got[0] {
			t.Errorf("%v != %v", l, got[0])
		}
	}
}
