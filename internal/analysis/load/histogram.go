package load

import (
	"fmt"
	"math/bits"
	"time"

	"github.com/klog2otel/klog2otel/internal/analysis/stats"
	"github.com/klog2otel/klog2otel/internal/evidence"
)

// A Histogram counts lengths in a few kilobytes. Each doubling has 64 buckets, so
// the middle of one is within 0.8%, or a microsecond, of all that it holds.
type Histogram struct {
	buckets           []uint32
	timed, untimed    int
	shortest, longest time.Duration
}

const bucketBits = 6

func bucketOf(length time.Duration) int {
	microseconds := uint64(length / time.Microsecond)
	shift := max(bits.Len64(microseconds)-bucketBits-1, 0)
	return shift<<bucketBits + int(microseconds>>shift)
}

func middleOf(bucket int) time.Duration {
	shift := max(bucket>>bucketBits-1, 0)
	return (time.Duration(bucket-shift<<bucketBits)*time.Microsecond + time.Microsecond/2) << shift
}

// Add counts a length, which may be [evidence.Untimed].
func (h *Histogram) Add(length time.Duration) {
	if length < 0 {
		h.untimed++
		return
	}
	if h.timed++; h.timed == 1 {
		h.shortest = length
	}
	h.shortest, h.longest = min(h.shortest, length), max(h.longest, length)
	bucket := bucketOf(length)
	h.grow(bucket + 1)
	h.buckets[bucket]++
}

func (h *Histogram) grow(buckets int) {
	if more := buckets - len(h.buckets); more > 0 {
		h.buckets = append(h.buckets, make([]uint32, more)...)
	}
}

func (h *Histogram) merge(other *Histogram) {
	if other.timed > 0 && (h.timed == 0 || other.shortest < h.shortest) {
		h.shortest = other.shortest
	}
	h.timed, h.untimed, h.longest = h.timed+other.timed, h.untimed+other.untimed, max(h.longest, other.longest)
	h.grow(len(other.buckets))
	for i, n := range other.buckets {
		h.buckets[i] += n
	}
}

// Count returns how many lengths were added.
func (h *Histogram) Count() int { return h.timed + h.untimed }

// Percentile returns the least length that so many percent do not exceed. Untimed
// requests rank below the slow ones, and if it may be one of those it is [Quick].
func (h *Histogram) Percentile(percent int) Figure {
	rank := max((percent*h.Count()+99)/100, 1) - h.untimed
	if rank < 1 || h.timed == 0 {
		return Quick
	}
	length := h.longest
	for bucket, seen := 0, 0; rank < h.timed && seen < rank; bucket++ {
		seen, length = seen+int(h.buckets[bucket]), min(max(middleOf(bucket), h.shortest), h.longest)
	}
	if h.untimed > 0 && bucketOf(length) < bucketOf(evidence.Slow) {
		return Quick
	}
	return Figure(length)
}

// AtLeast returns how many lengths are in the bucket of the one given, or above it.
func (h *Histogram) AtLeast(length time.Duration) (n int) {
	for _, count := range h.buckets[min(bucketOf(length), len(h.buckets)):] {
		n += int(count)
	}
	return n
}

// A Figure is a length, or Quick. In JSON it is milliseconds, or null.
type Figure time.Duration

// Quick is a Figure that is only known to be below [evidence.Slow].
const Quick = Figure(evidence.Untimed)

// String keeps tenths of a millisecond, since most requests take only a few.
func (f Figure) String() string {
	switch {
	case f == Quick:
		return "<" + stats.Length(evidence.Slow).String()
	case time.Duration(f) < 10*time.Millisecond:
		return fmt.Sprintf("%.1fms", time.Duration(f).Seconds()*1000)
	}
	return stats.Length(f).String()
}

// MarshalJSON writes milliseconds, or null.
func (f Figure) MarshalJSON() ([]byte, error) {
	if f == Quick {
		return []byte("null"), nil
	}
	return stats.Length(f).MarshalJSON()
}
