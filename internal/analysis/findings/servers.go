package findings

import (
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/events"
	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
)

const (
	// tick is how finely a server's activity is known.
	tick = 25 * time.Millisecond
	// maxActivity is in words of 64 ticks, and comes to 58 hours of one busy server.
	maxActivity = 1 << 17
)

// servers are the sources that API servers' lines came from. One server can be
// two of them, since its audit log names no pod.
type servers struct {
	names stats.Names
	all   []server
	words int
}

type server struct {
	// seen is the time that its lines cover.
	seen    interval
	isAudit bool
	// activity has a bit for each tick in which a request arrived or ended. It is
	// nil unless the source has all traffic.
	activity map[int64]uint64
}

func (s *servers) see(source string, during interval) uint16 {
	number := s.names.Number(source)
	if int(number) == len(s.all) {
		s.all = append(s.all, server{seen: during})
	}
	s.all[number].seen = s.all[number].seen.hull(during)
	return number
}

func (s *servers) addTraffic(t *evidence.Traffic) {
	one := &s.all[s.see(events.SourceOf(&t.Entry), between(t.End, t.End).hull(between(t.Start, t.Start)))]
	if one.isAudit = one.isAudit || t.Log == evidence.AuditLog; one.activity == nil {
		one.activity = map[int64]uint64{}
	}
	var word int64
	var bits uint64
	flush := func() {
		if old, known := one.activity[word]; bits != 0 && (known || s.words < maxActivity) {
			if one.activity[word] = old | bits; !known {
				s.words++
			}
		}
	}
	mark := func(microseconds int64) {
		at := microseconds / tick.Microseconds()
		if at>>6 != word {
			flush()
			word, bits = at>>6, 0
		}
		bits |= 1 << (at & 63)
	}
	for i := range t.Samples {
		mark(t.Samples[i].End)
		if took := t.Samples[i].Took; took > tick && !t.Samples[i].IsLongRunning {
			mark(t.Samples[i].End - took.Microseconds())
		}
	}
	flush()
}

// wasActive reports whether a request arrived or ended in a tick.
func (s *server) wasActive(at int64) bool { return s.activity[at>>6]&(1<<(at&63)) != 0 }

// peers returns the sources of the same sort as one, itself too, whose lines
// cover a time. They are distinct servers, where rotated files are not.
func (s *servers) peers(of uint16, during interval) (numbers []uint16) {
	own := &s.all[of]
	for i := range s.all {
		other := &s.all[i]
		both := interval{max(own.seen.from, other.seen.from), min(own.seen.to, other.seen.to)}
		together := both.length() >= min(own.seen.length(), other.seen.length())/2 && both.from <= both.to
		if i == int(of) || other.isAudit == own.isAudit && together && other.seen.meets(during) {
			numbers = append(numbers, uint16(i))
		}
	}
	return numbers
}
