package events

import (
	"fmt"
	"testing"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
)

func event(kind evidence.Kind, second int, took time.Duration, subject string) *evidence.Event {
	end := time.Unix(int64(1e9+second), 0)
	return &evidence.Event{
		Entry: evidence.Entry{File: "etcd.log", Line: second, Start: end.Add(-took), End: end}, Kind: kind,
		Subject: subject,
	}
}

func TestAStormOfOneKindLosesNoCountAndSparesTheOthers(t *testing.T) {
	const storm = 50_000
	var log Log
	for i := range storm {
		log.Add(event(evidence.SlowRead, i, time.Duration(100+i%777)*time.Millisecond, fmt.Sprint("/key/", i)))
		if i%10_000 == 0 {
			log.Add(event(evidence.LeaderLost, i, 0, "a"))
		}
	}
	log.Add(event(evidence.SlowRead, 5, time.Minute, "late, and the longest"))

	reads, count, longest := log.Bursts(evidence.SlowRead), 0, Burst{}
	for _, b := range reads {
		if count += b.Count; b.Longest > longest.Longest {
			longest = b
		}
	}
	if len(reads) > maxBursts || count != storm+1 || longest.Line != 5 {
		t.Errorf("%d bursts of %d events, and the longest is %+v", len(reads), count, longest)
	}
	if lost := log.Bursts(evidence.LeaderLost); len(lost) != 5 || lost[4].Line != 40_000 {
		t.Errorf("the elections are %+v", lost)
	}
}

func TestMarksKeepARareKind(t *testing.T) {
	var log Log
	for i := range 100 {
		log.Add(event(evidence.SlowFdatasync, i, time.Second, ""))
		log.Add(event(evidence.SlowRead, i, time.Second, ""))
	}
	log.Add(event(evidence.LeaderLost, 50, 0, ""))
	counts := map[evidence.Kind]int{}
	for _, b := range log.Marks(10) {
		counts[b.Kind]++
	}
	if got := fmt.Sprint(counts); got != "map[leader-lost:1 slow-fdatasync:9]" {
		t.Error(got)
	}
}
