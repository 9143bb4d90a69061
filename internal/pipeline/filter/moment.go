package filter

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Moment is a time that a user typed. One that leaves out the date or the year
// takes it from whatever it is compared with, because that is how logs and views
// show times.
type Moment struct {
	at      time.Time
	repeats period
}

type period uint8

const (
	never period = iota
	yearly
	daily
)

// ParseMoment reads a date, a time of day or both, in zone unless the text ends
// with another, or a duration such as "15m" or "2d ago", counted back from now.
func ParseMoment(text string, zone *time.Location, now time.Time) (*Moment, error) {
	words := strings.Fields(text)
	if ago, ok := parseAgo(strings.Join(words, "")); ok {
		return &Moment{at: now.Add(-ago)}, nil
	}
	if m := parseTime(words, zone); m != nil {
		return m, nil
	}
	for n := len(words) - 1; n > 0; n-- {
		// Go prints an offset, an abbreviation and "m=+1.5" after a time. The first is enough.
		if parseTime(words[:n], zone) == nil || n < len(words)-1 && !strings.ContainsAny(words[n][:1], "+-") {
			continue
		}
		named, err := zoneAfterTime(words[n], zone, now)
		if err != nil {
			return nil, err
		}
		return parseTime(words[:n], named), nil
	}
	return nil, fmt.Errorf(`%q is no time like 2026-03-10T09:00:00Z, "2026-03-10 09:00", 09:00:30 or "15m ago"`, text)
}

var daysOrWeeks = regexp.MustCompile(`([0-9.]+)([dw])`)

func parseAgo(text string) (time.Duration, bool) {
	if text == "now" {
		return 0, true
	}
	text = daysOrWeeks.ReplaceAllStringFunc(strings.TrimSuffix(text, "ago"), func(part string) string {
		days, err := strconv.ParseFloat(part[:len(part)-1], 64)
		if err != nil {
			return part
		}
		if strings.HasSuffix(part, "w") {
			days *= 7
		}
		return fmt.Sprintf("%fh", 24*days)
	})
	ago, err := time.ParseDuration(text)
	return ago.Abs(), err == nil
}

// dateLayouts end with what separates a date from its time.
var dateLayouts = []struct {
	layout  string
	repeats period
}{
	{"2006-01-02T", never}, {"2006-01-02 ", never}, {"02-Jan-2006T", never}, {"02-Jan-2006 ", never},
	{"Jan 2 ", yearly}, {"", daily},
}

// parseTime returns nil for words that are no time.
func parseTime(words []string, zone *time.Location) *Moment {
	text := strings.Join(words, " ")
	if at, err := time.ParseInLocation(time.DateOnly, text, zone); err == nil {
		return &Moment{at: at}
	}
	for _, date := range dateLayouts {
		for _, clock := range []string{time.TimeOnly, "15:04"} {
			for _, offset := range []string{"", "Z07:00", "Z0700", "Z07"} {
				if at, err := time.ParseInLocation(date.layout+clock+offset, text, zone); err == nil {
					return &Moment{at, date.repeats}
				}
			}
		}
	}
	return nil
}

// zoneAfterTime reads a zone's name or offset, or one of the abbreviations that
// zone uses. Other abbreviations are not unique: CST is three zones.
func zoneAfterTime(word string, zone *time.Location, now time.Time) (*time.Location, error) {
	for _, month := range []time.Month{time.January, time.July} {
		if name, offset := time.Date(now.Year(), month, 1, 0, 0, 0, 0, zone).Zone(); name == word {
			return time.FixedZone(name, offset), nil
		}
	}
	return ParseZone(word)
}

// Instant returns the moment as a time. That is zero for no moment, and for one that leaves out its date or year.
func (m *Moment) Instant() time.Time {
	if m == nil || m.repeats != never {
		return time.Time{}
	}
	return m.at
}

// After reports whether the moment is after t.
func (m *Moment) After(t time.Time) bool { return m.near(t).After(t) }

// near returns the moment on the day of t if it has no date, and in the year
// that puts it nearest to t if it has no year.
func (m *Moment) near(t time.Time) time.Time {
	at, zone := m.at, m.at.Location()
	year, month, day := t.In(zone).Date()
	switch m.repeats {
	case never:
		return at
	case yearly:
		const halfYear = 6 // months
		year += int(month-at.Month()) / (halfYear + 1)
		month, day = at.Month(), at.Day()
	case daily:
	}
	return time.Date(year, month, day, at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), zone)
}
