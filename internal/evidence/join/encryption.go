package join

import (
	"strings"

	"github.com/klog2otel/klog2otel/internal/evidence"
	"github.com/klog2otel/klog2otel/internal/kube"
	"github.com/klog2otel/klog2otel/spans"
)

// addDecryptionFailure fails the list that a watch cache could not decrypt. The
// list's block has no error: that is in the cache's line, which follows at once.
func (j *Joiner) addDecryptionFailure(e *entry, root *spans.Span) {
	if len(j.events) == 0 || root.Error != "" || kube.IsRequest(root) || kube.OwnCause(root) != spans.Etcd {
		return
	}
	prefix := strings.TrimSuffix(root.Attribute("key").AsString(), "/") + "/"
	for _, line := range j.eventsOf(e, "", evidence.OnCacheList, e.end-timeNoise, e.end+maxReaction) {
		if prefix != "/" && strings.Contains(line.event.Error, prefix) {
			j.fail(e, root, []*entry{line}, "")
			return
		}
	}
}

// correctEncryptionCause is for work that ended because the KMS plug-in did not
// answer in time. Decryption runs inside the call to storage and, if it fails,
// has no step of its own, so that wait would pass for etcd's or be unknown.
func correctEncryptionCause(s *spans.Span, causeOf func(*spans.Span) spans.Cause) {
	if !evidence.IsTimeout(s.Error) || evidence.ClassOf(s.Error) != evidence.KMS {
		return
	}
	if cause := causeOf(s); cause == spans.Etcd || cause == spans.Unknown {
		kube.Set(s, spans.KeyCause.String(string(spans.Encryption)))
	}
	for _, child := range s.Children {
		correctEncryptionCause(child, kube.CauseOf)
	}
}
