package known

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/parse/fields"
	"github.com/klog2otel/klog2otel/internal/parse/unwrap"
)

const latencyPrefix = "apiserver.latency.k8s.io/"

// NoStageTimes is the damage of an audit event that cannot be timed.
const NoStageTimes = "audit event skipped: it has no stageTimestamp or no requestReceivedTimestamp, " +
	"so the request's length cannot be known"

// An auditEvent has the members of an audit.k8s.io Event that are of use.
type auditEvent struct {
	isExported bool // a log store has changed its keys, and may have left some out

	id, stage, uri, verb, userAgent, received, ended fields.Field
	user, addresses, object, status, annotations     fields.Field
	impersonated                                     fields.Field
}

// auditEvent reports whether the line is an audit event, and reads it if so.
func (r *Reader) auditEvent(l *unwrap.Line) bool {
	var e auditEvent
	if l.Message == "" && l.Fields.Find("protoPayload").Key == "" && !isAsWritten(l.Fields) {
		if restored := restoreEvent(l.Fields); restored != nil {
			l.Fields, e.isExported = restored, true
		}
	}
	for _, f := range l.Fields {
		switch f.Key {
		case "auditID":
			e.id = f
		case "stage":
			e.stage = f
		case "requestURI":
			e.uri = f
		case "verb":
			e.verb = f
		case "userAgent":
			e.userAgent = f
		case "requestReceivedTimestamp":
			e.received = f
		case "stageTimestamp":
			e.ended = f
		case "user":
			e.user = f
		case "impersonatedUser":
			e.impersonated = f
		case "sourceIPs":
			e.addresses = f
		case "objectRef":
			e.object = f
		case "responseStatus":
			e.status = f
		case "annotations":
			e.annotations = f
		case "protoPayload":
			r.gkeEntry(l, f.Raw)
			return true
		}
	}
	switch {
	case e.id.Key == "" || l.Message != "": // or it is a line that mentions an audit-id
		return false
	case l.IsCut:
		r.skipEvent(l, e.id, "audit event skipped: it is cut short or malformed")
	case e.stage.Text() == "":
		r.skipEvent(l, e.id, "audit event skipped: it has no stage, so it may not be the request's last")
	case e.isExported && (e.uri.Key == "" || e.verb.Key == ""):
		r.skipEvent(l, e.id, "audit event skipped: it has no requestURI or no verb, so it may be a watch")
	default:
		r.auditStage(l, &e)
	}
	return true
}

func (r *Reader) auditStage(l *unwrap.Line, e *auditEvent) {
	stage := e.stage.Text()
	if stage == "RequestReceived" {
		r.arrival(l, e)
		return
	}
	a := requestRecord{log: evidence.AuditLog, id: e.id.Text(), verb: e.verb.Text(), uri: e.uri.Text()}
	a.status = wholeNumber(fields.Member(e.status.Text(), "code"))
	if stage == "ResponseStarted" && a.status != 401 { // a 401 has no later stage
		return
	}
	received, ended := auditTime(e.received), auditTime(e.ended)
	entry, ok := r.entry(l, ended, unwrap.Absolute)
	switch {
	case e.received.Text() == "" || e.ended.Text() == "":
		r.skipEvent(l, e.id, NoStageTimes)
		return
	case !ok || received.Unix() <= 0:
		r.skipEvent(l, e.id, "audit event skipped: its times are not in ISO 8601, as in 2026-03-10T09:00:00.123Z")
		return
	case e.isExported && a.status == 0:
		r.damage(l, "audit event is incomplete: it has no responseStatus.code, so a failure cannot be seen")
	}
	annotations := e.annotations.Text()
	a.took, a.userAgent, a.failedOpen = max(0, ended.Sub(received)), e.userAgent.Text(), firstFailedOpen(annotations)
	a.user = fields.Member(e.user.Text(), "username").Text()
	a.impersonated = fields.Member(e.impersonated.Text(), "username").Text()

	request := r.count(l, &entry, &a)
	if written := e.ended.Text(); strings.HasSuffix(written, "Z") {
		r.lastRead.set(l, &entry, a.log, written[:auditMinute], entry.End.Truncate(time.Minute))
	}
	if request != nil {
		e.describe(request)
		request.Message = keep(fields.Member(e.status.Text(), "message").Text())
		r.foundAudited(request, annotations)
	}
}

// describe gives a request its client's address, and the name of the object that it created.
func (e *auditEvent) describe(request *evidence.Request) {
	if addresses := fields.Elements(e.addresses.Text()); len(addresses) > 0 {
		request.Address = keep(addresses[0].Text())
	}
	request.Name = cmp.Or(request.Name, keep(fields.Member(e.object.Text(), "name").Text()))
}

// auditTime returns zero for a time that cannot be read. One without a zone is in UTC, as all of an audit event's are.
func auditTime(f fields.Field) time.Time {
	if at, precision := unwrap.ParseTime(strings.TrimSuffix(f.Text(), " UTC")); precision != unwrap.NoTime {
		return at
	}
	return unwrap.ParseEpoch(f.Text())
}

// httpStatus has the status that each of google.rpc's codes stands for.
var httpStatus = [...]int{200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500, 401}

