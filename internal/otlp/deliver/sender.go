package deliver

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"

	"github.com/klog2otel/klog2otel/internal/otlp"
	"github.com/klog2otel/klog2otel/spans"
)

const maxInFlight = 3 // batches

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
	timeout    time.Duration // of one attempt; 0 for none
	policy     Policy
	client     otlptrace.Client
	disconnect func()
	batcher    otlp.Batcher
	redactor   *strings.Replacer

	ctx          context.Context
	giveUp       context.CancelCauseFunc
	everAnswered atomic.Bool
	flights      chan flight
	total        chan Outcome
}

// A flight is a batch being uploaded, or a callback of Flush. Flights are settled in the order of sending.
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
	s := &Sender{
		endpoint: t.url.String(), timeout: t.timeout, policy: policy,
		flights: make(chan flight, maxInFlight-1), // settle holds one more
		total:   make(chan Outcome, 1),
	}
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

// Send adds a trace to the batch being filled. It fails once the Sender has
// given up, and then still counts the trace's spans, as abandoned.
func (s *Sender) Send(t *spans.Trace) error {
	_ = s.batcher.Add(t) // launch never fails
	return context.Cause(s.ctx)
}

// Flush sends the batch being filled, without waiting for the answer. If then is not nil, it is called on another
// goroutine once every span sent so far has been accepted or rejected. It is never called after a span has been
// abandoned.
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

// settle sums up the outcomes of the flights until Close.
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
