package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// A request is one GET.
type request struct {
	path       string
	query      url.Values
	permission string        // what RBAC must allow, in words
	quiet      time.Duration // how long the body may be silent, if not as long as the headers
}

// A refusal is an answer other than 200.
type refusal struct {
	code       int
	message    string
	permission string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	switch r.code {
	case http.StatusUnauthorized:
		return "the server does not accept these credentials (401): log in again"
	case http.StatusForbidden:
		return fmt.Sprintf("forbidden: this needs the permission to %s. The server says: %s", r.permission, r.message)
	}
	text := fmt.Sprintf("the server answers %d: %s", r.code, r.message)
	if r.retryAfter > 0 {
		text += fmt.Sprintf(" (retry after %v)", r.retryAfter)
	}
	return text
}

func isRefusal(err error, code int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.code == code
}

var errSilent = errors.New("the server has sent nothing")

// A lastingError is one that asking again at once would not cure.
type lastingError struct{ error }

func (e lastingError) Unwrap() error { return e.error }

// get returns the body of a successful answer. The caller closes it.
func (c *Client) get(ctx context.Context, r request) (io.ReadCloser, error) {
	body := &watchedBody{}
	body.ctx, body.cancel = context.WithCancelCause(ctx)
	body.alarm = time.AfterFunc(c.pace.silence, func() { body.cancel(errSilent) })
	body.alarm.Stop()

	// The clock starts only now, because a credential plug-in may wait for a person.
	var dialled atomic.Bool
	ctx = httptrace.WithClientTrace(body.ctx, &httptrace.ClientTrace{GetConn: func(string) {
		dialled.Store(true)
		body.alarm.Reset(c.pace.silence)
	}})
	target := c.server.JoinPath(r.path)
	target.RawQuery = r.query.Encode()
	body.limit = c.pace.silence
	response, err := c.send(ctx, target) //nolint:bodyclose // watchedBody closes it
	body.alarm.Stop()
	if err != nil {
		defer body.cancel(nil)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || !dialled.Load() {
			return nil, lastingError{err}
		}
		return nil, body.explain(err)
	}
	body.ReadCloser = response.Body
	if response.StatusCode != http.StatusOK {
		defer body.Close() //nolint:errcheck // it was only read
		return nil, readRefusal(response, body, r.permission)
	}
	body.limit = cmp.Or(r.quiet, c.pace.silence)
	return body, nil
}

func (c *Client) send(ctx context.Context, target *url.URL) (*http.Response, error) {
	get, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	get.Header.Set("Accept", "application/json, */*")
	response, err := c.http.Do(get)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the caller names what it asked for, more briefly
	}
	return response, err
}

func readRefusal(response *http.Response, body io.Reader, permission string) *refusal {
	const longestAnswer, longestMessage = 16 << 10, 400
	answer, _ := io.ReadAll(io.LimitReader(body, longestAnswer)) // the code alone will do
	var status struct{ Message string }
	if json.Unmarshal(answer, &status) != nil {
		status.Message = string(answer)
	}
	message := strings.Join(strings.Fields(status.Message), " ")
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31) // Kubernetes sends no dates
	return &refusal{
		code:       response.StatusCode,
		message:    cmp.Or(message[:min(len(message), longestMessage)], http.StatusText(response.StatusCode)),
		permission: permission,
		retryAfter: time.Duration(seconds) * time.Second,
	}
}

// A watchedBody fails when one Read waits too long. The time between reads does
// not count, so a slow reader is not taken for a silent server.
type watchedBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	alarm  *time.Timer
	limit  time.Duration
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.alarm.Reset(b.limit)
	defer b.alarm.Stop()
	n, err := b.ReadCloser.Read(p)
	return n, b.explain(err)
}

func (b *watchedBody) explain(err error) error {
	if err != nil && errors.Is(context.Cause(b.ctx), errSilent) {
		return fmt.Errorf("%w for %v", errSilent, b.limit)
	}
	return err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

// getJSON makes one attempt.
func getJSON[T any](ctx context.Context, c *Client, r request) (value T, err error) {
	body, err := c.get(ctx, r)
	if err != nil {
		return value, err
	}
	defer body.Close()
	err = json.NewDecoder(body).Decode(&value)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		err = lastingError{errors.New("the answer is not JSON, so this is no Kubernetes API server")}
	}
	return value, err
}