// gkeEntry reads what Cloud Logging makes of an audit event. That has one time,
// no query, and a length only among the figures of a slow request.
func (r *Reader) gkeEntry(l *unwrap.Line, payload string) {
	r.members, _ = fields.AppendObject(r.members[:0], payload)
	operation, method := l.Fields.Find("operation").Raw, r.members.Text("methodName")
	at, precision := unwrap.ParseTime(l.Fields.Text("timestamp"))
	entry, ok := r.entry(l, at, precision)
	if !ok || r.members.Text("serviceName") != "k8s.io" || fields.Member(operation, "last").Raw != "true" {
		return
	}
	labels, caller := l.Fields.Find("labels").Raw, r.members.Find("requestMetadata").Raw
	status := r.members.Find("status").Raw
	a := requestRecord{
		log: evidence.AuditLog, id: fields.Member(operation, "id").Text(),
		verb:       method[strings.LastIndexByte(method, '.')+1:],
		uri:        gkePath(r.members.Text("resourceName")),
		userAgent:  fields.Member(caller, "callerSuppliedUserAgent").Text(),
		user:       fields.Member(r.members.Find("authenticationInfo").Raw, "principalEmail").Text(),
		failedOpen: firstFailedOpen(labels), took: evidence.Untimed,
	}
	if code := wholeNumber(fields.Member(status, "code")); code >= 0 && code < len(httpStatus) {
		a.status = httpStatus[code]
	}
	if total := fields.Member(labels, latencyPrefix+"total"); total.Key != "" {
		a.took = parseDuration(total.Text())
	}
	if request := r.count(l, &entry, &a); request != nil {
		request.Address = keep(fields.Member(caller, "callerIp").Text())
		request.Message = keep(fields.Member(status, "message").Text())
		if a.verb == "create" && request.Subresource == "" { // whose path has no name
			request.Path = strings.TrimSuffix(request.Path, "/"+request.Name)
		}
		r.foundAudited(request, labels)
	}
}

// gkePath turns "core/v1/pods" or "apps/v1/deployments" into the request's path.
func gkePath(resource string) string {
	if rest, ok := strings.CutPrefix(resource, "core/"); ok {
		return "/api/" + rest
	}
	hasGroupAndVersion := strings.Count(resource, "/") >= 2 && !strings.HasPrefix(resource, "api")
	if hasGroupAndVersion || strings.Contains(resource, ".k8s.io/v") {
		return "/apis/" + strings.TrimPrefix(resource, "apis/")
	}
	return "/" + resource
}

func firstFailedOpen(annotations string) string {
	if !(cursor{annotations}).has(`"failed-open`, len(`"`)) { // the quickest search, for nearly every event
		return ""
	}
	at := strings.Index(annotations, `"failed-open.`)
	if at < 0 {
		at = strings.Index(annotations, `"failed-open_`) // in an event that is skimmed, whose keys are not restored
	}
	if at < 0 {
		return ""
	}
	members, _ := fields.AppendObject(nil, "{"+annotations[at:])
	if len(members) == 0 {
		return ""
	}
	return members[0].Text()
}

// foundAudited hands on a request, with what its annotations say.
func (r *Reader) foundAudited(request *evidence.Request, annotations string) {
	r.members, _ = fields.AppendObject(r.members[:0], annotations)
	request.Details = slices.Grow(request.Details, min(len(r.members), maxDetails))
	for _, member := range r.members {
		key := strings.ReplaceAll(member.Key, `\/`, "/")
		switch name, isFigure := strings.CutPrefix(key, latencyPrefix); {
		case isFigure:
			setFigure(&request.Figures, name, addDetail(request, key, member.Text()))
		case strings.HasPrefix(key, "mutation.webhook."):
			if webhook := fields.Member(member.Text(), "webhook").Text(); !slices.Contains(request.Mutators, webhook) {
				request.Mutators = append(request.Mutators, keep(webhook))
			}
		case strings.HasPrefix(key, "failed-open.mutation."):
			request.FailedMutators = append(request.FailedMutators, keep(member.Text()))
		case strings.HasPrefix(key, "failed-open.validating."):
			request.FailedValidators = append(request.FailedValidators, keep(member.Text()))
		}
	}
	// Impersonation calls the authorizer, and has no figure before 1.36.
	if request.Impersonator != "" && r.members.Find(latencyPrefix+"impersonation").Key == "" {
		request.Figures.CoverFilters = false
	}
	r.foundRequest(request)
}

func setFigure(f *evidence.Figures, name string, length time.Duration) {
	switch name {
	case "authentication":
		f.Authentication += length
		f.CoverFilters = true // a release that times authentication times the other filters too
	case "impersonation":
		f.Authentication += length
	case "apf-queue-wait":
		f.Queue = length
	case "authorization":
		f.Authorization = length
	case "mutating-webhook":
		f.Mutating = length
	case "validating-webhook":
		f.Validating = length
	case "etcd":
		f.Etcd = length
	case "decode-response-object":
		f.Decode = length
	case "transform-response-object":
		f.Transform = length
	case "serialize-response-object":
		f.Serialize = length
	case "response-write":
		f.Write = length
	}
}

// withoutBodies returns a line's text, less the objects that an audit event may
// hold, since those can be Secrets.
func withoutBodies(l *unwrap.Line) string {
	if l.Form != unwrap.JSON {
		return keep(l.Text)
	}
	return keep(objectWithoutBodies(l.Fields))
}

func objectWithoutBodies(members fields.List) string {
	kept := append(make([]byte, 0, maxText), '{')
	for _, f := range members {
		switch strings.ToLower(f.Key) {
		case "requestobject", "responseobject", "request", "response":
			continue
		case "protopayload":
			inner, _ := fields.AppendObject(nil, f.Raw)
			f.Raw = objectWithoutBodies(inner)
		}
		if len(kept) > 1 {
			kept = append(kept, ',')
		}
		kept = append(append(kept, `"`+f.Key+`":`...), f.Raw...)
	}
	return string(append(kept, '}'))
}
