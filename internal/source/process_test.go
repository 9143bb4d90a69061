package source

import (
	"strings"
	"testing"
)

func TestAPathNamesItsContainer(t *testing.T) {
	want := Process{Namespace: "kube-system", Pod: "etcd-cp-1", Container: "etcd"}
	for _, path := range []string{
		"/var/log/pods/kube-system_etcd-cp-1_5f1c0e6a9b7d4c3e8a2f1b0c9d8e7f6a/etcd/0.log.20260101-000000.gz",
		"containers/etcd-cp-1_kube-system_etcd-" + strings.Repeat("a", 64) + ".log",
		"must-gather/namespaces/kube-system/pods/etcd-cp-1/etcd/etcd/logs/current.log",
	} {
		if got := OfPath(path); got != want {
			t.Errorf("%s: %+v", path, got)
		}
	}
	if got := OfPath("/var/log/etcd.log"); got != (Process{}) {
		t.Errorf("a plain name gives %+v", got)
	}
}
