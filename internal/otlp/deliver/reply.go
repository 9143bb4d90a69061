package deliver

import (
	"context"
	"regexp"
	"strconv"
	"time"
)

// A reply is what came of one attempt. The SDK's errors hide most of this, so
// each transport fills it in from below the SDK, through the context.
type reply struct {
	reached   bool // something took the request
	retryable bool
	wait      time.Duration // that the receiver asked for
	err       error         // replaces the SDK's, if set

	// shutOut says that any batch would be refused, as for an expired token or a
	// wrong address.
	shutOut bool
}

type replyKey struct{}

func replyOf(ctx context.Context) *reply { return ctx.Value(replyKey{}).(*reply) }

// The SDK's type for a partial success is internal, so its text is all there is.
var partialSuccess = regexp.MustCompile(`(?s)^OTLP partial success: .* \((\d+) spans rejected\)$`)

func rejectedSpans(err error) (n int, isPartial bool) {
	m := partialSuccess.FindStringSubmatch(err.Error())
	if m == nil {
		return 0, false
	}
	n, _ = strconv.Atoi(m[1])
	return n, true
}
