package chaos

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A Node has the three logs of a control plane.
type Node struct {
	APIServer, Etcd *Kubelet
	Audit           *AuditLog
}

// NewNode begins the logs in temporary folders.
func NewNode(t testing.TB) Node {
	audit := &AuditLog{t: t, Path: filepath.Join(t.TempDir(), "audit.log")}
	audit.clock = time.Date(2026, 3, 10, 9, 0, 0, 0, time.UTC)
	audit.Write("")
	return Node{NewKubelet(t, "kube-apiserver"), NewKubelet(t, "etcd"), audit}
}

// Patterns returns what follow must be given to read them all.
func (n Node) Patterns() []string {
	return []string{n.APIServer.Pattern(), n.Audit.Path, n.Etcd.Pattern()}
}

func (n Node) write(lines Lines) {
	n.Etcd.Write(lines.Etcd)
	n.APIServer.Write(lines.APIServer)
	n.Audit.Write(lines.Audit)
}

// An AuditLog is kept as the API server keeps its own, with the time of a
// rotation before the extension.
type AuditLog struct {
	Path string

	t     testing.TB
	clock time.Time
	plain []string // rotated, and not yet compressed
}

// Write appends to the log.
func (a *AuditLog) Write(text string) {
	file, err := os.OpenFile(a.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(a.t, err)
	_, err = file.WriteString(text)
	must(a.t, err)
	must(a.t, file.Close())
}

// Rotate renames the current file, and begins a new one.
func (a *AuditLog) Rotate() {
	a.clock = a.clock.Add(10 * time.Second)
	rotated := strings.TrimSuffix(a.Path, ".log") + a.clock.Format("-2006-01-02T15-04-05.000.log")
	must(a.t, os.Rename(a.Path, rotated))
	a.plain = append(a.plain, rotated)
	a.Write("")
}

// Compress gzips the rotated files as --audit-log-compress does, with no
// temporary name. It calls meanwhile whenever one exists twice.
func (a *AuditLog) Compress(meanwhile func()) {
	for _, path := range a.plain {
		compress(a.t, path, path+".gz", meanwhile)
	}
	a.plain = nil
}
