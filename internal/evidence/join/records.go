package join

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

const (
	// maxEndGap is how far apart the ends of one request's block and records can be.
	maxEndGap = 10 * time.Millisecond
	// A block's times have no zone. If they are read in the wrong one, they are out
	// by a multiple of zoneStep, and by at most furthestZone: UTC-12 to UTC+14.
	zoneStep     = 15 * time.Minute
	furthestZone = 26 * time.Hour
	// recordsPerRequest is how many records one server writes: an audit event and an "HTTP" line.
	recordsPerRequest = 2
)

func (j *Joiner) addRecord(e *entry) {
	j.hasRecords = true
	j.startIndexingBlocks()
	if e.request.AuditID != "" {
		j.index.add(e, recordsByID, e.request.AuditID)
	}
	j.index.add(e, recordsByPath, e.request.Path)
	j.index.add(e, recordsByObject, targetOf(e.request).LastKeySegment())
	if mayBeEarly(e.request) {
		j.orphans = append(j.orphans, e)
	} else {
		j.anchors = append(j.anchors, e)
	}
}

// mayBeEarly reports whether the line was printed at a timeout. The block and
// the audit event follow only when the handler returns.
func mayBeEarly(r *evidence.Request) bool { return r.Log == evidence.HTTPLines && r.Status == 504 }

func targetOf(r *evidence.Request) kube.Target {
	target := kube.ParseTarget(r.Path)
	if target.Resource != "" {
		target.Name = cmp.Or(target.Name, r.Name)
	}
	return target
}

func handlerOf(r *evidence.Request) string {
	handler, _, _ := strings.Cut(r.Operation, " ")
	return handler
}

// zoneError reports whether e began while the record's request ran, once e is moved
// back by a zone's offset. It returns that offset, which is 0 if the zone is right.
// One process stamped both, so their clocks cannot differ in any other way.
func zoneError(e, record *entry) (time.Duration, bool) {
	after := e.start - record.start
	offset := after.Round(zoneStep)
	after -= offset
	return offset, offset.Abs() <= furthestZone && after >= -maxEndGap && after <= record.end-record.start
}

// recordOf finds, in one log, the request that e is a block or a record of.
// Where several tie, it returns them all.
func (j *Joiner) recordOf(e *entry, log evidence.Log, id, path, handler string) (record *entry, tied []*entry) {
	mayBe := func(other *entry) bool {
		_, inside := zoneError(e, other)
		wait := OtherLogWait
		if mayBeEarly(other.request) {
			wait = RequestWait
		}
		inTime := other.end <= j.latestEnd(e) && (j.Finite || e.end <= other.end+wait)
		idAgrees := id == "" || other.request.AuditID == "" || other.request.AuditID == id
		return other.request.Log == log && inside && inTime && idAgrees
	}
	// The audit-id alone decides, unless a client has sent the same one with several requests.
	if named := j.index.all(e, recordsByID, id); len(named) <= recordsPerRequest {
		named = slices.DeleteFunc(slices.Clone(named), func(other *entry) bool { return other.request.Log != log })
		if len(named) == 1 && mayBe(named[0]) {
			return named[0], nil
		}
	}

	// Otherwise the record has the same path and ends at the same time. Each zone's offset is tried, from 0 up.
	onPath := j.index.all(e, recordsByPath, path)
	for apart := time.Duration(0); len(onPath) > 0 && apart <= furthestZone; apart += zoneStep {
		var fitting []*entry
		for _, end := range slices.Compact([]time.Duration{e.end - apart, e.end + apart}) {
			for _, other := range j.index.between(e, recordsByPath, path, end-maxEndGap, end+maxEndGap) {
				if mayBe(other) && handlerOf(other.request) == handler {
					fitting = append(fitting, other)
				}
			}
		}
		timeError := func(other *entry) time.Duration {
			offset, _ := zoneError(e, other)
			return (e.end - offset - other.end).Abs()
		}
		record, tie := choose(fitting, timeNoise, timeError)
		if tie {
			return nil, withoutLosers(fitting, timeNoise, timeError)
		}
		searchedAll := e.end-apart < onPath[0].end && e.end+apart > onPath[len(onPath)-1].end
		if record != nil || searchedAll {
			return record, nil
		}
	}
	return nil, nil
}

