package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

// streamsAtOnce is how many logs are downloaded side by side.
const streamsAtOnce = 3

// A Spool stores all that it reads, and returns it even if it also fails. It is
// called from several goroutines.
type Spool func(io.Reader) (*io.SectionReader, error)

// A Log is what was downloaded of one container.
type Log struct {
	Container Container
	Runs      []Text // oldest first, and none empty
}

// Text is the log of one run.
type Text struct {
	Name    string // such as "kube-system/etcd-cp-1/etcd (previous)"
	Content *io.SectionReader
}

// Download stores the control plane's logs, from since on unless that is zero.
// What cannot be read is a warning, and an error only if nothing else can be.
func (c *Client) Download(ctx context.Context, since time.Time, spool Spool) (logs []Log, warnings []error, err error) {
	found, err := c.find(ctx)
	if err != nil {
		return nil, nil, err
	}
	downloads := make([]download, len(found.containers))
	var group errgroup.Group
	group.SetLimit(streamsAtOnce)
	for i, container := range found.containers {
		downloads[i] = download{Log: Log{Container: container}, client: c, spool: spool, at: cursor{since: since}}
		group.Go(func() error {
			downloads[i].bothRuns(ctx, found.started[container])
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	warnings = found.warnings
	for _, d := range downloads {
		if warnings = append(warnings, d.warnings...); !d.failed || len(d.Runs) > 0 {
			logs = append(logs, d.Log)
		}
	}
	if len(logs) == 0 {
		return nil, nil, fmt.Errorf("no pod's log could be read:\n%w", errors.Join(warnings...))
	}
	return logs, warnings, nil
}

// A download is the reading of one container. Its runs share a cursor, because the
// kubelet serves the same run as both while a crashed container waits to restart.
type download struct {
	Log
	client *Client
	spool  Spool
	at     cursor

	warnings []error
	failed   bool // to read the current run to its end
}

func (d *download) warn(r run, err error) {
	d.warnings = append(d.warnings, fmt.Errorf("%v: %w", r, err))
}

// bothRuns asks for the previous run whatever the pod's status says: during an
// incident the kubelet may have failed to update it.
func (d *download) bothRuns(ctx context.Context, started time.Time) {
	previous, current := run{d.Container, true}, run{d.Container, false}
	_, err := d.oneRun(ctx, previous)
	_, ofThisRun := errors.AsType[lastingError](err)
	switch {
	case err == nil, isRefusal(err, http.StatusBadRequest): // it has not restarted
	case ofThisRun || len(d.Runs) > 0:
		d.warn(previous, err)
	default:
		// The pod is out of reach, and asking again would only double the wait.
		d.failed = true
		d.warn(current, err)
		return
	}

	first, err := d.oneRun(ctx, current)
	if d.failed = err != nil; d.failed {
		d.warn(current, err)
	} else {
		d.checkRotation(ctx, current, started, first)
	}
}

// oneRun spools a run, and returns the stamp of the first line that it added.
func (d *download) oneRun(ctx context.Context, r run) (first time.Time, err error) {
	last, err := d.client.lastStamp(ctx, r)
	if err != nil || !last.IsZero() && last.Before(d.at.since) {
		return first, err
	}
	reader, writer := io.Pipe()
	copied := make(chan error, 1)
	go func() {
		copied <- d.copyUntil(ctx, r, last, writer)
		_ = writer.Close() // never fails
	}()
	content, spoolErr := d.spool(reader)
	_ = reader.Close() // which stops the copy if the spool has failed
	if err = <-copied; spoolErr != nil {
		err = lastingError{spoolErr}
	}
	if content.Size() > 0 {
		d.Runs = append(d.Runs, Text{r.String(), content})
		start := make([]byte, len(time.RFC3339Nano)+1)
		n, _ := content.ReadAt(start, 0) // a shorter text has no stamp
		first, _ = stampOf(start[:n])
	}
	return first, err
}

// copyUntil reads until it has the line stamped last. The API server ends its
// answer as if all were well when its own stream from the kubelet breaks, so only
// that line proves that the log is whole.
func (d *download) copyUntil(ctx context.Context, r run, last time.Time, w io.Writer) error {
	d.at.adrift = false
	d.at.onGap = func(from, to time.Time) {
		d.warn(r, fmt.Errorf("the log changed while it was read, so lines from %s to %s may be missing",
			from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339)))
	}
	start := d.at.lines
	return d.client.persist(ctx, func() (bool, error) {
		before, resumed := d.at.lines, d.at.adrift
		rest, err := d.client.read(ctx, r.request(d.at.from()), &d.at, w)
		progress := d.at.lines > before

		// The last line may be unfinished, or be stamped by its first part and not
		// its last. Then a second reading ends where the first did, close to last.
		unfinished, _ := stampOf(rest)
		endsAgain := resumed && !d.at.adrift && !progress && min(last.Sub(d.at.newest), last.Sub(unfinished)) < time.Second
		d.at.adrift = d.at.lines > start
		switch {
		case err != nil:
		case !d.at.newest.Before(last) && len(rest) == 0:
		case unfinished.After(last):
			// It was begun after the download was, and is not asked for.
		case endsAgain && len(rest) > 0:
			_, err = w.Write(append(rest, '\n'))
		case !endsAgain:
			err = errCut
		}
		return progress, err
	})
}

// checkRotation warns if since asks for more than the kubelet still serves. A log
// that begins late may only have been quiet, so its file's first line decides.
func (d *download) checkRotation(ctx context.Context, r run, started, first time.Time) {
	const slack = time.Minute // a container prints its first line sooner than this
	late := func(t time.Time) bool { return t.Sub(d.at.since) > slack && t.Sub(started) > slack }
	if d.at.since.IsZero() || started.IsZero() || !late(first) {
		return
	}
	if begins, err := d.client.firstStamp(ctx, r); err == nil && late(begins) {
		d.warn(r, fmt.Errorf("the kubelet has rotated this log, and serves nothing before %s. "+
			"The older files are in /var/log/pods on %s", begins.UTC().Format(time.RFC3339), r.Node))
	}
}
