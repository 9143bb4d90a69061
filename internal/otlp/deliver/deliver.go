// Package deliver sends traces over OTLP and accounts for every span.
//
// It calls the SDK's OTLP clients directly, because the SDK's batch processor
// drops spans without a word when its queue is full or an export fails.
package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"

	"github.com/klog2otel/klog2otel/internal/otlp"
	"github.com/klog2otel/klog2otel/spans"
)

const (
	maxInFlight = 3

	firstWait   = 100 * time.Millisecond
	longestWait = 5 * time.Second

	// firstContact is how long a receiver that has never answered is tried, and
	// patience how long one that has.
	firstContact = 3 * time.Second
	patience     = time.Minute
)

// ErrUnreachable says that no connection to the endpoint was ever made.
var ErrUnreachable = errors.New("cannot connect")

// Policy says how a Sender behaves when the receiver does not take a batch.
type Policy struct {
	// Forever retries without end, even if the receiver has never answered, or
	// refuses the sender rather than the batch.
	Forever bool

	// Retrying is told of each failed attempt. It may be called concurrently.
	Retrying func(err error)

	// Settled is told what became of each batch, in the order of sending.
	Settled func(Outcome)
}

// An Outcome counts spans, and gives the first reason why some are not accepted.
type Outcome struct {
	Accepted  int
	Rejected  int // refused for good
	Abandoned int // given up on, or cancelled

	// Err can be set when all were accepted: it is then the receiver's warning.
	Err error
}

// A Sender delivers batches a few at a time, and blocks its caller when the
// receiver is slow. Its methods are for one goroutine.
type Sender struct {
	endpoint   string
	policy     Policy
	client     otlptrace.Client
	disconnect func()
	batcher    otlp.Batcher
	redactor   *strings.Replacer

	ctx     context.Context
	giveUp  context.CancelCauseFunc
	reached atomic.Bool
	flights chan flight
	total   chan Outcome
}

// A flight is a batch on its way, or a callback that waits its turn.
type flight struct {
	outcome chan Outcome
	then    func()
}

// Open checks the configuration, and does not yet connect. Cancelling ctx
// abandons whatever has not been delivered.
func Open(ctx context.Context, config Config, policy Policy) (*Sender, error) {
	t, err := config.resolve()
	if err != nil {
		return nil, err
	}
	s := &Sender{endpoint: t.url.String(), policy: policy, flights: make(chan flight, maxInFlight-1), total: make(chan Outcome, 1)}
	if t.protocol != protocolGRPC {
		s.client, s.disconnect = newHTTPClient(t)
	} else if s.client, s.disconnect, err = newGRPCClient(t); err != nil {
		return nil, err
	}
	if err := s.client.Start(context.WithoutCancel(ctx)); err != nil {
		s.disconnect()
		return nil, err
	}
	s.ctx, s.giveUp = context.WithCancelCause(ctx)
	s.batcher.Full, s.redactor = s.launch, newRedactor(t)
	go s.settle()
	return s, nil
}

// Endpoint returns the URL that spans go to.
func (s *Sender) Endpoint() string { return s.endpoint }

// Context is done once the Sender has given up.
func (s *Sender) Context() context.Context { return s.ctx }

// Send adds a trace to the batch being filled. It fails once the Sender has
// given up, and then still counts the trace's spans, as abandoned.
func (s *Sender) Send(t *spans.Trace) error {
	_ = s.batcher.Add(t) // launch never fails
	return context.Cause(s.ctx)
}

// Flush sends the batch being filled, without waiting for the answer. Unless
// something was abandoned, the Sender's own goroutine calls then, if not nil,
// once all that was sent before has been accepted or rejected.
func (s *Sender) Flush(then func()) {
	_ = s.batcher.Flush()
	if then != nil {
		s.flights <- flight{then: then}
	}
}

// Close waits for all batches, and returns the sum of their outcomes.
func (s *Sender) Close() Outcome {
	s.Flush(nil)
	close(s.flights)
	total := <-s.total
	_ = s.client.Stop(s.ctx) // nothing is in flight
	s.giveUp(nil)
	s.disconnect()
	return total
}

func (s *Sender) launch(batch *otlp.Batch) error {
	f := flight{outcome: make(chan Outcome, 1)}
	s.flights <- f
	go func() { f.outcome <- s.upload(batch) }()
	return nil
}

func (s *Sender) settle() {
	var total Outcome
	for f := range s.flights {
		if f.then != nil {
			if total.Abandoned == 0 {
				f.then()
			}
			continue
		}
		o := <-f.outcome
		o.Err = s.redact(o.Err)
		if s.policy.Settled != nil {
			s.policy.Settled(o)
		}
		// The reason for a loss matters more than a warning.
		if total.Err == nil || total.Rejected+total.Abandoned == 0 && o.Rejected+o.Abandoned > 0 {
			total.Err = o.Err
		}
		total.Accepted += o.Accepted
		total.Rejected += o.Rejected
		total.Abandoned += o.Abandoned
	}
	s.total <- total
}

func (s *Sender) upload(batch *otlp.Batch) Outcome {
	began := time.Now()
	for wait := firstWait; s.ctx.Err() == nil; wait = min(2*wait, longestWait) {
		var r reply
		err := s.client.UploadTraces(context.WithValue(s.ctx, replyKey{}, &r), batch.Proto())
		if r.reached {
			s.reached.Store(true)
		}
		if err = cmp.Or(r.err, err); err == nil {
			return Outcome{Accepted: batch.Spans}
		}
		if rejected, isPartial := rejectedSpans(err); isPartial { // must not be sent again
			rejected = min(rejected, batch.Spans)
			return Outcome{Accepted: batch.Spans - rejected, Rejected: rejected, Err: err}
		}
		switch {
		case s.ctx.Err() != nil:
		case r.retryable || r.shutOut && s.policy.Forever || errors.Is(err, context.DeadlineExceeded):
			s.pause(began, max(r.wait, wait/2+rand.N(wait)), err)
		default:
			return Outcome{Rejected: batch.Spans, Err: err}
		}
	}
	return Outcome{Abandoned: batch.Spans, Err: context.Cause(s.ctx)}
}

// pause waits before the next attempt, or gives up on the receiver.
func (s *Sender) pause(began time.Time, wait time.Duration, err error) {
	switch tried := time.Since(began); {
	case s.policy.Forever:
	case !s.reached.Load() && tried >= firstContact:
		s.giveUp(fmt.Errorf("%w to %s: %w", ErrUnreachable, s.endpoint, err))
		return
	case !s.reached.Load():
		wait = min(wait, firstContact-tried)
	case tried+wait > patience:
		s.giveUp(fmt.Errorf("gave up on %s after %v: %w", s.endpoint, tried.Round(time.Second), err))
		return
	}
	if s.policy.Retrying != nil {
		s.policy.Retrying(s.redact(err))
	}
	select {
	case <-time.After(wait):
	case <-s.ctx.Done():
	}
}