// findRecords gives a request's block its records. It searches only the first time.
func (j *Joiner) findRecords(e *entry) {
	b := e.block
	if b.recordsFound || !b.isRequest || !j.hasRecords {
		return
	}
	b.recordsFound = true
	path := b.root.Attribute(spans.KeyPath).AsString()
	for _, log := range [...]evidence.Log{evidence.AuditLog, evidence.HTTPLines} {
		record, tied := j.recordOf(e, log, b.auditID, path, kube.HandlerName(b.root))
		for _, other := range tied {
			// One of them is this block's. The others are as slow, so they have printed blocks too, as a rule.
			other.hasBlock = true
			e.dependOn(other)
		}
		if len(tied) > 0 {
			j.Counts.Ambiguous++
		}
		if record == nil {
			continue
		}
		// Whichever server printed the block, the outer record is of the whole request.
		if outer, inner := j.proxyPair(record); outer != nil {
			record, inner.hasBlock = outer, true
			e.dependOn(inner)
			inner.dependOn(e)
		}
		b.records, record.hasBlock = append(b.records, record), true
		e.dependOn(record)
		// A block that was cut short leaves the record in the index, since a whole copy of it may still come.
		if e.op.Missing == "" {
			j.take(e, record)
		}
		j.Counts.Records++
	}
}

// blockTrace makes the trace of a block, which has its parts already.
func (j *Joiner) blockTrace(e *entry) *Result {
	root := e.block.root
	result := &Result{Trace: &spans.Trace{Root: root}}
	j.findRecords(e)
	j.addFailures(e, root)
	j.addDecryptionFailure(e, root)
	if len(e.block.records) > 0 {
		first, by := e.block.records[0], kube.JoinedByAuditID
		if e.block.auditID == "" || first.request.AuditID == "" {
			by = kube.JoinedByTime
		}
		wrongBy, _ := zoneError(e, first)
		if wrongBy != 0 {
			j.Warn(e.Entry, "block and audit event are a time zone apart: give the log's --timezone")
		}
		request := merged(e.block.records)
		describe(root, request)
		kube.Set(root, spans.KeyBeforeHandler.Int64(max(0, e.start-first.start-wrongBy).Milliseconds()))
		kube.Set(root, spans.KeyJoinedBy.String(by))
		markFailedOpen(root, request)
		result.figures = &request.Figures
	}
	j.addCalls(e, result.Trace)
	correctEncryptionCause(result.Trace.Root, kube.OwnCause)
	j.addEvents(e, result.Trace)
	return result
}

// blocklessRequest makes the trace of a record. It returns nil if the request has
// a block after all, or belongs in another server's trace.
func (j *Joiner) blocklessRequest(e *entry) *Result {
	r := e.request
	blocks := j.index.all(e, blocksByID, r.AuditID)
	if len(blocks) == 0 || len(blocks) > maxCandidates {
		blocks = j.index.between(e, blocksByPath, r.Path, e.end-maxEndGap, e.end+maxEndGap)
	}
	for _, b := range blocks {
		j.findRecords(b)
	}
	isOnlyLong := r.IsLongRunning && !r.FailedOnServer(r.Status) && r.Reason != evidence.AskedFor
	if e.hasBlock || isOnlyLong {
		return nil
	}

	records := []*entry{e}
	otherLog := evidence.AuditLog
	if r.Log == otherLog {
		otherLog = evidence.HTTPLines
	}
	if other, _ := j.recordOf(e, otherLog, r.AuditID, r.Path, handlerOf(r)); other != nil {
		j.take(e, other)
		records = append(records, other)
		if other.request.Log == evidence.AuditLog {
			slices.Reverse(records)
			if wrongBy, _ := zoneError(other, e); wrongBy != 0 {
				j.Warn(e.Entry, "\"HTTP\" line and audit event are a time zone apart: give the log's --timezone")
			}
		}
	}
	inner, isInner := j.joinProxied(e, records)
	if isInner {
		return nil
	}
	request := merged(records)
	result := &Result{Trace: &spans.Trace{Root: rootOf(request)}, figures: &request.Figures}
	if !request.Unfinished { // whose End is not when a call returned
		j.addCallsByKey(e, request, result.Trace.Root)
	}
	drawStages(result.Trace.Root, request, inner)
	j.addFailures(e, result.Trace.Root)
	markFailedOpen(result.Trace.Root, request)
	correctEncryptionCause(result.Trace.Root, kube.OwnCause)
	j.addEvents(e, result.Trace)
	return result
}

