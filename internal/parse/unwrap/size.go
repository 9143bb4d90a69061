package unwrap

// Size returns about how many bytes are held, and zero only if nothing is.
func (s *Scanner) Size() (size int) {
	for _, b := range s.buffers() {
		if b.open {
			size += 1 + len(b.Text)
		}
	}
	if s.broken != nil {
		size += s.broken.text.Len()
	}
	return size
}

// Wants reports whether a line that has text in it could matter.
func (r *Records) Wants(text []byte) bool { return r.busy() || r.finds(text) }
