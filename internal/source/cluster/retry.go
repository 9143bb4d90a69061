package cluster

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// maxAttempts is how often in a row a download's request may fail.
const maxAttempts = 5

// pauses spaces the attempts at one thing.
type pauses struct{ backoff.ExponentialBackOff }

func (c *Client) newPauses() *pauses {
	p := &pauses{*backoff.NewExponentialBackOff()}
	p.InitialInterval, p.MaxInterval, p.Multiplier = c.pace.firstPause, c.pace.lastPause, 2
	p.Reset()
	return p
}

// after returns the pause that follows err: never less than the server asked for.
func (p *pauses) after(err error) time.Duration {
	pause := p.NextBackOff()
	if r, ok := errors.AsType[*refusal](err); ok {
		return max(pause, r.retryAfter)
	}
	return pause
}

// sleep reports whether ctx has outlasted the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func isLasting(err error) bool {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.code < http.StatusInternalServerError && r.code != http.StatusTooManyRequests
	}
	_, lasting := errors.AsType[lastingError](err)
	return lasting
}

// persist repeats attempt until it succeeds, or has failed too often or for too
// long. An attempt that made progress starts both counts again.
func (c *Client) persist(ctx context.Context, attempt func() (progress bool, err error)) error {
	pauses, began := c.newPauses(), time.Now()
	for failures := 1; ; failures++ {
		progress, err := attempt()
		if err == nil || isLasting(err) {
			return err
		}
		if progress {
			pauses.Reset()
			failures, began = 1, time.Now()
		}
		pause := pauses.after(err)
		if failures == maxAttempts || time.Since(began)+pause > c.pace.patience || !sleep(ctx, pause) {
			return err
		}
	}
}