// merged returns the first record, with what only the second knows.
func merged(records []*entry) *evidence.Request {
	if len(records) == 1 {
		return records[0].request
	}
	r, other := *records[0].request, records[1].request
	r.Details = slices.Concat(r.Details, other.Details)
	f, more := &r.Figures, other.Figures
	f.Authentication = cmp.Or(f.Authentication, more.Authentication)
	f.Queue, f.Authorization = cmp.Or(f.Queue, more.Queue), cmp.Or(f.Authorization, more.Authorization)
	f.CoverFilters = f.CoverFilters || more.CoverFilters
	// After a timeout, the audit event has what the handler answered too late.
	if other.Status >= 500 && r.Status < 500 {
		r.Status, r.Message = other.Status, ""
	}
	return &r
}

// Unjoined returns the trace of a record alone: a root with its attributes, from a process with that resource.
func Unjoined(r *evidence.Request, resource *attribute.Set) *spans.Trace {
	root := rootOf(r)
	root.Resource = resource
	return &spans.Trace{Root: root}
}

// rootOf makes the root span of a request that printed no block.
func rootOf(r *evidence.Request) *spans.Span {
	handler := handlerOf(r)
	root := &spans.Span{
		Name: r.Operation, Kind: trace.SpanKindServer, Start: r.Start, End: r.End,
		Resource: r.Entry.Resource,
	}
	root.Attributes = append(make([]attribute.KeyValue, 0, 18+len(r.Details)),
		spans.KeyName.String(handler), spans.KeyKind.String(kube.KindOperation))
	method := cmp.Or(kube.MethodOf(handler), "_OTHER")
	verb := method
	if handler == "List" || handler == "Watch" {
		verb = strings.ToUpper(handler)
	}
	setText(root, spans.KeyMethod, method)
	setText(root, "verb", verb)
	setText(root, spans.KeyPath, r.Path)
	setText(root, spans.KeyUserAgent, r.UserAgent)
	setText(root, spans.KeyClient, r.Address)
	setText(root, "api-group", r.Group)
	setText(root, "namespace", r.Namespace)
	setText(root, "resource", r.Shape.Resource)
	setText(root, "subresource", r.Subresource)
	setText(root, "name", r.Name)
	describe(root, r)
	if r.Unfinished {
		kube.Set(root, spans.KeyUnfinished.Bool(true))
	}
	if r.Reason == evidence.SlowOrFailed && root.Duration() < evidence.Slow {
		kube.Set(root, spans.KeyQuickFailure.Bool(true))
	}
	if r.Reason == evidence.AskedFor && r.IsLongRunning {
		kube.Set(root, spans.KeyLongRunning.Bool(true))
	}
	return root
}

// describe adds to a root what no block says.
func describe(root *spans.Span, r *evidence.Request) {
	setText(root, spans.KeyAuditID, r.AuditID)
	setText(root, spans.KeyUser, r.User)
	setText(root, kube.KeyImpersonator, r.Impersonator)
	setText(root, spans.KeyQuery, r.Query)
	for _, detail := range r.Details {
		kube.Set(root, detail)
	}
	if r.Status != 0 {
		kube.Set(root, spans.KeyStatus.Int64(int64(r.Status)))
	}
	if r.FailedOnServer(r.Status) {
		root.Error = cmp.Or(root.Error, r.Message, fmt.Sprint("HTTP status ", r.Status))
	}
	// A block can only guess whether a pod's log was followed.
	if r.Subresource == "log" && r.IsLongRunning != root.Attribute(spans.KeyLongRunning).AsBool() {
		kube.Set(root, spans.KeyLongRunning.Bool(r.IsLongRunning))
	}
}

func setText(s *spans.Span, key attribute.Key, value string) {
	if value != "" {
		kube.Set(s, key.String(value))
	}
}
