package unwrap

import (
	"strings"
	"testing"
)

func TestPhrasesAreFoundAtEveryOffset(t *testing.T) {
	list := []string{"post-timeout activity", "Failed calling webhook, failing"}
	phrases := NewPhrases(list...)
	for _, phrase := range list {
		for offset := range 150 {
			before := strings.Repeat("timeout ", 19)[:offset]
			if at := phrases.find([]byte(before + phrase + before)); at < offset || at >= offset+len(phrase) {
				t.Errorf("%q at %d is found at %d", phrase, offset, at)
			}
			if at := phrases.find([]byte(before + phrase[:len(phrase)-1])); at >= 0 {
				t.Errorf("most of %q at %d is found at %d", phrase, offset, at)
			}
		}
	}
}
