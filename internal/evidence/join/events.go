package join

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

const (
	// maxTimeoutLineDelay is how long after a handler returns its post-timeout line is printed.
	maxTimeoutLineDelay = 50 * time.Millisecond
	// minWaitForEvents is the shortest wait that gets etcd's events. A shorter one
	// may seem to overlap an event only because the clocks differ.
	minWaitForEvents = 2 * maxClockSkew
)

func (j *Joiner) addEvent(e *entry) {
	if e.event.Attaches == evidence.OnPath { // see addTimeout
		j.startIndexingBlocks()
	}
	switch event := e.event; event.Attaches {
	case evidence.OnAuditID:
		j.index.add(e, eventsBySubject, event.AuditID)
	case evidence.OnPath, evidence.OnWebhook, evidence.OnLease:
		j.index.add(e, eventsBySubject, event.Subject)
	case evidence.OnCacheList:
		j.index.add(e, eventsBySubject, "")
	case evidence.OnStorage:
		if !slices.Contains(j.storageKinds, event.Kind) {
			j.storageKinds = append(j.storageKinds, event.Kind)
			slices.Sort(j.storageKinds)
		}
		j.index.add(e, eventsByKind, string(event.Kind))
	case evidence.OnReflector, evidence.OnNothing:
		j.index.add(e, eventsByKind, "")
	}
	j.events = append(j.events, e)
}

// eventsOf returns the events with that subject and attachment, between two times,
// that can be about e. A block is only described by its own process.
func (j *Joiner) eventsOf(e *entry, subject string, attaches evidence.Attachment, from, to time.Duration) []*entry {
	var found []*entry
	events := j.index.between(e, eventsBySubject, subject, from, to)
	for _, event := range events[max(0, len(events)-maxCandidates):] {
		if event.event.Attaches == attaches &&
			(e.block == nil || attaches == evidence.OnLease || event.process() == e.process()) {
			found = append(found, event)
		}
	}
	return found
}

// addFailures marks what the lines beside a request say of its failure, which no
// block records.
func (j *Joiner) addFailures(e *entry, root *spans.Span) {
	if len(j.events) == 0 {
		return
	}
	if kube.IsRequest(root) {
		id := root.Attribute(spans.KeyAuditID).AsString()
		aborts := j.eventsOf(e, id, evidence.OnAuditID, e.start, e.end+SameProcessWait)
		if id != "" && len(aborts) > 0 {
			j.fail(e, root, aborts, "timeout or abort while handling")
		}
		j.addTimeout(e, root)
	}
	for s := range (&spans.Trace{Root: root}).All() {
		// A call that returns records a step, so only one with none can have failed.
		if len(s.Children) > 0 || !kube.IsWebhook(s) {
			continue
		}
		name := s.Attribute(spans.KeyWebhook).AsString()
		from, to := sinceEpoch(s.Start), sinceEpoch(s.End)+maxReaction
		if e.request != nil { // its place is an estimate, and its audit event says whether it failed
			if r := e.request; !slices.Contains(slices.Concat(r.FailedMutators, r.FailedValidators), name) &&
				evidence.FailedWebhook(root.Error) != name {
				continue
			}
			to = e.end + maxReaction
		}
		if failures := j.eventsOf(e, name, evidence.OnWebhook, from+1, to); len(failures) > 0 {
			if event := j.fail(e, s, failures, ""); event.Kind == evidence.WebhookFailedClosed {
				root.Error = cmp.Or(root.Error, event.Error)
			} else {
				kube.Set(root, spans.KeyFailedOpen.Bool(true))
			}
		}
	}
}

// fail gives s the event that is nearest to its end. All of them say the same
// of it, so there is no wrong choice.
func (j *Joiner) fail(e *entry, s *spans.Span, events []*entry, status string) *evidence.Event {
	nearest := slices.MinFunc(events, func(a, b *entry) int {
		return cmp.Compare(a.End.Sub(s.End).Abs(), b.End.Sub(s.End).Abs())
	})
	j.take(e, nearest)
	s.Error = cmp.Or(s.Error, status, nearest.event.Error)
	addEvent(s, nearest.event)
	return nearest.event
}

// addTimeout uses a post-timeout line. That names no audit-id, so there must be
// such a line for every request that it fits.
func (j *Joiner) addTimeout(e *entry, root *spans.Span) {
	path, method := root.Attribute(spans.KeyPath).AsString(), root.Attribute(spans.KeyMethod).AsString()
	lines := slices.DeleteFunc(j.eventsOf(e, path, evidence.OnPath, e.end-maxReaction, e.end+maxTimeoutLineDelay),
		func(line *entry) bool { return line.event.Method != method })
	if len(lines) == 0 {
		return
	}
	requests, kind := 0, blocksByPath
	if e.request != nil {
		kind = recordsByPath
	}
	for _, rival := range j.index.between(e, kind, path, lines[0].end-maxTimeoutLineDelay, lines[0].end+maxReaction) {
		if rival.method() == method && rival.isFromSameLog(e) {
			requests++
			rival.dependOn(e)
			e.dependOn(rival)
		}
	}
	if len(lines) >= requests {
		j.fail(e, root, lines, "the request timed out (post-timeout activity)")
		return
	}
	for _, line := range lines {
		j.take(e, line) // or the last of these requests would find no rival, and take it
	}
	j.Counts.Ambiguous++
}

