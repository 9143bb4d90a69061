package engine

import (
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
)

const oneAfterAnother = "time jumps back here, where another log begins, so its lines may not be joined " +
	"and a request may be sent twice: give each log as a file of its own, or use replay"

// order notices, in Live mode, a stream in which one log follows another.
type order struct {
	latest    time.Time
	latestLog logKind
	hasJumped bool
}

type logKind uint8

const (
	serverLog logKind = iota
	auditLog
	storeLog
)

// jumpsBack reports, once, that an item is too far behind another log's in the
// same stream to be joined to it.
func (s *Stream) jumpsBack(item evidence.Item) bool {
	const leeway = 5 * time.Second
	log := serverLog
	switch op := item.Operation; {
	case s.hasJumped, item.Event != nil, op != nil && op.Missing != "": // a cut block is handed on late
		return false
	case op != nil && op.Store != "":
		log = storeLog
	case op == nil && item.Request.Log == evidence.AuditLog:
		log = auditLog
	}
	end := item.Entry().End
	if end.After(s.latest) {
		s.latest, s.latestLog = end, log
	}
	s.hasJumped = log != s.latestLog && s.latest.Sub(end) > leeway+s.engine.Window+s.options.Delay
	return s.hasJumped
}
