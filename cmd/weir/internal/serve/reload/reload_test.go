//go:build unix

package reload

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/cmd/weir/internal/config"
)

// A trial is a Watcher in a folder of its own. Its outcomes are the text that was
// applied, or "error".
type trial struct {
	*testing.T
	dir      string
	outcomes chan string
	forced   chan os.Signal
	reads    *atomic.Int32
}

func (t trial) shell(script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = t.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// want waits for an outcome. It may come after errors, since a busy machine can pause a
// writer for long enough that a half-written file is read.
func (t trial) want(outcome string) {
	t.Helper()
	for timeout := time.After(time.Minute); ; {
		select {
		case got := <-t.outcomes:
			if got == outcome {
				return
			} else if got != "error" {
				t.Fatalf("got %q, want %q", got, outcome)
			}
		case <-timeout:
			t.Fatalf("%q never came", outcome)
		}
	}
}

// start watches path, after setup has made it hold the text 1.
func start(t *testing.T, setup, path string) trial {
	t.Parallel()
	tr := trial{t, t.TempDir(), make(chan string, 100), make(chan os.Signal), new(atomic.Int32)}
	tr.shell(setup)
	source := config.Source{Path: filepath.Join(tr.dir, path)}
	w := &Watcher{
		Paths: []string{source.Path}, Log: slog.Default(),
		poll: time.Hour, // so that only an event can cause a reload
		Read: func() ([]config.File, error) {
			tr.reads.Add(1)
			return source.Read()
		},
		Apply: func(files []config.File) error {
			text := string(files[len(files)-1].Data)
			if text == "" {
				return errors.New("empty")
			}
			tr.outcomes <- text
			return nil
		},
		Report: func(err error) {
			if err != nil {
				tr.outcomes <- "error"
			}
		},
	}
	if err := w.Load(); err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { w.Run(t.Context(), tr.forced) })
	t.Cleanup(running.Wait)
	tr.want("1")
	return tr
}

func TestEachWayToPublishAFileIsSeen(t *testing.T) {
	const configMap = `mkdir d/..$V; printf $V >d/..$V/a.yaml; ln -s ..$V d/..tmp; perl -e 'rename "d/..tmp", "d/..data"'; rm -rf d/..$((V-1))`
	const mounted = "mkdir d; ln -s ..data/a.yaml d/a.yaml"
	for name, c := range map[string]struct{ setup, publish, path string }{
		"written in place":        {"", "printf $V >a.yaml", "a.yaml"},
		"renamed over":            {"", "printf $V >tmp; mv tmp a.yaml", "a.yaml"},
		"behind a link":           {"mkdir far; ln -s far/a.yaml a.yaml", "printf $V >far/a.yaml", "a.yaml"},
		"added to a folder":       {"mkdir d", "mkdir d/$V; printf $V >d/$V/a.yaml", "d"},
		"in a new folder":         {"", "rm -rf d; sleep 0.5; mkdir d; printf $V >d/a.yaml", "d/a.yaml"},
		"a ConfigMap's file":      {mounted, configMap, "d/a.yaml"},
		"a ConfigMap's folder":    {mounted, configMap, "d"},
		"beneath a link replaced": {"", `mkdir -p $V/app/d; printf $V >$V/app/d/a.yaml; ln -sfn $V current`, "current/app/d"},
	} {
		t.Run(name, func(t *testing.T) {
			tr := start(t, c.setup+"\nV=1; "+c.publish, c.path)
			for _, version := range []string{"2", "3"} {
				time.Sleep(3 * settle) // so that no reading is due anyway
				tr.shell("V=" + version + "; " + c.publish)
				tr.want(version)
			}
		})
	}
}

func TestABadFileIsReportedOnceAndAGoodOneFollows(t *testing.T) {
	tr := start(t, "printf 1 >a.yaml", "a.yaml")
	for _, script := range []string{": >a.yaml", "rm a.yaml"} {
		tr.shell(script)
		tr.want("error")
	}
	tr.shell("printf 1 >tmp; mv tmp a.yaml")
	if got := <-tr.outcomes; got != "1" {
		t.Errorf("got %q", got)
	}
}

func TestOnlyASignalReloadsTheSameText(t *testing.T) {
	tr := start(t, "printf 1 >a.yaml", "a.yaml")
	tr.forced <- os.Interrupt
	tr.want("1")
	tr.shell("touch a.yaml other")
	time.Sleep(3 * settle)
	tr.shell("printf 2 >a.yaml")
	tr.want("2")
}

func TestABusyLogInTheFolderCausesNoReading(t *testing.T) {
	tr := start(t, "printf 1 >a.yaml; : >log", "a.yaml")
	for range 5 {
		time.Sleep(settle)
		tr.shell("echo line >>log")
	}
	// Load reads once. Run reads before it watches the folder, and once more afterwards.
	if n := tr.reads.Load(); n > 3 {
		t.Errorf("the file was read %d times, want 3", n)
	}
}

func TestAChangeCountsOnceAndOnlyWhenTwoReadingsAgree(t *testing.T) {
	t.Parallel()
	file := func(name, text string) reading {
		return reading{files: []config.File{{Name: name, Data: []byte(text)}}}
	}
	gone, denied := reading{err: errors.New("gone")}, reading{err: errors.New("denied")}
	readings := []reading{
		file("a", "1"),
		file("a", "half written"),
		file("a", "2"), file("a", "2"), file("a", "2"),
		file("b", "2"), file("b", "2"),
		gone, gone, gone,
		denied, denied,
	}
	ctx, stop := context.WithCancel(t.Context())
	var got []string
	w := &Watcher{
		Log: slog.Default(), poll: time.Millisecond,
		Read: func() ([]config.File, error) {
			r := readings[0]
			if len(readings) > 1 {
				readings = readings[1:]
			} else {
				stop()
			}
			return r.files, r.err
		},
		Apply: func(files []config.File) error {
			got = append(got, files[0].Name+"="+string(files[0].Data))
			return nil
		},
		Report: func(err error) {
			if err != nil {
				got = append(got, err.Error())
			}
		},
	}
	if err := w.Load(); err != nil {
		t.Fatal(err)
	}
	w.Run(ctx, nil)
	if want := []string{"a=1", "a=2", "b=2", "gone", "denied"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
