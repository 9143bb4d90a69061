package join_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/klog2otel/klog2otel/internal/testing/testlog"
)

func TestKineWithNoKey(t *testing.T) {
	statement := func(verb, start, took string) string {
		return fmt.Sprintf(`time="2026-03-10T09:00:09Z" level=info msg="Slow SQL: %s x" duration=%s `+
			`started="2026-03-10T09:00:%sZ"`+"\n", verb, took, start)
	}
	const (
		joined = "etcd: Update pods(Txn call completed(INSERT))"
		alone  = "etcd: Update pods"
		lonely = "etcd: INSERT"
	)
	update := request("Update", "a", "c", `---"Txn call completed" 9000ms (09:00:09.000)`)
	twin := strings.NewReplacer("Trace[7]", "Trace[8]", "audit-id:a", "audit-id:b", "/web", "/db").Replace(update)
	insert := statement("INSERT", "00.002", "8.99s")
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"one fits":       {insert + statement("INSERT", "00.003", "5s") + update, []string{joined, lonely}},
		"two statements": {insert + statement("INSERT", "00.2", "8.99s") + update, []string{alone, lonely, lonely}},
		"two requests":   {insert + update + twin, []string{alone, alone, lonely}},
		"a read":         {statement("SELECT", "00.002", "8.99s") + update, []string{alone, "etcd: SELECT"}},
		"too late":       {statement("INSERT", "00.3", "8.99s") + update, []string{alone, lonely}},
		"another host": {
			"Mar 10 09:00:09 a k3s[1]: " + insert + prefixed("Mar 10 09:00:09 b k3s[1]: ")(update),
			[]string{alone, lonely},
		},
	} {
		t.Run(name, func(t *testing.T) { outlines(t, testlog.Files(t, testlog.Temp(t, "k3s.log", c.log)), c.want...) })
	}
}