func (e *entry) method() string {
	if e.request != nil {
		return kube.MethodOf(handlerOf(e.request))
	}
	return e.block.root.Attribute(spans.KeyMethod).AsString()
}

// isFromSameLog reports whether two entries are blocks of one process, or
// records in one log, and so stand for two requests.
func (e *entry) isFromSameLog(other *entry) bool {
	if e.request != nil {
		return e.request.Log == other.request.Log
	}
	return e.process() == other.process()
}

// addEvents adds the events that several traces can share: those about storage, a
// Reflector or a lease.
func (j *Joiner) addEvents(e *entry, t *spans.Trace) {
	if len(j.events) == 0 {
		return
	}
	if len(j.storageKinds) > 0 {
		j.addEventsToWaits(e, t.Root, t.Root)
	}
	var events []*entry
	if t.Root.Name == "Reflector ListAndWatch" {
		j.addListFailure(e, t.Root)
		all := j.index.between(e, eventsByKind, "", e.start, e.end+maxReaction)
		for _, event := range all[max(0, len(all)-maxCandidates):] {
			// The line that ends a list follows its block at once.
			if event.process() == e.process() &&
				(event.event.Kind != evidence.ListFailed || t.Failed() && event.end >= e.end-timeNoise) {
				events = append(events, event)
			}
		}
	} else if t.IsRequest() {
		if target := kube.TargetOf(t.Root); target.Resource == "leases" {
			lease := path.Join(target.Namespace, target.Name)
			events = j.eventsOf(e, lease, evidence.OnLease, e.start, e.end+SameProcessWait)
		}
	}
	for i, event := range events {
		if !slices.ContainsFunc(events[:i], func(other *entry) bool { return other.event.Kind == event.event.Kind }) {
			e.dependOn(event)
			addEvent(t.Root, event.event)
		}
	}
}

// addListFailure gives a Reflector's block the error in the line after it. An older client-go
// returns from a list that has failed without a step, so its block has none, and no error.
func (j *Joiner) addListFailure(e *entry, root *spans.Span) {
	if len(root.Children) > 0 {
		return
	}
	reflector := root.Attribute("name").AsString()
	lines := j.index.between(e, eventsByKind, "", e.end-timeNoise, e.end+maxReaction)
	for _, line := range lines[:min(len(lines), maxCandidates)] {
		isOfAList := line.event.Kind == evidence.ListFailed && strings.Contains(line.Text, "ailed to list")
		if isOfAList && line.process() == e.process() && strings.Contains(line.Text, reflector) {
			j.fail(e, root, []*entry{line}, "")
			return
		}
	}
}

// addEventsToWaits gives events to the outermost spans that waited for the
// database, and not to the steps inside those.
func (j *Joiner) addEventsToWaits(e *entry, s, root *spans.Span) {
	cause := kube.CauseOf(s)
	if s == root {
		cause = kube.OwnCause(root)
	}
	if cause == spans.Etcd {
		if s.Duration() >= minWaitForEvents {
			j.addStorageEvents(e, s)
		}
		return
	}
	for _, child := range s.Children {
		j.addEventsToWaits(e, child, root)
	}
}

// addStorageEvents gives s, of each kind, the event that overlaps it longest, or else the first.
func (j *Joiner) addStorageEvents(e *entry, s *spans.Span) {
	from, to := sinceEpoch(s.Start), sinceEpoch(s.End)
	overlap := func(event *entry) time.Duration { return min(event.end, to) - max(event.start, from) }
	for _, kind := range j.storageKinds {
		var best *entry
		events := j.index.between(e, eventsByKind, string(kind), from, min(to+OtherLogWait, j.latestEnd(e)))
		for _, event := range events[:min(len(events), maxCandidates)] {
			ofAnother := event.event.Reporter == evidence.APIServer && e.op != nil && event.process() != e.process()
			if !ofAnother && overlap(event) >= -maxReaction && (best == nil || overlap(event) > overlap(best)) {
				best = event
			}
		}
		if best != nil {
			e.dependOn(best)
			addEvent(s, best.event)
		}
	}
}

// addEvent gives s a span event, which is moved inside it if need be.
func addEvent(s *spans.Span, event *evidence.Event) {
	added := spans.Event{Name: event.Kind.Words(), Time: event.End}
	if added.Time.After(s.End) {
		added.Time = s.End
	} else if added.Time.Before(s.Start) {
		added.Time = s.Start
	}
	if took := event.Took(); took > 0 {
		added.Attributes = append(added.Attributes, kube.KeyEventMS.Int64(took.Milliseconds()))
	}
	reporter := cmp.Or(event.Process.Pod, event.Process.Instance, event.Process.Host)
	for _, kv := range [...]attribute.KeyValue{
		kube.KeyEventSubject.String(event.Subject), kube.KeyEventMessage.String(event.Error),
		kube.KeyEventReporter.String(reporter),
	} {
		if kv.Value.AsString() != "" {
			added.Attributes = append(added.Attributes, kv)
		}
	}
	s.Events = append(s.Events, added)
	slices.SortStableFunc(s.Events, func(a, b spans.Event) int { return a.Time.Compare(b.Time) })
}
