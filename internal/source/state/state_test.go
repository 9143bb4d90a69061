package state_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klog2otel/klog2otel/internal/source/state"
	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func open(t *testing.T, content string) (store *state.Store, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "state.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	store, err := state.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(store.Close)
	return store, path
}

// Never change version1.json: users have files like it. The tail package checks
// that its sums still identify the same content.
func TestVersion1OpensAndIsWrittenTheSame(t *testing.T) {
	golden := testlog.Read(t, "testdata/version1.json")
	store, path := open(t, golden)
	saved, err := store.Load()
	if err != nil {
		t.Fatal(err)
	}
	if f := saved.Logs[0].Files; len(f) != 2 || !f[0].Finished || f[1].Finished || f[1].Length != 1200 || f[1].Acknowledged != 1176 {
		t.Errorf("the files are %+v", f)
	}
	if err := store.Save(*saved); err != nil {
		t.Fatal(err)
	}
	if written := testlog.Read(t, path); written != golden {
		t.Errorf("it is written as\n%s", written)
	}
}

func TestUnknownFieldsAreIgnored(t *testing.T) {
	store, _ := open(t, `{"version": 1, "later": true, "logs": [{"name": "/a.log", "later": []}]}`)
	if saved, err := store.Load(); err != nil || saved.Logs[0].Name != "/a.log" {
		t.Errorf("loaded %v, %v", saved, err)
	}
}

func TestNewerVersionIsRefusedAndLeftAlone(t *testing.T) {
	const newer = `{"version": 2, "logs": "of another shape"}`
	store, path := open(t, newer)
	if _, err := store.Load(); err == nil || errors.Is(err, state.ErrDamaged) || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("the error is %v", err)
	}
	if testlog.Read(t, path) != newer {
		t.Error("the file has changed")
	}
}

func TestDamagedStateIsSetAside(t *testing.T) {
	golden := testlog.Read(t, "testdata/version1.json")
	for _, damaged := range []string{
		"", "\x00\x00\x00", "null", "{}", `{"version": "1"}`, golden[:len(golden)/2],
		strings.Replace(golden, "1176", "1201", 1), strings.Replace(golden, "1176", "-1", 1), strings.Replace(golden, `"xxh64": "`, `"xxh64": "x`, 1),
	} {
		store, path := open(t, damaged)
		if _, err := store.Load(); !errors.Is(err, state.ErrDamaged) {
			t.Fatalf("%q: the error is %v", damaged, err)
		}
		if saved, err := store.Load(); saved != nil || err != nil || testlog.Read(t, path+".damaged") != damaged {
			t.Errorf("%q: it was not moved aside: %v, %v", damaged, saved, err)
		}
	}
}

func TestStateHasOneOwnerAtATime(t *testing.T) {
	store, path := open(t, "")
	if err := store.Save(state.State{}); err != nil {
		t.Fatal(err)
	}
	if _, err := state.Open(path); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Fatalf("the error is %v", err)
	}
	store.Close()
	second, err := state.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	second.Close()
}
