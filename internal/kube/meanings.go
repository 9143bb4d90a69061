package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/klog2otel/klog2otel/spans"
)

// A meaning says what ran during an operation, or in the interval that ends at a
// step. A name can have several, and the first whose condition holds is taken.
type meaning struct {
	names names

	// cause is empty if it is to be worked out from the span's parent and children. It is
	// Unknown if the time went on one of two things, and the log cannot tell which.
	cause spans.Cause

	words string // what ran, for people to read
	flags flags
	when  func(setting) bool // nil is always
}

type names []string

type flags uint8

const (
	misleads flags = 1 << iota // the name suggests something else, so views show the words
	closes                     // the step is the last thing that its operation does
	call                       // the operation is a call to etcd or a webhook
	part                       // only an API server prints the operation, mostly for a request
	parallel                   // the operation can run beside others of its name
	read                       // no other operation begins during this one
	byShape                    // the meaning depends on other spans or on times, and is looked up again with them
)

var meanings = byName(handlerMeanings, storageMeanings, cacheMeanings, webhookMeanings, responseMeanings,
	clientMeanings, schedulerMeanings, nodeMeanings)

func byName(tables ...[]meaning) map[string][]meaning {
	all := map[string][]meaning{}
	for _, m := range slices.Concat(tables...) {
		for _, name := range m.names {
			all[name] = append(all[name], m)
		}
	}
	return all
}

// families are the fixed beginnings of the names that end with a count, a type or an
// address. The tables list such a name by its beginning.
var families = []string{
	"Writing http response done (", "Listed ", "Filtered ", "Serializing response as type ", "Proxy via ",
	"etcdHelper::Create *", "GetToList *", "List *", "decodeNodeList *",
}

func meaningsOf(name string) []meaning {
	if exact, ok := meanings[name]; ok {
		return exact
	}
	return meanings[FamilyOf(name)]
}

// FamilyOf returns the known beginning of a name that goes on with a value, or "".
func FamilyOf(name string) string {
	for _, family := range families {
		if strings.HasPrefix(name, family) {
			return family
		}
	}
	return ""
}

// KnownNames returns the names of all blocks and steps that have a meaning.
func KnownNames() []string { return slices.Collect(maps.Keys(meanings)) }

var noMeaning meaning

func meaningOf(name string, s setting) *meaning {
	candidates := meaningsOf(name)
	for i := range candidates {
		if m := &candidates[i]; m.when == nil || m.when(s) {
			return m
		}
	}
	return &noMeaning
}

// flagsOf returns the flags that any meaning of name has.
func flagsOf(name string) (all flags) {
	candidates := meaningsOf(name)
	for i := range candidates {
		all |= candidates[i].flags
	}
	return all
}

// tableName returns the name under which the tables list s. An old release
// prints a key or a type after it, and a webhook's span adds the webhook's name.
func tableName(s *spans.Span) string {
	if printed := PrintedName(s); meanings[printed] != nil {
		return printed
	}
	return s.Name
}

// Explain says in a few words what ran during a span that has a parent, and
// whether its name suggests something else. The words are empty for a name that
// is not known.
func Explain(span, parent *spans.Span) (words string, misleading bool) {
	if certainEnd(span, parent).Before(span.End) {
		return "the list for at least 500ms, and then the list or sending the response", true
	}
	// A span does not record which release printed it. So this tries each generation of
	// blocks, and takes the first meaning that would have given the span its cause.
	cause := cmp.Or(CauseOf(span), spans.Unknown)
	for _, m := range meaningsOf(tableName(span)) {
		for g := newest; g >= numberless && cmp.Or(m.cause, spans.Unknown) == cause; g-- {
			if m.when == nil || m.when(setting{span, parent, g}) {
				return m.words, m.flags&misleads != 0
			}
		}
	}
	return "", false
}

// ExplainRoot says what ran in the part of a root span that no child covers. It returns
// "" if the root's name and cause say so already. It may quote the log.
func ExplainRoot(root *spans.Span) string {
	if reason := root.Attribute("Reason").AsString(); reason != "" {
		if depth := root.Attribute("Depth").AsInt64(); depth > 0 {
			return fmt.Sprintf("%s; %d items were waiting", reason, depth)
		}
		return reason
	}
	if !IsRequest(root) {
		if m := meaningOf(root.Name, setting{span: root, generation: newest}); m.flags&misleads != 0 {
			return m.words
		}
		return ""
	}
	if len(root.Children) > 0 || indexOf(root.Attributes, spans.KeyTraceNumber) < 0 {
		return ""
	}
	if MethodOf(HandlerName(root)) == "GET" {
		return "reading from storage, or sending the response"
	}
	return "admission, etcd or sending the response"
}

// IsPart reports whether a block that stands alone may belong to a request.
func IsPart(root *spans.Span) bool {
	return !IsRequest(root) &&
		(flagsOf(root.Name)&part != 0 || IsWebhook(root) || root.Attribute(spans.KeyAuditID).AsString() != "")
}

// IsWebhook reports whether s is a call to an admission webhook.
func IsWebhook(s *spans.Span) bool {
	return !IsStep(s) && s.Attribute(spans.KeyWebhook).AsString() != ""
}

// RunsInParallel reports whether s can run beside other calls of its kind.
func RunsInParallel(s *spans.Span) bool { return flagsOf(PrintedName(s))&parallel != 0 }
