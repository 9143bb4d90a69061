package unwrap

import (
	"strings"
	"testing"
)

func TestMarkersAreFoundAtEveryOffset(t *testing.T) {
	list := []string{"post-timeout activity", "Failed calling webhook, failing", "lost leader"}
	markers := NewMarkers(list...)
	for i, marker := range list {
		for offset := range 150 {
			before := strings.Repeat("timeout ", 19)[:offset]
			for _, after := range []string{"", before, list[0]} {
				if index, at := markers.search([]byte(before + marker + after)); index != i || at != offset {
					t.Errorf("%q at %d is found as %d at %d", marker, offset, index, at)
				}
			}
			if at := markers.find([]byte(before + marker[:len(marker)-1])); at >= 0 {
				t.Errorf("most of %q at %d is found at %d", marker, offset, at)
			}
		}
	}
}
