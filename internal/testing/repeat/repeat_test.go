package repeat_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/testing/repeat"
)

func TestOverlappingRoundsAreInOrderAndShareFreshIDs(t *testing.T) {
	const rounds = 3
	requestID := regexp.MustCompile(`(?:"auditID":|audit-ID=)"([^"]+)"`)
	ids := map[string][]string{}
	for _, name := range []string{repeat.APIServer, repeat.Audit, repeat.Etcd} {
		log := repeat.Log{Entries: repeat.Verbose.Entries(name), Period: time.Second}
		var text strings.Builder
		var times []time.Time
		for at, entry := range log.Rounds(rounds) {
			text.Write(entry)
			times = append(times, at)
		}
		if len(times) != rounds*len(log.Entries) || !slices.IsSortedFunc(times, time.Time.Compare) {
			t.Errorf("%s has %d entries, want %d in order of time", name, len(times), rounds*len(log.Entries))
		}
		for i, e := range repeat.Split(text.String()) {
			if !e.Written.Equal(times[i]) {
				t.Fatalf("%s: yielded at %v: %s", name, times[i], e.Text)
			}
			if m := requestID.FindStringSubmatch(e.Text); m != nil {
				ids[name] = append(ids[name], m[1])
			}
		}
		slices.Sort(ids[name])
	}
	if !slices.Equal(ids[repeat.APIServer], ids[repeat.Audit]) {
		t.Error(`the "HTTP" lines and the audit log have different ids`)
	}
	if distinct := len(slices.Compact(ids[repeat.Audit])); distinct != rounds*880 {
		t.Errorf("there are %d ids, want %d", distinct, rounds*880)
	}
}
