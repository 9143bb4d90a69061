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
	// together is how close the ends of a request's block and accounts are.
	together = 10 * time.Millisecond
	// A block has no zone, so one that is not given shows as a multiple of this.
	zoneStep     = 15 * time.Minute
	furthestZone = 26 * time.Hour
)

func (j *Joiner) addAccount(e *entry) {
	j.hasAccounts = true
	if e.request.AuditID != "" {
		j.index.add(e, accountsByID, e.request.AuditID)
	}
	j.index.add(e, accountsByPath, e.request.Path)
	j.index.add(e, accountsByObject, targetOf(e.request).LastKeySegment())
	if mayBeEarly(e.request) {
		j.long = append(j.long, e)
	} else {
		j.short = append(j.short, e)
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

// zoneError returns the zone offset, mostly 0, less which e began while the
// account's request ran. One process stamped both, so there is no other skew.
func zoneError(e, account *entry) (time.Duration, bool) {
	after := e.start - account.start
	offset := after.Round(zoneStep)
	after -= offset
	return offset, offset.Abs() <= furthestZone && after >= -together && after <= account.end-account.start
}

// accountOf finds, in one log, the request that e is a block or an account of.
// Where several tie, it returns them all.
func (j *Joiner) accountOf(e *entry, log evidence.Log, id, path, handler string) (account *entry, tied []*entry) {
	mayBe := func(other *entry) bool {
		_, inside := zoneError(e, other)
		wait := Reach
		if mayBeEarly(other.request) {
			wait = LongWait
		}
		return other.request.Log == log && inside && other.end <= j.horizon(e) &&
			(j.Finite || e.end <= other.end+wait) &&
			(id == "" || other.request.AuditID == "" || other.request.AuditID == id)
	}
	// An id that its client has not reused is enough. A request has at most two accounts.
	if named := j.index.all(e, accountsByID, id); len(named) <= 2 {
		named = slices.DeleteFunc(slices.Clone(named), func(other *entry) bool { return other.request.Log != log })
		if len(named) == 1 && mayBe(named[0]) {
			return named[0], nil
		}
	}

	// Otherwise they end together, at the same time or else a zone apart.
	onPath := j.index.all(e, accountsByPath, path)
	for apart := time.Duration(0); len(onPath) > 0 && apart <= furthestZone; apart += zoneStep {
		var fitting []*entry
		for _, end := range slices.Compact([]time.Duration{e.end - apart, e.end + apart}) {
			for _, other := range j.index.between(e, accountsByPath, path, end-together, end+together) {
				if mayBe(other) && handlerOf(other.request) == handler {
					fitting = append(fitting, other)
				}
			}
		}
		account, tie := choose(fitting, noise, func(other *entry) time.Duration {
			offset, _ := zoneError(e, other)
			return (e.end - offset - other.end).Abs()
		})
		if tie {
			return nil, fitting
		}
		if account != nil || e.end-apart < onPath[0].end && e.end+apart > onPath[len(onPath)-1].end {
			return account, nil
		}
	}
	return nil, nil
}

// claim finds the accounts of a request's block, once.
func (j *Joiner) claim(e *entry) {
	b := e.block
	if b.claimed || !b.isRequest || !j.hasAccounts {
		return
	}
	b.claimed = true
	path := b.root.Attribute(spans.KeyPath).AsString()
	for _, log := range [...]evidence.Log{evidence.AuditLog, evidence.HTTPLines} {
		account, tied := j.accountOf(e, log, b.auditID, path, kube.HandlerName(b.root))
		for _, other := range tied {
			other.hasBlock = true // as far as anyone can tell
			e.use(other)
		}
		if len(tied) > 0 {
			j.Counts.Ambiguous++
		}
		if account == nil {
			continue
		}
		// Whichever server printed the block, the outer account is of the whole request.
		if outer, inner := j.proxyPair(account); outer != nil {
			account, inner.hasBlock = outer, true
			e.use(inner)
			inner.use(e)
		}
		b.accounts, account.hasBlock = append(b.accounts, account), true
		// A whole copy of a cut block may still come.
		if e.use(account); e.op.Missing == "" {
			j.take(e, account)
		}
		j.Counts.Accounts++
	}
}

func (j *Joiner) blockTrace(e *entry) *Result {
	root := e.block.root
	result := &Result{Trace: &spans.Trace{Root: root}}
	j.claim(e)
	j.addFailures(e, root)
	if len(e.block.accounts) > 0 {
		first, by := e.block.accounts[0], kube.JoinedByAuditID
		if e.block.auditID == "" || first.request.AuditID == "" {
			by = kube.JoinedByTime
		}
		wrongBy, _ := zoneError(e, first)
		if wrongBy != 0 {
			j.Warn(e.Entry, "block and audit event are a time zone apart: give the log's --timezone")
		}
		request := merged(e.block.accounts)
		describe(root, request)
		kube.Set(root, spans.KeyBeforeHandler.Int64(max(0, e.start-first.start-wrongBy).Milliseconds()))
		kube.Set(root, spans.KeyJoinedBy.String(by))
		markFailedOpen(root, request)
		result.figures = &request.Figures
	}
	j.addCalls(e, result.Trace)
	j.addEvents(e, result.Trace)
	return result
}

// blocklessRequest returns nil if the request has a block after all.
func (j *Joiner) blocklessRequest(e *entry) *Result {
	r := e.request
	blocks := j.index.all(e, blocksByID, r.AuditID)
	if len(blocks) == 0 || len(blocks) > crowd {
		blocks = j.index.between(e, blocksByPath, r.Path, e.end-together, e.end+together)
	}
	for _, b := range blocks {
		j.claim(b)
	}
	if e.hasBlock || r.IsLongRunning && !r.FailedOnServer(r.Status) {
		return nil
	}

	accounts := []*entry{e}
	otherLog := evidence.AuditLog
	if r.Log == otherLog {
		otherLog = evidence.HTTPLines
	}
	if other, _ := j.accountOf(e, otherLog, r.AuditID, r.Path, handlerOf(r)); other != nil {
		j.take(e, other)
		if accounts = append(accounts, other); other.request.Log == evidence.AuditLog {
			slices.Reverse(accounts)
			if wrongBy, _ := zoneError(other, e); wrongBy != 0 {
				j.Warn(e.Entry, "\"HTTP\" line and audit event are a time zone apart: give the log's --timezone")
			}
		}
	}
	inner, isInner := j.joinProxied(e, accounts)
	if isInner {
		return nil
	}
	request := merged(accounts)
	result := &Result{Trace: &spans.Trace{Root: rootOf(request)}, figures: &request.Figures}
	j.addCallsByKey(e, request, result.Trace.Root)
	drawStages(result.Trace.Root, request, inner)
	j.addFailures(e, result.Trace.Root)
	markFailedOpen(result.Trace.Root, request)
	j.addEvents(e, result.Trace)
	return result
}

// merged returns the first account, with what only the second knows.
func merged(accounts []*entry) *evidence.Request {
	if len(accounts) == 1 {
		return accounts[0].request
	}
	r, other := *accounts[0].request, accounts[1].request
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
	if root.Duration() < evidence.Slow {
		kube.Set(root, spans.KeyQuickFailure.Bool(true))
	}
	return root
}

// describe adds to a root what no block says.
func describe(root *spans.Span, r *evidence.Request) {
	setText(root, spans.KeyAuditID, r.AuditID)
	setText(root, spans.KeyUser, r.User)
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
