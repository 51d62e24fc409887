//go:build unix

package serve

import (
	"net"
	"os"
	"testing"
)

func TestListenReplacesOnlyASocketThatNobodyListensOn(t *testing.T) {
	t.Chdir(t.TempDir()) // The path of a socket must be short.
	first, err := listen("unix", "socket")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("file", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"socket", "file"} {
		if _, err := listen("unix", path); err == nil {
			t.Errorf("it replaced the %s", path)
		}
	}

	first.(*net.UnixListener).SetUnlinkOnClose(false) // as when its process is killed
	_ = first.Close()
	second, err := listen("unix", "socket")
	if err != nil {
		t.Fatal(err)
	}
	_ = second.Close()
}
