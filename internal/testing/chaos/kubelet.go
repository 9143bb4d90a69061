package chaos

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// A Kubelet keeps a container's log files as the real one and its runtime do.
type Kubelet struct {
	Folder string

	t        testing.TB
	file     *os.File
	restarts int
	clock    time.Time
	plain    []string // rotated, and not yet compressed
}

// NewKubelet begins the log of a static pod's container in a temporary folder.
func NewKubelet(t testing.TB, container string) *Kubelet {
	pod := "kube-system_" + container + "-cp-1_5f1c0e6a9b7d4c3e8a2f1b0c9d8e7f6a"
	k := &Kubelet{t: t, Folder: filepath.Join(t.TempDir(), pod, container)}
	k.clock = time.Date(2026, 3, 10, 9, 0, 0, 0, time.UTC)
	must(t, os.MkdirAll(k.Folder, 0o700))
	k.reopen()
	t.Cleanup(func() { _ = k.file.Close() })
	return k
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Path returns the path of the current file.
func (k *Kubelet) Path() string { return filepath.Join(k.Folder, fmt.Sprint(k.restarts, ".log")) }

// Pattern returns a glob that matches only the files that are not rotated.
func (k *Kubelet) Pattern() string { return filepath.Join(k.Folder, "*.log") }

func (k *Kubelet) reopen() {
	if k.file != nil {
		must(k.t, k.file.Close())
	}
	var err error
	k.file, err = os.OpenFile(k.Path(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(k.t, err)
}

// Write appends to the log.
func (k *Kubelet) Write(text string) {
	_, err := k.file.WriteString(text)
	must(k.t, err)
}

// Rotate renames the current file, calls meanwhile while writes still go to that
// file, and begins a new one. It returns the old file's path.
func (k *Kubelet) Rotate(meanwhile func()) string {
	k.clock = k.clock.Add(10 * time.Second)
	rotated := k.Path() + k.clock.Format(".20060102-150405")
	must(k.t, os.Rename(k.Path(), rotated))
	k.plain = append(k.plain, rotated)
	meanwhile()
	k.reopen()
	return rotated
}

// Compress gzips the rotated files, and calls meanwhile whenever one exists twice.
func (k *Kubelet) Compress(meanwhile func()) {
	for _, path := range k.plain {
		compress(k.t, path, path+".tmp", meanwhile)
	}
	k.plain = nil
}

// compress replaces a file with its .gz, which it writes under the name partial.
func compress(t testing.TB, path, partial string, meanwhile func()) {
	plain, err := os.Open(path)
	must(t, err)
	temp, err := os.Create(partial)
	must(t, err)
	packed, _ := gzip.NewWriterLevel(temp, gzip.BestSpeed) // the level is valid
	_, err = io.Copy(packed, plain)
	meanwhile()
	must(t, errors.Join(err, plain.Close(), packed.Close(), temp.Close(), os.Rename(partial, path+".gz")))
	meanwhile()
	must(t, os.Remove(path))
}

// Restart begins the next container's file.
func (k *Kubelet) Restart() {
	k.restarts++
	k.reopen()
}
