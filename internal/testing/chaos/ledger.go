package chaos

import (
	"fmt"
	"sync"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/proto"

	"github.com/klog2otel/klog2otel/internal/testing/otlptest"
)

// A ledger holds a hash of each span under its ids, as a backend would the span.
type ledger struct {
	mutex     sync.Mutex
	spans     map[string]uint64
	received  int // repeats included
	conflicts int // different spans under one id
	joined    int // etcd's transactions that have a parent
}

func (l *ledger) record(request otlptest.Request) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.spans == nil {
		l.spans = map[string]uint64{}
	}
	encoding := proto.MarshalOptions{Deterministic: true}
	for _, group := range request.GetResourceSpans() {
		resource, _ := encoding.Marshal(group.GetResource()) // it has just been decoded
		for _, scope := range group.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				content, _ := encoding.MarshalAppend(resource, span)
				id, sum := fmt.Sprintf("%x/%x", span.GetTraceId(), span.GetSpanId()), xxhash.Sum64(content)
				if before, seen := l.spans[id]; seen && before != sum {
					l.conflicts++
				}
				l.spans[id] = sum
				l.received++
				if span.GetName() == "transaction" && len(span.GetParentSpanId()) > 0 {
					l.joined++
				}
			}
		}
	}
}

// lacks counts the spans of other that l does not have, or has differently.
func (l *ledger) lacks(other *ledger) (n int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	other.mutex.Lock()
	defer other.mutex.Unlock()
	for id, sum := range other.spans {
		if l.spans[id] != sum {
			n++
		}
	}
	return n
}
